"""How often the verdict catches a fault, and how often it flags a good stack.

python benchmarks/verdict.py planted [--first 3000] [--count 80]
python benchmarks/verdict.py whole|cuts|cost [NAME ...] [--stacks ../shared/data/stacks]

`planted` renders its stacks. The others take real ones: as they are and there and back; cut short
and with gaps; and timed. The thresholds were chosen on seeds below 3000 and on `TUNING_CUTS`.
"""

import argparse
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
from verdict_cuts import HELD_OUT_CUTS, SPOILT, TUNING_CUTS, cuts, softer_share
from verdict_stacks import FAULTS, planted

import allsharp
from allsharp.survey.verdict import Judge, headline
from allsharp.survey.verdict.probes import Probes
from allsharp.survey.verdict.scan import Scan

# Model-labelled from the fused pictures, before any threshold was chosen. All others are sharp.
SOFT_SUBJECTS = {
    "micro-epfl-skeleton": "three planes leave its rim soft",
    "micro-insect-12mp-coarse": "the legs and one antenna are soft",
}
HARMLESS = 0.005
OF_FOCUS = ("short", "gap", "focus")


def judge_planted(arguments, options):
    stacks, flagged, named = Counter(), Counter(), Counter()
    for seed in range(arguments.first, arguments.first + arguments.count):
        frames, fault, scene = planted(seed)
        local = "off" if fault == "motion" else "auto"  # so that the ghost remains
        verdict = allsharp.stack(frames, local=local, **options).verdict
        stacks[fault] += 1
        flagged[fault] += verdict["grade"] != "pass"
        named[fault] += any(reason["kind"] == fault for reason in verdict["reasons"])
        if (verdict["grade"] == "pass") != (fault is None):
            print(f"seed {seed}, {scene}, {fault or 'good'}: {headline(verdict)}", flush=True)
    print("| Planted | Stacks | Flagged | For that reason |\n|---|--:|--:|--:|")
    for fault in FAULTS:
        print(f"| {fault} | {stacks[fault]} | {flagged[fault]} | {named[fault]} |")
    print(f"| nothing | {stacks[None]} | {flagged[None]} | |")


def judge_whole(arguments, options):
    grades, returns = Counter(), Counter()
    for name, frames in real(arguments):
        result = allsharp.stack(frames, **options)
        order = result.alignment.order
        back = allsharp.stack(frames.take([*order, *order[-2::-1]]), **options).verdict["grade"]
        grades[result.verdict["grade"]] += name not in SOFT_SUBJECTS
        returns[back] += name not in SOFT_SUBJECTS
        label = SOFT_SUBJECTS.get(name, "sharp")
        print(f"{name} ({label}; there and back: {back}): {headline(result.verdict)}", flush=True)
    print(f"Sharp subjects: {dict(grades)}; there and back: {dict(returns)}")


def judge_cuts(arguments, options):
    stacks, flagged, named, rates = Counter(), Counter(), Counter(), []
    for name, frames in real(arguments):
        whole, caught = allsharp.stack(frames, **options), []
        order = whole.alignment.order
        for kept, kind in cuts(len(order), TUNING_CUTS if arguments.tuning else HELD_OUT_CUTS):
            indices = [order[place] for place in kept]
            cut = allsharp.stack(frames.take(indices), **options)
            share = softer_share(whole, cut, indices)
            is_flagged = bool(cut.verdict) and cut.verdict["grade"] != "pass"
            group = kind if share >= SPOILT else "harmless" if share < HARMLESS else "slight"
            stacks[group] += 1
            flagged[group] += is_flagged
            named[group] += is_flagged and any(
                r["kind"] in OF_FOCUS for r in cut.verdict["reasons"]
            )
            caught += [is_flagged] * (share >= SPOILT)
            if share >= SPOILT and not is_flagged:
                print(f"{name}: frames {kept} pass, {share:.0%} softer", flush=True)
        rates += [np.mean(caught)] if caught else []
    for group in ("short", "gap", "slight", "harmless"):
        print(
            f"{group}: {flagged[group]} of {stacks[group]} flagged, {named[group]} for their focus"
        )
    caught, spoilt = (tally["short"] + tally["gap"] for tally in (flagged, stacks))
    print(f"Caught {caught / spoilt:.1%}; by stack, {min(rates):.0%} to {max(rates):.0%}")


def measure_cost(arguments, options):
    """Processor time within the verdict, over that of stacking with everything loaded."""
    spent = []

    def timed(owner, name):
        def method(*given, function=getattr(owner, name), **keywords):  # noqa: B008
            start = time.thread_time()
            value = function(*given, **keywords)
            spent.append(time.thread_time() - start)
            return value

        return mock.patch.object(owner, name, method)

    parts = (Judge, "__init__"), (Judge, "verdict"), (Probes, "take"), (Scan, "take")
    for patch in [timed(*part) for part in parts]:
        patch.start()
    for name, frames in real(arguments):
        is_even = len({frame.shape for frame in frames}) == 1
        for values in ("blend", "source")[: 1 + (is_even and name.startswith("micro"))]:
            for _ in range(2):  # the first loads the kernels
                spent.clear()
                start = time.process_time()
                allsharp.stack(frames, **(options | {"values": values}))
                total = time.process_time() - start
            print(f"{name}, {values}: {1000 * sum(spent):.0f} ms, {sum(spent) / total:.1%}")


def real(arguments):
    folders = sorted(filter(Path.is_dir, arguments.stacks.iterdir()))
    wanted = (folder for folder in folders if folder.name in (arguments.names or [folder.name]))
    return ((folder.name, allsharp.open(folder)) for folder in wanted)


PARTS = {"planted": judge_planted, "whole": judge_whole, "cuts": judge_cuts, "cost": measure_cost}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("names", nargs="*", help="Only these real stacks.")
    parser.add_argument("--first", type=int, default=3000)
    parser.add_argument("--count", type=int, default=80)
    parser.add_argument("--stacks", type=Path, default=Path("../shared/data/stacks"))
    parser.add_argument("--tuning", action="store_true", help="Make the cuts that were tuned on.")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_intermixed_args()
    options = {"method": arguments.method, "threads": arguments.threads, "values": "blend"}
    PARTS[arguments.part](arguments, options)


if __name__ == "__main__":
    main()
