"""Dark and flat frames for a stack, which may have a microscope's separate channels."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from allsharp import io
from allsharp.errors import InputError
from allsharp.io.frames import Frames
from allsharp.options import Options
from allsharp.options.reading import RAW_OPTIONS
from allsharp.survey.screen.correction import Correction


def load(frames: Frames, options: Options) -> Correction:
    return Correction.load(frames, _like(frames, options.dark), _like(frames, options.flat))


def _like(frames: Frames, source: Any) -> Any:
    """For separate channels: a file that names them, or a page for each, or (H, W, C) values."""
    if source is None:
        return None
    if frames.roles[0] != "independent":
        is_raw = frames.development or frames.options.raw_look == "libraw"
        return _raw_like(frames, source) if is_raw and _names_files(source) else source
    if isinstance(source, np.ndarray) and source.shape[:2] == frames.shape:
        source = source[None]
    try:
        shots = io.open_frames(source)
    except InputError as error:
        try:
            shots = io.open_frames(source, z_axis="C" if frames.colours > 1 else "Z")  # one plane
        except InputError:
            raise error from None
    first = shots[0]
    if first.channels == 1 and len(shots) == frames.colours > 1:
        pixels = np.dstack([shot.read() for shot in shots])
        merged = replace(first, channels=len(shots), decode=lambda _: pixels, crop=None)
        return Frames([replace(merged, independent=True)], files=shots.paths)
    return Frames([replace(shot, independent=True) for shot in shots], files=shots.paths)


def _names_files(source: Any) -> bool:
    first = source[0] if isinstance(source, list | tuple) and source else source
    return isinstance(first, str | os.PathLike)


def _raw_like(frames: Frames, source: Any) -> Frames:
    """Read as the stack is, and with its white balance, which a dark frame cannot measure."""
    options = frames.options
    reading = {name: getattr(options, name) for name in ("raw_look", *RAW_OPTIONS)}
    if frames.development:
        reading["white_balance"] = ",".join(map(str, frames.development.gains))
    shots = io.open_frames(source, **reading)
    if frames.development and not shots.development:
        raise InputError(f"{shots[0].name}: is not RAW as the frames are; give its RAW file")
    # The survey asks for them again by the stack's own word for that balance.
    return shots.replaced(list(shots), replace(shots.options, white_balance=options.white_balance))
