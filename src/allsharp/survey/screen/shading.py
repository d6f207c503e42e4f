"""Light that changes unevenly from frame to frame: one of two flashes, or the bands of an LED.

Such a change is smooth across the picture, or constant along its rows or columns. A change of
focus moves light only between neighbouring cells, and fits neither shape.
"""

from functools import cache

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels
from allsharp.survey.align.geometry import Shape

_CELLS = 48  # across the longer side
_DARKEST, _BRIGHTEST = 0.03, 0.96
_SMOOTH_ORDER, _MOST_WAVES = 3, 20
_EXPLAINED, _SMALLEST = 0.65, 0.008  # share of the variance; sigma of the log of the gain
_LARGEST_GAIN = 4.0


def cells(fixed: Floats, moving: Floats, matrix: Doubles) -> tuple[Floats, Floats]:
    """(rows, columns, C) brightness of two `exposure.thumbnail`s; NaN where the second ends."""
    _, height, width, channels = fixed.shape
    step = max(max(height, width) / _CELLS, 2)
    size = max(round(width / step), 2), max(round(height / step), 2)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    planes = (np.ascontiguousarray(moving[1, ..., c]) for c in range(channels))
    moved = [
        cv2.warpPerspective(p, matrix, (width, height), None, flags, 0, (np.nan,)) for p in planes
    ]
    first, second = (
        np.sqrt(np.atleast_3d(cv2.resize(light, size, interpolation=cv2.INTER_AREA)))
        for light in (fixed[1], np.dstack(moved))
    )
    return first, second


def log_ratio(first: Floats, second: Floats) -> tuple[Floats, bool]:
    """The smooth log of the gains from the `second` cells to the first; and whether it is clear."""
    usable = (np.minimum(first, second) > _DARKEST) & (np.maximum(first, second) < _BRIGHTEST)
    steps = np.log(np.where(usable, first, 1) / np.where(usable, second, 1)).reshape(
        -1, first.shape[2]
    )
    weights = (np.where(usable, first, 0).mean(axis=2) * usable.all(axis=2)).ravel().clip(0, 0.3)
    if (weights > 0).mean() < 0.3:
        return np.zeros_like(first), False
    grey = steps.mean(axis=1)
    spread = _spread(grey - np.median(grey[weights > 0]), weights)
    if spread < _SMALLEST / 4:
        return np.zeros_like(first), False
    fits = [_fitted(basis, steps, weights, spread) for basis in _bases(first.shape[:2])]
    left = [_spread(grey - fit.mean(axis=1), weights) for fit in fits]
    fit = fits[int(np.argmin(left))]
    clear = min(left) ** 2 < (1 - _EXPLAINED) * spread**2 and spread > _SMALLEST
    return fit.reshape(first.shape).astype(np.float32), bool(clear)


def gains(logs: Floats) -> Floats:
    """From (N, rows, columns, C) logs relative to any one frame, the gains to the usual light."""
    low, high = np.quantile(logs, (0.25, 0.75), axis=0) if len(logs) > 2 else logs
    usual = (low + high + 2 * np.median(logs, axis=0)) / 4
    return np.asarray(np.exp(logs - usual).clip(1 / _LARGEST_GAIN, _LARGEST_GAIN), np.float32)


def _spread(errors: Pixels, weights: Pixels) -> float:
    """Like their sigma, but deaf to a few large ones."""
    return 1.5 * float(np.median(np.abs(errors[weights > 0])))


def _fitted(basis: Floats, steps: Floats, weights: Floats, spread: float) -> Floats:
    trusted: Pixels = weights
    for _ in range(3):
        weighted = basis.T * trusted
        normal = weighted @ basis + 1e-5 * trusted.sum() * np.eye(basis.shape[1], dtype=np.float32)
        fit: Floats = basis @ np.linalg.solve(normal, weighted @ steps)
        errors = (steps - fit).mean(axis=1)
        spread = _spread(errors, weights) + 1e-4
        trusted = weights / (1 + (errors / (2 * spread)) ** 2)
    return fit


@cache
def _bases(grid: Shape) -> list[Floats]:
    """(cells, terms): polynomials; and waves down the picture or across it, on a slope."""
    y, x = (
        axis.ravel() for axis in np.meshgrid(*(np.linspace(0, 1, n) for n in grid), indexing="ij")
    )
    orders = [(i, j) for i in range(_SMOOTH_ORDER + 1) for j in range(_SMOOTH_ORDER + 1 - i)]
    bases = [[(2 * y - 1) ** i * (2 * x - 1) ** j for i, j in orders]]
    for along, other, count in ((y, x, grid[0]), (x, y, grid[1])):
        waves = range(min(_MOST_WAVES, count * 2 // 3))
        bases.append([other - 0.5, *(np.cos(np.pi * k * along) for k in waves)])
    return [np.array(terms, np.float32).T for terms in bases]
