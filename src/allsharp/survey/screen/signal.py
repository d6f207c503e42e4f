"""Range, noise and the scale of detail, measured on a few frames at full size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels, value_range
from allsharp.options.stacking import SCALES

_PATCH, _PATCHES_A_SIDE = 128, 5
_EVEN_SPREAD = 0.7548777, 0.5698403  # steps that fill a square evenly and never repeat
_BLOCK = 16
# The energy that white noise of unit variance leaves in the finest band.
_FINEST_BAND_SHARE = 0.889
_QUIET_QUANTILE = 0.1
# Sharp pictures have about as much energy in one band as in the next; soft ones far less.
_SHARP_RATIO, _NEARLY_SHARP_RATIO = 0.2, 0.15
_USUAL = 0.002, 0.998  # quantiles
_LEAST_SPAN = 32  # times the noise, for a subject too small to show in them
_FAINTEST = 1e-4  # of the range: keeps weights finite where frames have no noise at all


@dataclass(frozen=True)
class Signal:
    black: float
    white: float
    """The range of the values' format, as far as they show it."""
    noise: float
    detail: int
    low: float
    span: float
    """The range that the subject fills, whatever a few pixels do."""

    def __post_init__(self) -> None:
        sizes = self.noise, self.span, self.white - self.black
        if self.detail not in SCALES or not all(0 < size < math.inf for size in sizes):
            raise ValueError("no signal can be like that")

    def scaled(self, factor: float) -> Self:
        values = {name: value * factor for name, value in vars(self).items() if name != "detail"}
        return replace(self, **values)


@dataclass(frozen=True)
class Sample:
    """What one frame contributes."""

    low: float
    high: float
    amplitudes: Doubles
    """(bands, blocks): the root mean square of each Laplacian band over blocks of the picture."""
    tones: Doubles
    """Some of its values."""


def take_sample(pixels: Pixels, sharpest: Pixels | None = None) -> Sample:
    """`pixels` is (H, W, colours). Large pictures are sampled in patches spread over them.

    `sharpest` holds the rows and columns of further patches, where this frame is in focus.
    """
    room = np.maximum(np.subtract(pixels.shape[:2], _PATCH), 0)
    counts = np.clip(np.floor_divide(pixels.shape[:2], _PATCH), 1, _PATCHES_A_SIDE)
    places = np.argwhere(np.ones(counts)) / np.maximum(counts - 1, 1)
    if (room > 2 * _PATCH * counts).all():  # a sparse grid could keep meeting the same thing
        places = (0.5 + np.arange(len(places))[:, None] * _EVEN_SPREAD) % 1
    corners = (places * room).astype(int).tolist()
    if sharpest is not None:
        corners += (sharpest - _PATCH // 2).clip(0, room).astype(int).tolist()
    patches = [pixels[y : y + _PATCH, x : x + _PATCH, :4] for y, x in corners]
    size = max(float(np.abs(patch).max()) for patch in patches) or 1.0  # or squares may overflow
    unit = size if patches[0].dtype.kind == "f" else 1.0
    scaled = (np.divide(patch, unit, dtype=np.float64).astype(np.float32) for patch in patches)
    amplitudes = np.sqrt(np.hstack(list(map(_band_energies, scaled))), dtype=np.float64) * unit
    tones = np.concatenate([patch[::3, ::3].ravel() for patch in patches], dtype=np.float64)
    return Sample(float(pixels.min()), float(pixels.max()), amplitudes, tones)


def summarise(samples: Sequence[Sample], dtype: np.dtype[np.generic]) -> Signal:
    low, high = min(sample.low for sample in samples), max(sample.high for sample in samples)
    black, white = value_range(dtype, low, high)
    darkest, brightest = np.quantile(
        np.hstack([sample.tones for sample in samples]), _USUAL
    ).tolist()
    span = brightest - darkest or high - low or white - black
    span = max(span, _FAINTEST * max(abs(darkest), abs(brightest)))  # floats hold no finer
    least = max(_FAINTEST * span, 0 if dtype.kind == "f" else 12**-0.5)
    # Clipped and blank areas have no noise, and say nothing of the rest.
    each = [(sample.amplitudes / least) ** 2 for sample in samples]
    each = [own[:, own[0] > 0.01] for own in each if (own[0] > 0.01).any()]
    if not each:
        return Signal(black, white, least, 1, darkest, max(span, _LEAST_SPAN * least))
    energies = np.hstack(each)
    floors = np.min([np.quantile(own, _QUIET_QUANTILE, axis=1) for own in each], axis=0)
    noise = max(float(np.sqrt(floors[0] / _FINEST_BAND_SHARE)), 1) * least
    strongest = np.quantile(energies, 0.98, axis=1) - floors
    sharp = strongest[:-1] > _SHARP_RATIO * strongest[1:]
    # Strong blurred edges swell the coarser bands, which must not hide a band that nearly passed.
    sharp[1:] |= strongest[:-2] > _NEARLY_SHARP_RATIO * strongest[1:-1]
    detail = SCALES[int(np.argmax(sharp)) if sharp.any() else -1]
    return Signal(black, white, noise, detail, darkest, max(span, _LEAST_SPAN * noise))


def _band_energies(patch: Pixels) -> Floats:
    grid = max(patch.shape[1] // _BLOCK, 1), max(patch.shape[0] // _BLOCK, 1)
    energies = []
    for _ in range(len(SCALES) + 1):
        coarse = cv2.pyrDown(patch)
        band = patch - cv2.pyrUp(coarse, dstsize=patch.shape[1::-1]).reshape(patch.shape)
        blocks = cv2.resize(band * band, grid, interpolation=cv2.INTER_AREA)
        energies.append(blocks.reshape(grid[0] * grid[1], -1).mean(axis=1))
        patch = coarse
    return np.array(energies)
