"""A picture as wavelet bands, and back.

A band is a (C, h, w) array on a scale where the stack's range is 1. Its planes are the mean of the
colours, then the differences between them, then any alpha. The differences hold little detail, so
coding a colour picture costs little more than coding a grey one.
"""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pywt

from allsharp.base.jit import kernel
from allsharp.base.pixels import Floats, Pixels, quantise
from allsharp.errors import OptionError
from allsharp.fusion.aligned import AlignedStack

MAX_LEVELS = 6
_SMALLEST_BAND = 16


def check_count(name: str, value: int, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise OptionError(f"{name} must be a whole number from {low} to {high}, not {value}")


def check_wavelet(wavelet: str, levels: int) -> None:
    # dmey only approximates a wavelet: it does not give the picture back.
    if wavelet not in pywt.wavelist(kind="discrete") or wavelet == "dmey":
        raise OptionError(
            f"cannot use the wavelet {wavelet!r}; try haar, db2, sym4, coif1 or bior2.2"
        )
    check_count("levels", levels, 1, MAX_LEVELS)


@dataclass(frozen=True)
class Wavelets:
    """Three detail bands a level, fine to coarse, then the low band.

    With no levels, the only band is the picture itself.
    """

    name: str = "haar"
    levels: int = 0

    def fitting(self, shape: tuple[int, int]) -> Wavelets:
        """The same with fewer levels, if a picture of `shape` is too small for all of them."""
        most = max(1, (min(shape) // _SMALLEST_BAND).bit_length() - 1)
        return Wavelets(self.name, min(self.levels, most))

    @property
    def taps(self) -> int:
        return int(pywt.Wavelet(self.name).dec_len)

    def level(self, band: int) -> int:
        return min(band // 3 + 1, self.levels)

    def origin(self, level: int) -> float:
        """The pixel on which the first coefficient of a level is centred, along either axis."""
        return -((1 << level) - 1) * (self.taps - 3) / 2

    def shapes(self, shape: tuple[int, int]) -> list[tuple[int, int]]:
        """Of each band, for a picture of `shape`."""
        details = []
        for _ in range(self.levels):
            shape = (shape[0] + self.taps - 1) // 2, (shape[1] + self.taps - 1) // 2
            details += [shape] * 3
        return [*details, shape]

    def split(self, pixels: Floats, stack: AlignedStack) -> list[Floats]:
        """The bands of (H, W, C) `pixels` of `stack`. This uses the stack's pool."""
        height, width, channels = pixels.shape
        bands = [np.empty((channels, *shape), np.float32) for shape in self.shapes((height, width))]
        mixing = _mixing(stack).astype(np.float32)

        def split_plane(plane: int) -> None:
            mixed = _mix(pixels.transpose(2, 0, 1), mixing[plane])
            for band, values in zip(bands, self._analyse(mixed, self.name), strict=True):
                band[plane] = values

        stack.workers.map(split_plane, range(channels))
        return bands

    def merge(self, bands: list[Floats], stack: AlignedStack) -> Pixels:
        """The picture that has these bands, in the stack's shape and dtype."""
        height, width = stack.shape
        planes = np.empty((stack.channels, height, width), np.float32)
        image = np.empty((height, width, stack.channels), stack.dtype)
        unmixing = np.linalg.inv(_mixing(stack)).astype(np.float32)

        def merge_plane(plane: int) -> None:
            details = [[band[plane] for band in bands[i : i + 3]] for i in range(0, last, 3)]
            merged = pywt.waverec2([bands[last][plane], *map(tuple, details[::-1])], self.name)
            planes[plane] = merged[:height, :width]

        def unmix(channel: int) -> None:
            image[..., channel] = quantise(_mix(planes, unmixing[channel]), stack.dtype)

        last = len(bands) - 1
        stack.workers.map(merge_plane, range(stack.channels))
        stack.workers.map(unmix, range(stack.channels))
        return image

    def gaps(self, coverage: Pixels | None) -> list[Pixels | None]:
        """For each band, the coefficients that a pixel outside `coverage` has a share in."""
        if coverage is None:
            return [None] * (3 * self.levels + 1)
        reach = pywt.Wavelet(filter_bank=[np.ones(self.taps)] * 4)
        return [band > 0 for band in self._analyse((~coverage).astype(np.float32), reach)]

    def _analyse(self, plane: Floats, wavelet: object) -> list[Floats]:
        bands = []
        for _ in range(self.levels):
            plane, details = pywt.dwt2(plane, wavelet)
            bands += details
        return [*bands, plane]


def _mixing(stack: AlignedStack) -> Pixels:
    """The matrix from channels to planes: a DCT across the colours."""
    colours = stack.colours
    waves = np.cos(np.pi * np.outer(np.arange(colours), np.arange(colours) + 0.5) / colours)
    waves[1:] *= np.sqrt(2)
    matrix = np.eye(stack.channels)
    matrix[:colours, :colours] = waves / colours
    return matrix / (stack.white - stack.black)


@kernel
def _mix(planes: Floats, weights: Floats) -> Floats:
    count, height, width = planes.shape
    mixed = np.zeros((height, width), np.float32)
    for y in range(height):
        for plane in range(count):
            weight = weights[plane]
            for x in range(width):
                mixed[y, x] += weight * planes[plane, y, x]
    return mixed
