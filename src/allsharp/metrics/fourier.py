"""Two-dimensional transforms, cut into bands of lines for the pool.

They use NumPy's FFT, which stays fast when a side has a large prime factor. Every transform is
orthonormal: a float32 scale factor is what keeps NumPy from widening complex64.
"""

from collections.abc import Callable

import numpy as np

from allsharp.base.pixels import Doubles, Pixels
from allsharp.base.workers import Workers

_BAND_PIXELS = 2**17


def in_bands(task: Callable[[slice], object], lines: int, length: int, workers: Workers) -> None:
    """Run `task` on consecutive slices of `lines` rows or columns of `length` values each."""
    step = 16 * max(1, _BAND_PIXELS // (16 * length))
    workers.map(task, (slice(start, start + step) for start in range(0, lines, step)))


def signed_indices(length: int) -> Doubles:
    """0, 1, 2, ... -2, -1: the cycles per picture of each DFT bin."""
    return np.fft.ifftshift(np.arange(length, dtype=np.float64) - length // 2)


def transform(values: Pixels, workers: Workers, *, inverse: bool = False) -> None:
    """The DFT of a complex (H, W) array, in place."""
    height, width = values.shape
    along = np.fft.ifft if inverse else np.fft.fft

    def rows(band: slice) -> None:
        along(values[band], axis=1, norm="ortho", out=values[band])

    def columns(band: slice) -> None:
        block = values[:, band].copy()  # a narrow copy stays in cache
        values[:, band] = along(block, axis=0, norm="ortho", out=block)

    in_bands(rows, height, width, workers)
    in_bands(columns, width, height, workers)


def radial_gain(
    shape: tuple[int, int], curve: Callable[[Doubles], Doubles], workers: Workers
) -> Doubles:
    """`curve` of the frequency radius (cycles per picture), laid out for `filter_round`."""
    height, width = shape
    down, across = signed_indices(height)[:, None], np.arange(width // 2 + 1)
    gain = np.empty((height, len(across)))

    def fill(band: slice) -> None:
        gain[band] = curve(np.sqrt(down[band] ** 2 + across**2))

    in_bands(fill, height, width, workers)
    return gain


def filter_round(picture: Pixels, gain: Doubles, workers: Workers) -> Doubles:
    """Multiply a real picture's DFT by `gain` and invert it, so that the edges wrap round."""
    height, width = picture.shape
    spectrum = np.empty(gain.shape, np.complex128)
    filtered = np.empty(picture.shape)

    def forward(band: slice) -> None:
        np.fft.rfft(picture[band].astype(np.float64), norm="ortho", out=spectrum[band])

    def weigh(band: slice) -> None:
        block = spectrum[:, band].copy()
        np.fft.fft(block, axis=0, norm="ortho", out=block)
        block *= gain[:, band]
        spectrum[:, band] = np.fft.ifft(block, axis=0, norm="ortho", out=block)

    def back(band: slice) -> None:
        np.fft.irfft(spectrum[band], width, norm="ortho", out=filtered[band])

    in_bands(forward, height, width, workers)
    in_bands(weigh, gain.shape[1], height, workers)
    in_bands(back, height, width, workers)
    return filtered
