"""allsharp against FocusWeave, as whole processes at their defaults, alternately.

python benchmarks/speed.py STACK_FOLDER... [--rounds 5] [--repeat 10] [--method M] [--alone]
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from processes import measure, program

from allsharp import io
from allsharp.base.process import available_cores


def there_and_back(folder, times, scratch):
    """A longer stack of links: the sweep forwards, then backwards, and so on."""
    frames, longer = io.list_pictures(folder), scratch / folder.name
    longer.mkdir()
    sweeps = [frame for turn in range(times) for frame in frames[:: -1 if turn % 2 else 1]]
    for number, frame in enumerate(sweeps):
        (longer / f"{number:05}{frame.suffix}").symlink_to(frame.resolve())
    return longer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stacks", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--repeat", type=int, default=1, help="make each stack this many times as long"
    )
    parser.add_argument("--method", default="auto")
    parser.add_argument("--format", default="jpg")
    parser.add_argument("--alone", action="store_true", help="without FocusWeave")
    arguments = parser.parse_args()
    print("| Stack | Frames | MP | allsharp | FocusWeave | Ratio | MP/s a core | Memory | Peer's |")
    print("|---|" + "--:|" * 8)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        out = scratch / f"out.{arguments.format}"
        for stack in arguments.stacks:
            ours = [
                program("allsharp"),
                "stack",
                "-o",
                out,
                "--overwrite",
                "--method",
                arguments.method,
            ]
            measure(*ours, stack)  # fills the caches of compiled code and of files
            folder = (
                there_and_back(stack, arguments.repeat, scratch) if arguments.repeat > 1 else stack
            )
            if arguments.alone:
                run = measure(*ours, folder)
                print(
                    f"| {stack.name} | | | {run.seconds:.2f} s | | | | {run.megabytes:,.0f} MB | |"
                )
                continue
            commands = [*ours, folder], [program("focusweave"), folder, "--output", out]
            rounds = [[measure(*command) for command in commands] for _ in range(arguments.rounds)]
            seconds = [
                statistics.median(run.seconds for run in runs) for runs in zip(*rounds, strict=True)
            ]
            memory = [max(run.megabytes for run in runs) for runs in zip(*rounds, strict=True)]
            frames = io.open_frames(folder)
            size = frames.shape[0] * frames.shape[1] / 1e6
            print(
                f"| {stack.name} | {len(frames)} | {size:.1f} "
                f"| {seconds[0]:.2f} s | {seconds[1]:.2f} s | {seconds[1] / seconds[0]:.1f}x "
                f"| {size * len(frames) / seconds[0] / available_cores():.0f} "
                f"| {memory[0]:,.0f} MB | {memory[1]:,.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
