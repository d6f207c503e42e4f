"""Stacking Bayer frames, against LibRaw only developing them, each as a whole process.

    python benchmarks/raw_speed.py [--size 4000x3000] [--frames 13] [--lossless] [--threads 2]

The frames are a simulated scene, repeated to fill the sensor, with fresh noise.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from allsharp.base.process import available_cores
from allsharp.simulate import sensor, simulate
from allsharp.simulate.camera import add_noise

SCENE = 500, 750
DEVELOP = """
import sys, rawpy
from concurrent.futures import ThreadPoolExecutor
def develop(path):
    with rawpy.imread(path) as raw:
        raw.postprocess(use_camera_wb=True, output_bps=16, no_auto_bright=True)
with ThreadPoolExecutor(int(sys.argv[1])) as pool:
    list(pool.map(develop, sys.argv[2:]))
"""


def write_frames(folder, shape, count, lossless):
    scene = simulate("occluders", size=SCENE, frames=count, seed=1, shake=0, breathing=0)
    rng, paths = np.random.default_rng(0), []
    for index in range(count):
        light = scene.light(index)
        top, left = 2 * rng.integers(0, 3, 2)  # the camera shakes, by whole cells of the mosaic
        filled = [(0, max(side + 4 - own, 0)) for side, own in zip(shape, SCENE, strict=True)]
        samples = np.pad(sensor.mosaic(sensor.sensed(light)), [*filled, (0, 0)], "reflect")
        samples = add_noise(rng, samples[top:, left:][: shape[0], : shape[1]], scene.camera)
        paths.append(folder / f"{index:02}.dng")
        paths[-1].write_bytes(sensor.encode(samples, light, compressed=lossless))
    return paths


def seconds(*arguments, **environment):
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="4000x3000")
    parser.add_argument("--frames", type=int, default=13)
    parser.add_argument("--lossless", action="store_true")
    parser.add_argument("--threads", type=int, default=available_cores())
    parser.add_argument("--repeats", type=int, default=2)
    given = parser.parse_args()
    shape, threads = tuple(map(int, given.size.split("x")))[::-1], given.threads
    with tempfile.TemporaryDirectory() as scratch:
        paths = write_frames(Path(scratch), shape, given.frames, given.lossless)
        stack = ["-m", "allsharp", "stack", *paths, "--overwrite", "--threads", threads, "-o"]
        runs = {
            "LibRaw, a frame on each core": lambda: seconds(
                "-c", DEVELOP, threads, *paths, OMP_NUM_THREADS="1"
            ),
            "LibRaw, with its own threads": lambda: seconds(
                "-c", DEVELOP, 1, *paths, OMP_NUM_THREADS=str(threads)
            ),
            "allsharp, to DNG": lambda: seconds(*stack, Path(scratch) / "out.dng"),
            "allsharp, to TIFF": lambda: seconds(*stack, Path(scratch) / "out.tif"),
        }
        # The first of allsharp's runs may compile.
        best = {name: min(run() for _ in range(given.repeats)) for name, run in runs.items()}
    quickest = min(value for name, value in best.items() if name.startswith("LibRaw"))
    print(f"{given.frames} frames of {given.size} on {threads} threads\n")
    print("| Run | Seconds | Speed over LibRaw's best |\n|---|--:|--:|")
    for name, value in best.items():
        print(f"| {name} | {value:.2f} | {quickest / value:.2f}x |")


if __name__ == "__main__":
    main()
