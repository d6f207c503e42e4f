"""Every feature's time and peak memory, through the command and the API, as a Markdown table.

python benchmarks/features.py [--only REGEX] [--size NAME]... [--inputs DIR]

The command is timed as a whole process. The API's call is timed in a process that has made it once
on the small input. The floor is the time that all cores take to decode the input's pictures once.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path

from feature_table import FEATURES, SAMPLES, SIZES
from processes import Run, measure, program, watching

HERE = Path(__file__).resolve().parent
FORMATS = HERE.parents[1] / "shared" / "data" / "formats"
FILES = ("mp4", "ome.tif", "ome.zarr", "czi")

sys.path.append(str(HERE.parent / "tests"))
from served import viewing  # noqa: E402


def input_for(feature, size, folder):
    """Other processes make it, since a child's peak memory starts from this one's."""
    if size == "sample":
        return FORMATS / SAMPLES[feature.kind]
    path = folder / f"{size}{'.' if feature.kind in FILES else '-'}{feature.kind}"
    if not path.exists():
        measure(sys.executable, HERE / "feature_inputs.py", feature.kind, *SIZES[size], path)
    return path


@contextmanager
def somewhere_empty():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def by_command(feature, size, folder):
    arguments = feature.command(input_for(feature, size, folder), SIZES.get(size))
    with somewhere_empty():
        if feature.call:
            return measure(program("allsharp"), *arguments)
        start = time.perf_counter()
        with viewing(*arguments[1:], cwd=".") as served, watching(served.process.pid) as peak:
            assert not served.settled()["error"]
            return Run(time.perf_counter() - start, peak())


def by_api(feature, size, folder):
    for name in (warming(feature), size):
        path = input_for(feature, name, folder)
        with somewhere_empty():
            start = time.perf_counter()
            feature.call(path, SIZES.get(name))
    return time.perf_counter() - start


def decoding(feature, size, folder):
    import allsharp
    from allsharp.base.workers import Workers

    for name in (warming(feature), size):
        path, start = input_for(feature, name, folder), time.perf_counter()
        parts = sorted(path.iterdir()) if feature.kind == "tree" else [path]
        with Workers() as workers:
            for frames in (frames for part in parts for frames in allsharp.open_stacks(part)):
                count = 3 if feature.name.startswith("score") else len(frames)
                workers.map(lambda index, frames=frames: frames.read(index).shape, range(count))
    return time.perf_counter() - start


def warming(feature):
    return "sample" if feature.kind in SAMPLES else "small"


def elsewhere(timer, feature, size, folder):
    given = "--timer", timer.__name__, "--only", re.escape(feature.name) + "$", "--size", size
    return float(subprocess.check_output([sys.executable, __file__, *given, "--inputs", folder]))


def row(feature, size, folder):
    ours = by_command(feature, size, folder)
    floor = elsewhere(decoding, feature, size, folder)
    api = f"{elsewhere(by_api, feature, size, folder):.2f} s" if feature.call else ""
    peer = ""
    if feature.name == "default" and size in ("small", "medium", "usual"):  # its memory grows
        with somewhere_empty():
            path = input_for(feature, size, folder)
            theirs = measure(program("focusweave"), path, "--output", "out.jpg")
        peer = f"{theirs.seconds / ours.seconds:.1f}x"
    return (
        f"| {feature.name} | {size} | {ours.seconds:.2f} s | {api} | {ours.megabytes:,.0f} MB "
        f"| {floor:.3f} s | {ours.seconds / floor:,.1f} | {peer} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the features whose names match")
    parser.add_argument(
        "--size", action="append", choices=[*SIZES, "sample"], help="in place of their own sizes"
    )
    parser.add_argument("--inputs", type=Path, help="a folder in which inputs are kept for reuse")
    parser.add_argument("--timer", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    chosen = [feature for feature in FEATURES if re.match(arguments.only, feature.name)]
    if arguments.timer:
        print(globals()[arguments.timer](chosen[0], arguments.size[0], arguments.inputs))
        return
    print("| Feature | Input | Command | API | Memory | Floor | Floors | Over FocusWeave |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(arguments.inputs or scratch).resolve()
        folder.mkdir(exist_ok=True)
        for feature in chosen:
            sampled = feature.kind in SAMPLES
            if sampled and not FORMATS.exists():
                continue
            by_command(feature, warming(feature), folder)  # compiles its kernels
            for size in feature.sizes if sampled else arguments.size or feature.sizes:
                print(row(feature, size, folder), flush=True)


if __name__ == "__main__":
    main()
