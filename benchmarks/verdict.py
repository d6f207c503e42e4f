"""How often the verdict catches a planted fault, and how often it flags a good stack.

python benchmarks/verdict.py [--first 1000] [--count 160] [--real ../shared/data/stacks]

The thresholds were chosen on seeds below 1000.
"""

import argparse
from collections import Counter
from pathlib import Path

from verdict_stacks import FAULTS, planted

import allsharp
from allsharp.survey.verdict import headline


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--count", type=int, default=160)
    parser.add_argument("--real", type=Path, help="Judge the stacks in this folder instead.")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    options = {"method": "pyramid", "threads": arguments.threads}  # the method has no say
    if arguments.real:
        for folder in sorted(filter(Path.is_dir, arguments.real.iterdir())):
            verdict = allsharp.stack(folder, values="blend", **options).verdict
            print(f"{folder.name}: {headline(verdict)}")
        return
    stacks, flagged, named = Counter(), Counter(), Counter()
    for seed in range(arguments.first, arguments.first + arguments.count):
        frames, fault, scene = planted(seed)
        verdict = allsharp.stack(frames, **options).verdict
        stacks[fault] += 1
        flagged[fault] += verdict["grade"] != "pass"
        named[fault] += any(reason["kind"] == fault for reason in verdict["reasons"])
        if (verdict["grade"] == "pass") != (fault is None):
            print(f"seed {seed}, {scene}, {fault or 'good'}: {headline(verdict)}", flush=True)
    print("| Planted | Stacks | Flagged | For that reason |\n|---|--:|--:|--:|")
    for fault in FAULTS:
        print(f"| {fault} | {stacks[fault]} | {flagged[fault]} | {named[fault]} |")
    print(f"| nothing | {stacks[None]} | {flagged[None]} | |")


if __name__ == "__main__":
    main()
