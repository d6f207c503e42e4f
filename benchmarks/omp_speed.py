"""Batch-OMP against SPAMS and scikit-learn, then the threads and memory of dwt-sr at 12 MP.

python benchmarks/omp_speed.py ../shared/data

Needs the `bench` extra.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import spams
from sklearn.linear_model import orthogonal_mp_gram
from threadpoolctl import threadpool_limits

from allsharp import io
from allsharp.base.workers import Workers
from allsharp.fusion.aligned import as_they_are
from allsharp.fusion.methods.dwt_sr.method import DwtSr
from allsharp.fusion.methods.dwt_sr.patches import Patches
from allsharp.sparse import Coder, dct_dictionary, ksvd

SLOW_SAMPLE = 1000


def best_of(repeats, work):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def photo_patches(folder, count):
    """8 x 8 grey patches, less their means, from 0 to 255."""
    patches, random, found = Patches(8, 1, centred=True), np.random.default_rng(0), []
    paths = sorted(folder.rglob("*.png"))[:10]
    for path in paths:
        grey = io.read_picture(path)[..., :3].mean(axis=2, dtype=np.float32)[None]
        energies, means = patches.measure(grey)
        places = random.choice(np.flatnonzero(energies > 64), -(-count // len(paths)))
        found.append(patches.cut(grey, means, places))
    return random.permutation(np.concatenate(found))[:count]


def compare_coders(signals, dictionary, *, sparsity=None, bound=0.0):
    """One row: all three get the same float32 arrays and one thread, and form the Gram matrix."""
    ours, codes = best_of(
        5, lambda: Coder(dictionary, error_bound=bound, sparsity=sparsity).code(signals)
    )
    theirs, matrix = best_of(
        5, lambda: spams.omp(signals.T, dictionary.T, L=sparsity or 64, eps=bound**2, numThreads=1)
    )
    # scikit-learn gives one atom even to a signal that is already within the bound.
    sample = np.flatnonzero(codes.counts)[:SLOW_SAMPLE]
    few = signals[sample]
    stop = {"n_nonzero_coefs": sparsity} if sparsity else {"tol": bound**2}
    slow, expected = best_of(
        1,
        lambda: (
            orthogonal_mp_gram(
                dictionary @ dictionary.T, dictionary @ few.T, norms_squared=(few**2).sum(1), **stop
            ).T
        ),
    )
    found = codes.dense(len(dictionary))[sample]
    same = ((found != 0) == (expected != 0)).all(axis=1)
    gap = np.abs(found - expected).max(axis=1) / np.abs(expected).max(axis=1)
    print(
        f"| {f'{sparsity} atoms' if sparsity else f'bound {bound:g}'} "
        f"| {codes.counts.mean():.1f} ({matrix.nnz / len(signals):.1f}) "
        f"| {ours / len(signals) * 1e6:.2f} | {theirs / len(signals) * 1e6:.2f} "
        f"| {theirs / ours:.1f}x | {slow / len(few) * 1e6:.0f} "
        f"| {same.mean():.1%} | {gap[same].max():.0e} |"
    )


def fusing_seconds(frames, threads):
    """Without decoding or learning."""
    with Workers(threads) as workers:
        stack = as_they_are(frames, workers)
        plan = DwtSr().plan(stack)
        return best_of(1, lambda: plan.fuse(stack))[0]


def whole_command(paths):
    """Seconds and peak gigabytes of the command, on Linux."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["stack", *paths, "-o", f"{folder}/out.tif", "--method=dwt-sr", "--threads=2"]
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-m", "allsharp", *arguments], stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("allsharp stack failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--patches", type=int, default=100_000)
    parser.add_argument("--stack", default="micro-insect-12mp-coarse")
    parts = ["memory", "coders", "threads"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    paths = io.list_pictures(options.data / "stacks" / options.stack)
    pair = paths[len(paths) // 2 - 1 :][:2]

    # First, because a child's peak starts from the size of its parent.
    if "memory" in options.parts:
        print("| Frames | Seconds | Peak memory, GB |\n|---|---|---|")
        for frames in (pair, paths):
            print("| {} | {:.1f} | {:.2f} |".format(len(frames), *whole_command(frames)))

    if "coders" in options.parts:
        print("\nMicroseconds a patch: 64 values, 256 atoms, float32, one thread.\n")
        print(
            "| Stop at | Atoms a code (SPAMS) | allsharp | SPAMS | Ratio | scikit-learn "
            "| Same support as scikit-learn | Largest relative gap there |\n" + "|---" * 8 + "|"
        )
        signals = photo_patches(options.data / "photos", options.patches)
        with threadpool_limits(1):
            dictionary = ksvd(signals[:5000], dct_dictionary(8, 256), sparsity=8)
            for stop in ({"sparsity": 4}, {"sparsity": 16}, {"bound": 32.0}, {"bound": 8.0}):
                compare_coders(signals, dictionary, **stop)

    if "threads" in options.parts:
        fusing_seconds(np.random.default_rng(0).random((2, 128, 128, 3)), 1)  # loads the kernels
        frames = np.stack([io.read_picture(path) for path in pair])
        one, two = (fusing_seconds(frames, threads) for threads in (1, 2))
        print(
            f"\nFusing two frames: {one:.2f} s on one thread, {two:.2f} s on two: {one / two:.2f}x"
        )


if __name__ == "__main__":
    main()
