"""The two tables of the DWT-SR paper, on Lytro and on real microscope stacks.

python benchmarks/dwt_sr_tables.py ../shared/data

Microscope stacks are aligned once, then cut to their central 640 x 480 pixels, the paper's size;
all their frames are used. Times run from arrays in memory to the fused picture, learning included,
and are taken on the first few scenes of each set. `--sets mffw` scores that set instead.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import allsharp
from allsharp import io
from allsharp.base.pixels import quantise
from allsharp.base.process import available_cores
from allsharp.base.workers import Workers
from allsharp.fusion.aligned import AlignedStack
from allsharp.metrics import Scorer
from allsharp.options import Options
from allsharp.sparse.devices import check_device
from allsharp.survey import survey
from allsharp.tiles import Region

ENTRANTS = {
    "dwt": {"method": "dwt"},
    "sr": {"method": "sr"},
    "dwt-sr": {"method": "dwt-sr"},
    "dwt, sym4": {"method": "dwt", "wavelet": "sym4"},
    "dwt-sr, 2 levels": {"method": "dwt-sr", "levels": 2},
    "dwt-sr, 1 level": {"method": "dwt-sr", "levels": 1},
    "sr, 4 x 4 apart": {"method": "sr", "patch": 4, "stride": 4},
    "dwt-sr, 4 x 4 apart": {"method": "dwt-sr", "patch": 4, "stride": 4},
}
METRICS = {"entropy": "Entropy", "sd": "SD", "sf": "SF", "q_abf": "Q_AB/F", "q_w": "Q_w"}
MICROSCOPE = {
    "micro-blood-smear": "*",
    "micro-drosophila-eye": "*",
    "micro-epfl-skeleton": "*",
    "micro-fluorescence-cells": "*CH1*",
    "micro-insect-12mp-coarse": "*",
    "micro-smear-unequal-sizes": "*",
}


def aligned_centre(paths):
    frames = io.open_frames(paths)
    with Workers() as workers:
        found = survey(frames, Options(screen="off", local="off"), workers)
        stack = AlignedStack.of(frames, found, workers)
        height, width = min(stack.shape[0], 480), min(stack.shape[1], 640)
        centre = Region(
            (stack.shape[0] - height) // 2, (stack.shape[1] - width) // 2, height, width
        )
        return np.stack([quantise(frame.read(centre), stack.dtype) for frame in stack.frames()])


def scenes(data, name):
    if name == "microscope":
        for folder, pattern in MICROSCOPE.items():
            paths = io.list_pictures(data / "stacks" / folder)
            yield aligned_centre([path for path in paths if path.match(pattern)])
    else:
        for folder in sorted((data / "pairs" / name).iterdir()):
            yield np.stack([io.read_picture(path) for path in io.list_pictures(folder)])


def machines():
    found = {f"{available_cores()} threads": {}, "1 thread": {"threads": 1}}
    try:
        check_device("cuda")
    except allsharp.UnavailableError as why:
        print(f"No GPU column: {why}\n")
        return found
    return found | {"GPU": {"device": "cuda"}}


def runs(entrant, available):
    """The machines that an entrant can use: `dwt` codes nothing, so it has no GPU path."""
    codes = ENTRANTS[entrant]["method"] != "dwt"
    return {name: how for name, how in available.items() if codes or name != "GPU"}


def measure(stacks, available, timed):
    """Each entrant's scores on every stack, and its seconds on each machine."""
    scores = {entrant: [] for entrant in ENTRANTS}
    seconds = {entrant: {name: [] for name in available} for entrant in ENTRANTS}
    for number, frames in enumerate(stacks):
        scorer = Scorer(frames)
        for entrant, settings in ENTRANTS.items():
            for rank, (name, how) in enumerate(runs(entrant, available).items()):
                if rank and number >= timed:
                    break
                start = time.perf_counter()
                image = allsharp.fuse(frames, **settings, **how).image
                if number < timed:
                    seconds[entrant][name].append(time.perf_counter() - start)
                if not rank:
                    scores[entrant].append([*scorer.score(image, metrics=METRICS).values.values()])
    return {entrant: np.array(rows, float) for entrant, rows in scores.items()}, seconds


def print_table(heading, rows):
    for row in (heading, ["---"] * len(heading), *rows):
        print("|", " | ".join(row), "|")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=["lytro", "microscope"])
    parser.add_argument("--timed", type=int, default=2, help="scenes of each set to time")
    options = parser.parse_args()
    available = machines()
    noise = np.random.default_rng(0).integers(0, 255, (2, 128, 128, 3), np.uint8)
    measure([noise], available, timed=1)  # loads the kernels

    quality, speed = [], []
    for name in options.sets:
        scores, seconds = measure(scenes(options.data, name), available, options.timed)
        for entrant in ENTRANTS:
            quality.append([name, entrant, *(f"{mean:.4f}" for mean in scores[entrant].mean(0))])
            times = [f"{np.mean(each):.2f}" if each else "-" for each in seconds[entrant].values()]
            speed.append([name, entrant, *times])
        dwt, sr, both = scores["dwt"], scores["sr"], scores["dwt-sr"]
        claims = {"dwt < dwt-sr": dwt < both, "dwt < sr < dwt-sr": (dwt < sr) & (sr < both)}
        for claim, holds in claims.items():
            quality.append([name, claim, *(f"{count} of {len(dwt)}" for count in holds.sum(0))])
    print_table(["Set", "Method", *METRICS.values()], quality)
    if options.timed:
        print_table(["Set", "Seconds a scene", *available], speed)


if __name__ == "__main__":
    main()
