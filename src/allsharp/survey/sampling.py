"""The few frames that the survey reads at full size."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import cast

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.base.workers import Workers
from allsharp.io.frames import Frames
from allsharp.survey.align.sensor import Points
from allsharp.survey.screen import hot_pixels
from allsharp.survey.screen.correction import Correction
from allsharp.survey.screen.signal import Sample, Signal, summarise, take_sample
from allsharp.tiles import Region

_PIECE = 1024
_LARGE = 1 << 24  # values
_LARGEST_SENSOR = 160_000_000  # pixels; anything larger was stitched, and has no hot ones


def sample(
    frames: Frames,
    correction: Correction,
    workers: Workers,
    *,
    specks: bool = False,
    sharpest: Mapping[int, Pixels] | None = None,
) -> tuple[Signal, Points]:
    """The signal of the channels that decide focus and, if `specks`, pixels that may be hot.

    `sharpest` names the frames to read, with the places where each is in focus.
    """
    whole, focus = reads_whole(frames, specks=specks), list(frames.focus_channels)

    def read(index: int) -> tuple[Sample, Pixels | None]:
        places = sharpest[index] if sharpest else None
        if not whole:
            return take_sample(cast(Pixels, _Unread(frames, correction, index)), places), None
        pixels = correction.read(frames, index)[..., : frames.colours]
        return take_sample(
            pixels if len(focus) == frames.colours else pixels[..., focus], places
        ), pixels

    samples, pictures = zip(*workers.map(read, sharpest or _sampled(len(frames))), strict=True)
    signal = summarise(samples, frames.dtype)
    if specks and whole and one_sensor(frames) and len(pictures) > 1:
        return signal, hot_pixels.suspects(pictures, signal, workers)
    return signal, np.empty((0, 2), np.intp)


def reads_whole(frames: Frames, *, specks: bool) -> bool:
    pixels = math.prod(frames.shape)
    modest = pixels * len(frames.roles) <= _LARGE or (specks and pixels <= _LARGEST_SENSOR)
    return modest or not frames.cheap_regions


class _Unread:
    """Stands in for the deciding channels of a frame, of which a sample needs only patches."""

    def __init__(self, frames: Frames, correction: Correction, index: int) -> None:
        self._read = partial(correction.read, frames, index, 1)
        self._focus, self.shape = list(frames.focus_channels), frames[index].shape
        pieces = Region(0, 0, *self.shape).tiles(_PIECE, _PIECE * max(8 // len(frames.roles), 1))
        planes = (pixels[..., c] for pixels in map(self._read, pieces) for c in self._focus)
        extremes = np.array([(plane.min(), plane.max()) for plane in planes])
        self.min, self.max = extremes.min, extremes.max

    def __getitem__(self, key: tuple[slice, slice, slice]) -> Pixels:
        y, x, channels = key
        region = Region(y.start, x.start, y.stop - y.start, x.stop - x.start)
        return self._read(region)[..., self._focus[channels]]


def one_sensor(frames: Frames) -> bool:
    """Whether there are frames enough, and alike enough, to tell the sensor from the subject."""
    return len(frames) >= 3 and len({frame.shape for frame in frames}) == 1


def _sampled(count: int) -> Sequence[int]:
    # Placed alike from either end, so that reversing the stack changes nothing.
    last = count - 1
    middle = () if last % 2 or last > 8 else (last // 2,)
    return sorted({last // 4, *middle, last - last // 4})
