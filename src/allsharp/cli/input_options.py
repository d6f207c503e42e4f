"""The options that say how an input is read."""

from collections.abc import Callable
from typing import Any

import click

from allsharp.cli.common import Command, offering
from allsharp.errors import OptionError
from allsharp.options.reading import COLOUR_SPACES, VIDEO_FRAMES, WHITE_BALANCES, InputOptions


def _checked(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
    if value is not None:
        try:
            InputOptions(**{str(parameter.name): value})
        except OptionError as error:
            raise click.BadParameter(str(error)) from error
    return value


def _option(name: str, text: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(name, help=text, callback=_checked, **settings)


_OPTIONS: list[Callable[[Any], Any]] = [
    _option(
        "--frames",
        "Use only these frames, counted from 0; STOP is excluded.",
        metavar="START:STOP:STEP",
    ),
    _option(
        "--white-balance",
        "RAW: one white balance for all frames.  [default: camera]",
        metavar=f"[{'|'.join(WHITE_BALANCES)}|R,G,B]",
        shell_complete=offering(WHITE_BALANCES),
    ),
    _option("--raw-exposure", "RAW: brighten or darken all frames.", type=float, metavar="STOPS"),
    _option(
        "--colour-space",
        "RAW: the space to develop into.  [default: srgb]",
        type=click.Choice(COLOUR_SPACES),
    ),
    _option(
        "--video-frames",
        "Video: whether to skip frames that add nothing.  [default: distinct]",
        type=click.Choice(VIDEO_FRAMES),
    ),
    _option("--z-axis", "The axis to fuse along, where the file labels no Z.", metavar="AXIS"),
    _option("--axes", "Name the axes of an unlabelled TIFF, such as ZCYX.", metavar="LETTERS"),
    _option(
        "--focus-channel",
        "The channel that decides focus for all, by name or counted from 0.",
        metavar="CHANNEL",
    ),
    _option("--z-step", "Micrometres from one frame to the next.", type=float, metavar="UM"),
    _option("--pixel-size", "Micrometres from one pixel to the next.", type=float, metavar="UM"),
    _option(
        "--refractive-index",
        "Multiply heights by this: the specimen's index over the immersion medium's.",
        type=float,
        metavar="FACTOR",
    ),
]


def input_options(command: Command) -> Command:
    """Add the options, each None unless given, and named as the fields of `InputOptions`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
