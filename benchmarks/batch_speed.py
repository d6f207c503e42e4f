"""The measurements of `allsharp batch`, as whole processes.

python benchmarks/batch_speed.py [peer] [large] [overhead] [memory] [planning] [kill]
"""

import argparse
import hashlib
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from datetime import datetime, timedelta
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import psutil
from PIL import Image
from PIL.ExifTags import IFD, Base
from processes import measure, program

import allsharp
from allsharp.batch import read_batch

ALLSHARP = program("allsharp")


def batch(source, out, *options):
    return [ALLSHARP, "batch", source, "-o", out, *options]


def copies(stack, count, root):
    for number in range(count):
        (root / f"{number:05}").mkdir(parents=True)
        for frame in stack.iterdir():
            shutil.copyfile(frame, root / f"{number:05}" / frame.name)
    return root


def tiny_frames(seed, count=3):
    noise = np.random.default_rng(seed).random((8, 12, 3), np.float32)
    scene = cv2.resize(noise, (96, 64)) * 180 + np.random.default_rng(seed).random((64, 96, 1)) * 60
    blurs = (cv2.GaussianBlur(scene, (0, 0), 0.3 + step) for step in range(count))
    return [Image.fromarray(blurred.astype(np.uint8)) for blurred in blurs]


def tiny_stacks(count, root):
    for number in range(count):
        (root / f"{number:05}").mkdir(parents=True)
        for index, frame in enumerate(tiny_frames(number)):
            frame.save(root / f"{number:05}" / f"{index}.jpg")
    return root


def peer(scratch, arguments):
    stack, count = arguments.stacks / "macro-beetle-jaws", scaled(100, arguments)
    root = copies(stack, count, scratch / "in")
    measure(ALLSHARP, "stack", stack, "-o", scratch / "warm.jpg")
    ours = measure(*batch(root, scratch / "ours")).seconds
    theirs = measure(program("focusweave"), "--batch", root, "--output", scratch / "peer").seconds
    print(f"{count} x {stack.name}: {ours:.1f} s; FocusWeave {theirs:.1f} s; {theirs / ours:.1f}x")
    print(f"  again, with nothing to do: {measure(*batch(root, scratch / 'ours')).seconds:.1f} s")


def large(scratch, arguments):
    stack = arguments.stacks / "micro-insect-12mp-coarse"
    alone = [ALLSHARP, "stack", stack, "-o", scratch / "alone.jpg", "--overwrite"]
    rounds = scaled(3, arguments)
    measure(*alone)
    seconds = statistics.median(measure(*alone).seconds for _ in range(rounds))
    print(f"{stack.name}: stack takes {seconds:.2f} s")
    for count, repeats in ((1, rounds), (scaled(6, arguments) + 2, 1)):
        root = copies(stack, count, scratch / f"in{count}")
        runs = [measure(*batch(root, scratch / f"out{count}-{n}")) for n in range(repeats)]
        each = statistics.median(run.seconds for run in runs) / count
        print(f"  a batch of {count}: {each:.2f} s for each")


def overhead(scratch, arguments):
    """What one more stack costs a batch of one worker, less what it costs a bare loop."""
    count = scaled(200, arguments)
    few, many = tiny_stacks(1, scratch / "few"), tiny_stacks(count + 1, scratch / "many")
    allsharp.stack(few / "00000")
    start = time.perf_counter()
    for folder in sorted(many.iterdir())[1:]:
        allsharp.stack(folder, threads=1).save(scratch / f"{folder.name}.jpg")
    bare = (time.perf_counter() - start) / count
    runs = []
    for root in (few, many):
        start = time.perf_counter()
        cpu = _runner_cpu(batch(root, scratch / f"{root.name}-out", "--threads", "1"))
        runs.append((time.perf_counter() - start, cpu))
    each, runner = np.subtract(runs[1], runs[0]) / count
    print(
        f"a tiny stack: {1e3 * each:.1f} ms in a batch, {1e3 * bare:.1f} ms in a bare loop, so "
        f"{1e3 * (each - bare):.1f} ms of overhead; the runner's own CPU time is "
        f"{1e3 * runner:.1f} ms for each; start-up takes {runs[0][0]:.2f} s"
    )


def _runner_cpu(command):
    seconds = 0.0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                seconds = sum(process.cpu_times()[:2])
            time.sleep(0.01)
    assert process.returncode == 0
    return seconds


def memory(scratch, arguments):
    count = scaled(2000, arguments)
    command = batch(tiny_stacks(count, scratch / "in"), scratch / "out")
    with psutil.Popen(command, stdout=subprocess.PIPE) as process:
        for done, _ in enumerate(process.stdout, 1):
            if done in (count // 10, count // 4, count // 2, count - 5):
                workers = sum(child.memory_info().rss for child in process.children())
                runner = process.memory_info().rss
                print(f"after {done}: runner {runner / 1e6:.0f} MB, workers {workers / 1e6:.0f} MB")


def planning(scratch, arguments):
    """Stacks of 20 frames with capture times, in a tree and in one flat folder."""
    placeholder, sweeps = datetime(2000, 1, 1), []
    tags = Image.Exif()
    tags[IFD.Exif] = {Base.DateTimeOriginal: f"{placeholder:%Y:%m:%d %H:%M:%S}"}
    for frame in (frame for seed in range(5) for frame in tiny_frames(seed, 20)):
        frame.save(stream := BytesIO(), "jpeg", exif=tags)
        sweeps.append(stream.getvalue())
    for count in (scaled(500, arguments) * 20, scaled(5000, arguments) * 20):
        tree, flat = scratch / f"tree{count}", scratch / f"flat{count}"
        flat.mkdir()
        for number in range(count):
            stack = number // 20
            when = placeholder + timedelta(seconds=number + 30 * stack)
            path = tree / f"{stack:05}" / f"{number:06}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            stamps = (f"{time:%Y:%m:%d %H:%M:%S}".encode() for time in (placeholder, when))
            path.write_bytes(sweeps[number % len(sweeps)].replace(*stamps))
            os.link(path, flat / path.name)
        seconds = [measure(*batch(r, scratch / "out", "--dry-run")).seconds for r in (tree, flat)]
        print(f"planning {count:,} files: tree {seconds[0]:.1f} s, flat {seconds[1]:.1f} s")


def kill(scratch, arguments):
    """Every other time only the runner is killed, and else its workers too."""
    root, out = tiny_stacks(scaled(300, arguments), scratch / "in"), scratch / "out"
    measure(*batch(root, scratch / "unbroken"))
    expected, chance, cut_short = _pictures(scratch / "unbroken"), random.Random(0), 0
    for turn in range(20):
        with psutil.Popen(
            batch(root, out), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            for _ in range(chance.randint(1, 12) if turn % 4 else 0):  # or while it starts
                process.stdout.readline()
            time.sleep(chance.uniform(0, 0.05 if turn % 4 else 0.8))
            cut_short += process.poll() is None
            with suppress(psutil.NoSuchProcess):
                for victim in (process, *(process.children() if turn % 2 else ())):
                    victim.kill()
        assert _pictures(out).items() <= expected.items(), "a partial or wrong picture"
    before = len(_pictures(out))
    measure(*batch(root, out))
    assert _pictures(out) == expected
    assert _names(out) == _names(scratch / "unbroken"), "a file is missing or left over"
    for record in read_batch(out):
        assert all(_hash(out / name) == facts[1] for name, facts in record.files.items())
    print(
        f"killed {cut_short} times, with {before} of {len(expected)} stacks done by then: "
        "the same pictures as an unbroken run, and no other file"
    )


def _hash(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _pictures(folder):
    return {path.name: _hash(path) for path in folder.glob("*") if path.is_file()}


def _names(folder):
    return {path.relative_to(folder) for path in folder.rglob("*")}


def scaled(count, arguments):
    return max(round(count * arguments.scale), 1)


def main():
    parts = {part.__name__: part for part in (peer, large, overhead, memory, planning, kill)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help="by default, all")
    parser.add_argument("--stacks", type=Path, default=Path("../shared/data/stacks"))
    parser.add_argument("--scale", type=float, default=1, help="a factor on every count")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), arguments)


if __name__ == "__main__":
    main()
