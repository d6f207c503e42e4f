"""Dark and flat frames, which the user shot to measure the sensor and the optics."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from allsharp import io
from allsharp.base.pixels import Floats, Pixels, block_means
from allsharp.errors import InputError
from allsharp.io.frames import Frames
from allsharp.tiles import Region

_DIMMEST = 0.1  # of the flat's typical level; behind a field stop there is only noise to lift


@dataclass(frozen=True, eq=False)
class Correction:
    """(H, W, colours) corrections to stored values. Without either, frames pass unchanged."""

    dark: Floats | None = None
    gain: Floats | None = None
    paths: tuple[Path, ...] = ()
    names: dict[str, list[str]] = field(default_factory=dict)
    """The frames that were given as "dark" and as "flat"."""
    _reduced: dict[int, list[Floats | None]] = field(default_factory=dict, repr=False)

    @classmethod
    def load(cls, frames: Frames, dark: io.Source | None, flat: io.Source | None) -> Self:
        """Each is one picture, or several to be averaged."""
        given = {"dark": dark, "flat": flat}
        shots = {use: _open(source, frames) for use, source in given.items() if source is not None}
        paths = tuple(path for some in shots.values() for path in some.paths)
        names = {use: [frame.name for frame in some] for use, some in shots.items()}
        offset, light = (_mean(shots[use]) if use in shots else None for use in given)
        if light is None:
            return cls(offset, None, paths, names)
        light = light if offset is None else light - offset
        lit = light[::4, ::4].reshape(-1, frames.colours)
        typical = np.median(lit[lit.mean(axis=1) >= lit.mean()], axis=0)
        if typical.min() <= 0:
            name = names["flat"][0]
            raise InputError(f"{name}: is black; give a picture of an evenly lit, blank field")
        gain = np.where(light > _DIMMEST * typical, typical / np.maximum(light, 1e-30), 1)
        return cls(offset, gain.astype(np.float32), paths, names)

    def read(
        self, frames: Frames, index: int, scale: int = 1, region: Region | None = None
    ) -> Pixels:
        """Like `Frames.read`. What is corrected comes as floats, so that nothing is rounded."""
        pixels, part = frames.read(index, region, scale), region.slices if region else ()
        if scale not in self._reduced:
            self._reduced[scale] = [
                None if plane is None else block_means(plane, scale)
                for plane in (self.dark, self.gain)
            ]
        dark, gain = self._reduced[scale]
        return _corrected(pixels, dark, gain, part)

    def read_channel(self, frames: Frames, index: int, channel: int, region: Region) -> Pixels:
        pixels: Pixels = frames[index].read_channel(channel, region)
        part = *region.slices, slice(channel, channel + 1)
        return _corrected(pixels, self.dark, self.gain, part)


def _corrected(
    pixels: Pixels, dark: Floats | None, gain: Floats | None, part: tuple[slice, ...]
) -> Pixels:
    if dark is None and gain is None:
        return pixels
    values = pixels.astype(np.float32)
    if dark is not None:
        values[..., : dark.shape[2]] -= dark[part]
    if gain is not None:
        values[..., : gain.shape[2]] *= gain[part]
    return values


def _open(source: io.Source, frames: Frames) -> Frames:
    if isinstance(source, np.ndarray) and source.shape[:2] == frames.shape:
        source = source[None]
    options = frames.options
    shots = io.open_frames(
        source,
        white_balance=options.white_balance,
        raw_exposure=options.raw_exposure,
        colour_space=options.colour_space,
    )
    for frame in (*shots, *frames):
        if (frame.shape, frame.kind) != (frames.shape, frames.kind):
            raise InputError(
                f"{frame.name}: is {frame.shape[1]} x {frame.shape[0]} px {frame.kind}, but the "
                f"stack is {frames.shape[1]} x {frames.shape[0]} px {frames.kind}; "
                "shoot and export calibration frames like the others"
            )
    return shots


def _mean(shots: Frames) -> Floats:
    total = np.zeros((*shots.shape, shots.colours), np.float32)
    for shot in shots:
        total += shot.read()[..., : shots.colours]
    return total / np.float32(len(shots))
