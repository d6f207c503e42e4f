"""How often `allsharp batch` finds the stacks of a mixed card exactly.

python benchmarks/cards.py FOLDER [--stacks ../shared/data/stacks] [--tuning]

The cards are made in FOLDER once, and used again. The first 40 show every other subject, and are
for tuning. The other 60 show all subjects, and had no say in the rules.
"""

import argparse
import pickle
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from card_shoots import Card
from verdict_stacks import SCENES

import allsharp
from allsharp.simulate import simulate

TUNING = 40
HELD_OUT = range(500, 560)  # seeds below 500 had a say in the rules
SIDE, SIMULATED = 480, 16
# Not pictures from a camera: too small, or with planes whose names are not in the order taken.
UNFIT = ("micro-epfl-skeleton", "micro-fluorescence-cells", "micro-smear-unequal-sizes")


def subjects(stacks):
    sweeps = {}
    for folder in sorted(path for path in stacks.iterdir() if path.name not in UNFIT):
        frames = allsharp.open(folder)
        factor = min(SIDE / max(frames.shape), 1)
        scale = 4 if factor < 1 / 4 else 1
        size = np.rint(np.multiply(frames.shape[::-1], factor)).astype(int)
        small = (cv2.resize(f.read(scale), size, interpolation=cv2.INTER_AREA) for f in frames)
        sweeps[folder.name] = [np.atleast_3d(frame) * np.ones(3, np.uint8) for frame in small]
    for seed in range(SIMULATED):
        rng, scene = np.random.default_rng(seed), SCENES[seed % len(SCENES)]
        shot = simulate(
            scene,
            seed=seed,
            size=(240, 320),
            frames=20,
            blur=rng.uniform(0.3, 1),
            far_first=rng.random() < 0.3,
            breathing=rng.uniform(0, 0.05),
            shake=rng.uniform(0, 2),
            flicker=rng.uniform(0, 0.04),
        )
        sweeps[f"{scene}-{seed}"] = list(shot.frames)
    return sweeps


def made(folder, stacks):
    """For each card, its stacks."""
    if not (truth := folder / "truth.pickle").exists():
        sweeps = subjects(stacks)
        some = {name: sweeps[name] for name in list(sweeps)[::2]}
        cards = [
            Card(place(folder, seed), seed, some if seed < TUNING else sweeps).stacks
            for seed in (*range(TUNING), *HELD_OUT)
        ]
        truth.write_bytes(pickle.dumps(cards))
    return pickle.loads(truth.read_bytes())


def place(folder, seed):
    return folder / ("tuning" if seed < TUNING else "held-out") / f"{seed:02}"


def score(source, cards):
    summary = allsharp.run_batch(source, source.with_name("out"), dry_run=True, workers=1)
    found = {planned.stack.inputs for planned in summary.planned}
    used = {path for files in found for path in files}
    meant = {path for card in cards for _, files in card for path in files}
    tally, shares = Counter(), []
    for card in filter(None, cards):
        shares.append(np.mean([tuple(files) in found for _, files in card]))
        for kind, files in card:
            tally.update(stacks=1, right=tuple(files) in found)
            if tuple(files) not in found:
                sizes = [len(other) for other in sorted(found) if set(other) & set(files)]
                print(f"{files[0]}: {kind}, {len(files)} frames, found in {sizes}")
    false = sorted(files for files in found if meant.isdisjoint(files))
    for files in false:
        print(f"{files[0]}: {len(files)} frames taken for a stack")
    print(
        f"{source.name}: {tally['right']} of {tally['stacks']} stacks exactly right "
        f"({tally['right'] / tally['stacks']:.1%}; a card has {min(shares):.0%} to "
        f"{max(shares):.0%}), {len(meant - used)} of {len(meant)} frames left out, "
        f"{len(false)} false stacks, {len(summary.left_alone)} shots left alone"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--stacks", type=Path, default=Path("../shared/data/stacks"))
    parser.add_argument("--tuning", action="store_true", help="Leave the held-out cards unseen.")
    arguments = parser.parse_args()
    folder = arguments.folder.absolute()
    cards = made(folder, arguments.stacks)
    score(folder / "tuning", cards[:TUNING])
    if not arguments.tuning:
        score(folder / "held-out", cards[TUNING:])


if __name__ == "__main__":
    main()
