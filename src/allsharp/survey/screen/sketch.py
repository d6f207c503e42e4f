"""The little that is kept of each frame: its brightness, its looks, and where it has detail."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels
from allsharp.survey.align import geometry

BANDS = 4
_MOST_CELLS, _SMALLEST_CELL = 48, 16  # across the longer side; in pixels
_LOOKS_SIDE = 48


@dataclass(frozen=True)
class Sketch:
    mean: float
    peak: float
    """The brightest part, which a single pixel is not."""
    looks: Pixels
    """A tiny picture of mid-sized shapes, with a mean of 0, which blur changes little."""
    detail: Pixels
    """(rows, columns, BANDS): the amplitude of each octave, finest first, over the mean."""

    @classmethod
    def of(cls, grey: Floats, grid: geometry.Shape) -> Self:
        mean = max(cv2.norm(grey, cv2.NORM_L1) / grey.size, 1e-9)
        amplitudes, tiny = octaves(grey, grid, BANDS)
        tiny = np.asarray(cv2.resize(tiny, (_LOOKS_SIDE,) * 2, interpolation=cv2.INTER_AREA))
        looks = cv2.GaussianBlur(tiny, (0, 0), 1) - cv2.GaussianBlur(tiny, (0, 0), 6)
        detail = amplitudes / mean
        looks = (looks - looks.mean()) / mean
        return cls(
            mean, float(np.abs(tiny).max()), *(a.astype(np.float16) for a in (looks, detail))
        )


def octaves(grey: Floats, grid: geometry.Shape, count: int) -> tuple[Pixels, Floats]:
    """The amplitude of each octave in each cell, and the last level that suffices for the looks."""
    bands, level, tiny = [], grey, grey
    for _ in range(count):
        coarse = np.asarray(cv2.pyrDown(level), np.float32)
        band = cv2.subtract(level, cv2.pyrUp(coarse, dstsize=level.shape[::-1]))
        bands.append(_cell_means(cv2.multiply(band, band), grid))
        level, tiny = coarse, coarse if max(coarse.shape) >= 2 * _LOOKS_SIDE else tiny
    return np.sqrt(np.dstack(bands)), tiny


def _cell_means(values: Pixels, grid: geometry.Shape) -> Pixels:
    if values.shape[1] > 8 * grid[1]:  # halving first is far quicker than an uneven mean
        values = cv2.pyrDown(values)
    return cv2.resize(values, grid[::-1], interpolation=cv2.INTER_AREA)


def grid_for(shape: geometry.Shape) -> geometry.Shape:
    cell = max(max(shape) / _MOST_CELLS, _SMALLEST_CELL)
    return max(round(shape[0] / cell), 1), max(round(shape[1] / cell), 1)


def on_reference(
    cells: Pixels, matrix: Doubles, shape: geometry.Shape, reference: geometry.Shape, flags: int
) -> Floats:
    """A grid of cells over a frame of `shape`, moved to lie over the reference frame."""

    def to_pixels(size: geometry.Shape) -> Doubles:
        y, x = np.divide(size, cells.shape[:2])
        return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])

    between = np.linalg.solve(to_pixels(shape), matrix @ to_pixels(reference))
    size, flags = cells.shape[1::-1], flags | cv2.WARP_INVERSE_MAP
    moved = cv2.warpPerspective(
        cells.astype(np.float32), between, size, None, flags, cv2.BORDER_REPLICATE
    )
    return np.asarray(moved, np.float32)


def likeness(first: Sketch, others: Sequence[Sketch]) -> float:
    """The best correlation of its looks with those of any of the others."""
    own, *rest = (sketch.looks.ravel().astype(np.float32) for sketch in (first, *others))
    norms = np.linalg.norm(rest, axis=1) * np.linalg.norm(own)
    return float((np.dot(rest, own) / (norms + 1e-12)).max())
