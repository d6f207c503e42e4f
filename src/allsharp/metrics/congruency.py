"""Kovesi's phase congruency and its two moments, as the reference code of q_p computes them."""

import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.pixels import Floats, Pixels
from allsharp.base.workers import Workers
from allsharp.metrics.fourier import in_bands, signed_indices, transform

_SCALES = 4
_ANGLES = [turn * np.pi / 6 for turn in range(6)]
_EPSILON = np.float32(1e-4)
_TINY = np.finfo(np.float32).tiny
_NOISE_MARGIN = (np.sqrt(np.pi / 2) + 2 * np.sqrt(2 - np.pi / 2)) / 1.7


class FilterBank:
    """Log-Gabor filters for pictures of one size, at least 2 x 2."""

    def __init__(self, shape: tuple[int, int], workers: Workers) -> None:
        self._radial = np.empty((_SCALES, *shape), np.float32)
        self._direction = np.empty(shape, np.float32)
        self._noise_gains: dict[float, float] = {}
        down, across = ((signed_indices(n) / (n - n % 2)).astype(np.float32) for n in shape)
        # The reference's low-pass sits one bin off along an odd side.
        pass_down, pass_across = (
            np.roll(signed_indices(n) / n, -(n % 2)).astype(np.float32) for n in shape
        )

        def fill(band: slice) -> None:
            self._direction[band] = np.arctan2(-down[band, None], across)
            low_pass = 1 + ((pass_down[band, None] ** 2 + pass_across**2) / 0.45**2) ** 15
            with np.errstate(divide="ignore"):  # log(0) makes the filter 0 at zero frequency
                log_radius = np.log(down[band, None] ** 2 + across**2) / 2
            for scale in range(_SCALES):
                distance = (log_radius + float(np.log(3 * 2.1**scale))) / float(np.log(0.55))
                self._radial[scale, band] = _bell(distance) / low_pass

        in_bands(fill, *shape, workers)

    def features(self, grey: Pixels, workers: Workers) -> Floats:
        """(3, H, W): the congruency, the larger moment and the smaller moment."""
        height, width = grey.shape
        # No filter passes the mean, and without it a flat picture answers with exact zeros.
        spectrum = (grey - np.float32(grey.mean())).astype(np.complex64)
        transform(spectrum, workers)
        responses = np.empty((_SCALES, height, width), np.complex64)
        sums = np.zeros((5, height, width), np.float32)
        for angle in _ANGLES:
            self._add_orientation(spectrum, angle, responses, sums, workers)
        del spectrum, responses
        maps = np.empty((3, height, width), np.float32)

        def finish(band: slice) -> None:
            energy, amplitude, xx, yy, xy = sums[:, band]
            gap = np.sqrt(xy**2 + (xx - yy) ** 2) + _EPSILON
            maps[:, band] = (
                energy / (amplitude + _EPSILON),
                (xx + yy + gap) / 2,
                (xx + yy - gap) / 2,
            )

        in_bands(finish, height, width, workers)
        return maps

    def _add_orientation(
        self, spectrum: Pixels, angle: float, responses: Pixels, sums: Floats, workers: Workers
    ) -> None:
        height, width = spectrum.shape
        angular, power = np.empty((2, height, width), np.float32)

        def apply_filters(band: slice) -> None:
            away = np.abs(self._direction[band] - angle)
            angular[band] = _bell(np.minimum(away, 2 * np.pi - away) * (7.2 / np.pi))
            for radial, response in zip(self._radial, responses, strict=True):
                _weigh(spectrum[band], angular[band], radial[band], response[band])

        in_bands(apply_filters, height, width, workers)
        for response in responses:
            transform(response, workers, inverse=True)
        if angle not in self._noise_gains:
            self._noise_gains[angle] = self._noise_gain(angular)
        in_bands(lambda band: np.abs(responses[0, band], out=power[band]), height, width, workers)
        threshold = np.sqrt(_median_square(power) * self._noise_gains[angle]) * _NOISE_MARGIN
        # The reference's xy is a quarter of what true principal moments need.
        cos, sin = np.cos(angle), np.sin(angle)
        shares = np.array([cos * cos / 3, sin * sin / 3, sin * cos / 6], np.float32)

        def accumulate(band: slice) -> None:
            energy, amplitude, spread = _energy(tuple(responses[:, band].reshape(_SCALES, -1)))
            energy = np.maximum(energy - np.float32(threshold), 0) / (1 + np.exp(5 - 10 * spread))
            _accumulate(energy, amplitude, shares, sums.reshape(len(sums), -1), band.start * width)

        in_bands(accumulate, height, width, workers)

    def _noise_gain(self, angular: Floats) -> float:
        """The noise energy squared, per unit of median power at the finest scale."""
        finest = np.square(self._radial[0] * angular).sum(dtype=np.float64)
        whole = self._radial.sum(axis=0) * angular
        # By Parseval, the real part of a filter's inverse has the energy of its even part.
        whole += np.roll(whole[::-1, ::-1], 1, axis=(0, 1))
        return float(np.square(whole).sum(dtype=np.float64) / 4 / (np.log(2) * finest))


def _bell(sigmas: Pixels) -> Floats:
    # The floor, at 1e-13, keeps products of filters clear of denormals, which are slow.
    bell: Floats = np.exp(np.maximum(-0.5 * sigmas * sigmas, -30))
    return bell


def _median_square(values: Floats) -> float:
    """Reorders `values`. One partition is several times quicker than `np.median`'s three."""
    flat, middle = values.ravel(), values.size // 2
    flat.partition(middle)
    lower = flat[middle] if flat.size % 2 else flat[:middle].max()
    return (float(lower) ** 2 + float(flat[middle]) ** 2) / 2


@kernel
def _energy(responses: tuple[Pixels, ...]) -> tuple[Floats, Floats, Floats]:
    """Per pixel: the energy in phase, the summed amplitude, and its spread over the scales."""
    first, second, third, fourth = responses
    energy = np.empty(first.size, np.float32)
    amplitude = np.empty(first.size, np.float32)
    spread = np.empty(first.size, np.float32)
    for i in range(first.size):
        a, b, c, d = first[i], second[i], third[i], fourth[i]
        size_a = np.sqrt(a.real * a.real + a.imag * a.imag)
        size_b = np.sqrt(b.real * b.real + b.imag * b.imag)
        size_c = np.sqrt(c.real * c.real + c.imag * c.imag)
        size_d = np.sqrt(d.real * d.real + d.imag * d.imag)
        x, y = a.real + b.real + c.real + d.real, a.imag + b.imag + c.imag + d.imag
        aside = abs(a.imag * x - a.real * y) + abs(b.imag * x - b.real * y)
        aside += abs(c.imag * x - c.real * y) + abs(d.imag * x - d.real * y)
        energy[i] = (x * x + y * y - aside) / (np.sqrt(x * x + y * y) + _EPSILON)
        amplitude[i] = size_a + size_b + size_c + size_d
        largest = max(max(size_a, size_b), max(size_c, size_d))
        spread[i] = amplitude[i] / (np.float32(_SCALES) * (largest + _EPSILON))
    return energy, amplitude, spread


@kernel
def _weigh(spectrum: Pixels, angular: Floats, radial: Floats, out: Pixels) -> None:
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            # Part by part, or numba would make the gain complex and multiply in full.
            value, gain = spectrum[y, x], angular[y, x] * radial[y, x]
            out[y, x] = complex(value.real * gain, value.imag * gain)


@kernel
def _accumulate(
    energy: Floats, amplitude: Floats, shares: Floats, sums: Floats, start: int
) -> None:
    """Add one orientation to the sums of energy, amplitude, xx, yy and xy."""
    energies, amplitudes = sums[0, start:], sums[1, start:]
    xx, yy, xy = sums[2, start:], sums[3, start:], sums[4, start:]
    for i in range(energy.size):
        congruency = energy[i] / max(amplitude[i], _TINY)
        energies[i] += energy[i]
        amplitudes[i] += amplitude[i]
        xx[i] += shares[0] * congruency * congruency
        yy[i] += shares[1] * congruency * congruency
        xy[i] += shares[2] * congruency * congruency
