"""Scores on scenes with the troubles of real shoots, and mottle on real stacks.

python benchmarks/wild.py ../shared/data/wild [STACK_FOLDER...] [--method M] [--keep FOLDER]
"""

import argparse
import runpy
import tempfile
from pathlib import Path

import numpy as np

import allsharp


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wild", type=Path)
    parser.add_argument("stacks", nargs="*", type=Path, help="measure their mottle instead")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--keep", type=Path, help="a folder for the fused pictures")
    arguments = parser.parse_args()
    scores = runpy.run_path(str(arguments.wild / "blemish.py"))["scores"]
    mottle = runpy.run_path(str(arguments.wild / "mottle.py"))["mottle"]
    with tempfile.TemporaryDirectory() as scratch:

        def fused(frames, name):
            path = Path(arguments.keep or scratch, f"{name}-{arguments.method}.png")
            allsharp.stack(frames, method=arguments.method, crop=False).save(path, overwrite=True)
            return path

        for stack in arguments.stacks:
            print(f"{stack.name}: {mottle(fused(stack, stack.name), stack):.3f}% mottled")
        if not arguments.stacks:
            scenes = sorted(truth.parent for truth in arguments.wild.glob("*/truth.png"))
            found = np.array([scores(fused(s / "frames", s.name), s) for s in scenes])
            for scene, (psnr, blemished) in zip(scenes, found, strict=True):
                print(f"{scene.name}: {psnr:.2f} dB, {blemished:.2f}% blemished")
            print(f"mean {found[:, 0].mean():.2f} dB, {found[:, 1].sum():.2f}% in all")


if __name__ == "__main__":
    main()
