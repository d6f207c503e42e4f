"""The spatial filters that several metrics share. Outside a picture there are zeros."""

from typing import NamedTuple

import cv2
import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.pixels import Doubles, Pixels
from allsharp.tiles import Region

SOBEL = np.array([1.0, 2.0, 1.0])
PREWITT = np.ones(3)
_DIFFERENCE = np.array([-1.0, 0.0, 1.0])


def bell(size: int, sigma: float) -> Doubles:
    """Samples of exp(-x^2 / (2 sigma^2)) about the centre."""
    return np.exp(-((np.arange(size) - size // 2) ** 2) / (2 * sigma**2))


def gauss(size: int, sigma: float) -> Doubles:
    """One side of a separable Gaussian window that sums to 1."""
    weights = bell(size, sigma)
    return weights / float(weights.sum())


def surroundings(picture: Pixels, region: Region, margin: int) -> Pixels:
    """`region` and `margin` pixels around it."""
    inside = region.grown(margin, within=Region(0, 0, *picture.shape))
    return cv2.copyMakeBorder(
        picture[inside.slices],
        margin - (region.top - inside.top),
        margin - (inside.bottom - region.bottom),
        margin - (region.left - inside.left),
        margin - (inside.right - region.right),
        cv2.BORDER_CONSTANT,
    )


def valid(tile: Pixels, across: Doubles, down: Doubles | None = None) -> Pixels:
    """Correlate a float tile with a separable kernel, where the kernel lies wholly inside."""
    size = len(across)
    filtered = cv2.sepFilter2D(tile, -1, across, across if down is None else down)
    start = size // 2
    height, width = (side - size + 1 for side in tile.shape)
    return filtered[start : start + height, start : start + width]


def gradients(grey: Pixels, region: Region, weights: Doubles) -> tuple[Pixels, Pixels]:
    """Right minus left, and lower minus upper. Whole numbers, so float32 holds them exactly."""
    tile = surroundings(grey, region, 1).astype(np.float32)
    return valid(tile, _DIFFERENCE, weights), valid(tile, weights, _DIFFERENCE)


def edge_strength(grey: Pixels, region: Region, weights: Doubles) -> Doubles:
    across, down = gradients(grey, region, weights)
    strength: Doubles = np.sqrt(across * across + down * down, dtype=np.float64)
    return strength


class Windows(NamedTuple):
    """The mean and variance of every valid window of a tile."""

    values: Pixels
    weights: Doubles
    mean: Pixels
    variance: Pixels

    def covariance(self, other: Windows) -> Pixels:
        product = valid(self.values * other.values, self.weights)
        covariance: Pixels = product - self.mean * other.mean
        return covariance

    def similarity(self, other: Windows, covariance: Doubles, c1: float, c2: float) -> Doubles:
        """The structural similarity of each pair of windows."""
        return _similarity(self.mean, other.mean, self.variance, other.variance, covariance, c1, c2)


def windows(tile: Pixels, weights: Doubles) -> Windows:
    mean = np.ascontiguousarray(valid(tile, weights))
    return Windows(tile, weights, mean, valid(tile * tile, weights) - mean * mean)


@kernel
def _similarity(
    mean_x: Doubles,
    mean_y: Doubles,
    variance_x: Doubles,
    variance_y: Doubles,
    covariance: Doubles,
    c1: float,
    c2: float,
) -> Doubles:
    scores = np.empty_like(mean_x)
    for i in range(mean_x.shape[0]):
        for j in range(mean_x.shape[1]):
            x, y = mean_x[i, j], mean_y[i, j]
            scores[i, j] = ((2 * x * y + c1) * (2 * covariance[i, j] + c2)) / (
                (x * x + y * y + c1) * (variance_x[i, j] + variance_y[i, j] + c2)
            )
    return scores
