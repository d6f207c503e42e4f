"""What PATN's network gains over no network, on simulated pairs from held-out photographs.

python benchmarks/patn_gain.py PHOTOS [--masks FILE.json]... [--weights FILE.onnx]... [--pairs 200]

The last row takes each pixel from the source that is nearer the truth, noise and all.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from allsharp.base.workers import Workers
from allsharp.fusion.aligned import as_they_are
from allsharp.fusion.methods.patn.method import Patn, plan_with
from allsharp.metrics import score
from allsharp.training.patn.judges import energy_judge
from allsharp.training.patn.task import PatnTask, Recipe
from allsharp.training.pictures import find_pictures


def fused(judge, sources):
    with Workers() as workers:
        stack = as_they_are(sources, workers)
        return plan_with(judge, stack, consistency=True).fuse(stack).image


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--masks", action="append", type=Path, default=[])
    parser.add_argument("--weights", action="append", type=Path, default=[])
    parser.add_argument("--pairs", type=int, default=200)
    arguments = parser.parse_args()
    task = PatnTask(Recipe(), find_pictures(arguments.photos, arguments.masks))
    judges = {"no network": energy_judge(task.manifest), "shipped": Patn().judge()}
    judges |= {str(path): Patn(path).judge() for path in arguments.weights}
    scores = defaultdict(list)
    for a, b, truth in task.held_out_pairs(arguments.pairs):
        pictures = {name: fused(judge, [a, b]) for name, judge in judges.items()}
        miss_a, miss_b = (np.abs(source.astype(int) - truth) for source in (a, b))
        pictures["best choice"] = np.where(miss_a < miss_b, a, b)
        for name, picture in pictures.items():
            scores[name].append(score(picture, [a, b], truth=truth, metrics=["psnr"])["psnr"])
    print("| | PSNR, dB | Mean gain | Median | Least | Most |\n|---|" + "--:|" * 5)
    for name, values in scores.items():
        gains = np.subtract(values, scores["no network"])
        figures = (f"{find(gains):+.2f}" for find in (np.mean, np.median, np.min, np.max))
        print(f"| {name} | {np.mean(values):.2f} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
