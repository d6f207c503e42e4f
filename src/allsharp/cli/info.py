"""allsharp info."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from allsharp.cli.common import Sectioned, inputs_argument
from allsharp.cli.declared import options_of
from allsharp.cli.terminal import notice, plain
from allsharp.options import InputOptions, Options

if TYPE_CHECKING:
    from allsharp.io.frames import Frames


@click.command("info", cls=Sectioned)
@inputs_argument
@options_of(InputOptions)
def command(inputs: tuple[Path, ...], **options: Any) -> None:
    """List the frames found and the memory needed to stack them.

    Also shows their order, axes, channels and spacing. INPUT is as for allsharp stack.
    """
    from allsharp import io
    from allsharp.fusion.memory import memory_needed

    stacks = io.open_stacks(inputs, **options)
    frames = stacks[0]
    for text in frames.notices:
        notice(text)
    height, width = frames.shape
    rows = [("stacks", f"{len(stacks)}; the first is shown")] if len(stacks) > 1 else []
    rows += [
        ("frames", str(len(frames))),
        ("size", f"{width} x {height} px ({width * height / 1e6:.1f} MP), {frames.kind}"),
        *_calibration(frames),
        ("orientation", str(frames.orientation)),
        ("ICC profile", "yes" if frames[len(frames) // 2].metadata().icc else "no"),
        ("memory", f"about {round(memory_needed(frames, Options()) / 1e6, -1):,.0f} MB"),
    ]
    for label, text in rows:
        click.echo(plain(f"{label:<13}{text}"))
    for frame in frames:
        position = "" if frame.z is None else f"  z = {frame.z:.7g} um"
        click.echo(plain(f"{frame.index:>5}  {frame.name}{position}"))


def _calibration(frames: Frames) -> Iterator[tuple[str, str]]:
    calibration = frames.calibration
    if calibration.axes:
        yield "axes", ", ".join(f"{axis}={size}" for axis, size in calibration.axes.items())
    for index, channel in enumerate(calibration.channels):
        colour = f" (#{bytes(channel.colour).hex()})" if channel.colour else ""
        yield "" if index else "channels", f"{index}  {channel.name}{colour}"
    if len(calibration.channels) > 1 or frames.options.focus_channel is not None:
        yield "focus from", frames.focus_choice
    if calibration.pixel_size:
        yield "pixel size", "{1:.4g} x {0:.4g} um".format(*calibration.pixel_size)
    if steps := [after - before for before, after in pairwise(frames.z_positions or ())]:
        least, most = (f"{pick(map(abs, steps)):.4g}" for pick in (min, max))
        spacing = f"{least} um" if least == most else f"{least} to {most} um, uneven"
        yield "z spacing", spacing + ", descending" * (max(steps) < 0)
    elif calibration.axes:
        yield "z spacing", "not stated; give --z-step"
    if calibration.time_step:
        yield "time step", f"{calibration.time_step:.4g} s"
