"""How far each small cell of a picture moved, allowing for a change of blur and of brightness.

Each cell is one linear regression (Lucas and Kanade, 1981). The difference between the two
frames is explained by the gradient (a shift), the Laplacian (more or less defocus), the picture
itself (a gain), a constant, the squared gradient and the gradient's length. The last two matter:
light blurs linearly, so under a tone curve a bright area grows as it defocuses, and a blown one
eats into every outline. That would pass for motion, but it has no direction.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels
from allsharp.survey.align import geometry

CELL = 16  # as many as `lanes.LANES`

_SIDE = CELL + 2  # with a rim for the derivatives
_MOST_CELLS = 900
# Smoothing makes neighbouring residuals alike, so a cell has far fewer observations than pixels.
_OBSERVATIONS = 20
_IMBALANCE_COST = 0.01
_USUAL_MISFIT = 3.0  # times that of the quieter cells, which is mostly noise
_FAINT = 0.25  # a cell's sum of squares, of a difference that can just be seen
_MOSTLY = 0.45  # of the difference
_SYSTEMATIC_ERROR = 0.05  # pixels: no cell is believed beyond this


@dataclass(frozen=True)
class Cells:
    """The most detailed cells of a picture, spread over all of it."""

    corners: Doubles
    """(K, 2): x and y of each cell's first pixel, rim included."""
    pixels: Floats
    """(K, side, side)."""


@dataclass(frozen=True)
class Matches:
    points: Doubles
    """(K, 2) cell centres in the fixed picture."""
    targets: Doubles
    """(K, 2): where they are in the moving picture."""
    precisions: Doubles
    """(K, 2, 2) inverse covariances of the targets. Along an edge they are near zero."""
    score: float
    """How alike the cells were under the transform that was tried, from 0 to 1."""
    misfits: Doubles
    """(K,): what neither blur nor noise explains, as the shift in pixels that would cause it."""
    moved: Pixels
    """(K,): whether a shift, and not blur, explains much of the difference."""

    @property
    def say(self) -> Doubles:
        """(K,): how much each cell knows."""
        return self.precisions[:, 0, 0] + self.precisions[:, 1, 1] + 1e-12


def choose_cells(picture: Floats) -> Cells:
    rows, columns = ((side - 2) // CELL for side in picture.shape)
    if rows < 1 or columns < 1:
        return Cells(np.empty((0, 2)), np.empty((0, _SIDE, _SIDE), np.float32))
    top, left = (picture.shape[0] - rows * CELL) // 2, (picture.shape[1] - columns * CELL) // 2
    row, column = np.divmod(np.arange(rows * columns), columns)
    if rows * columns > _MOST_CELLS:
        inner = picture[top : top + rows * CELL : 2, left : left + columns * CELL : 2]
        bends = np.abs(cv2.Laplacian(inner, -1))
        detail = cv2.resize(bends, (columns, rows), interpolation=cv2.INTER_AREA).ravel()
        ranked = np.argsort(-detail, kind="stable")
        group = (row // 2 * columns + column // 2)[ranked]
        best = ranked[np.sort(np.unique(group, return_index=True)[1])[:_MOST_CELLS]]
        row, column = row[best], column[best]
    y, x = top - 1 + row * CELL, left - 1 + column * CELL
    windows = np.lib.stride_tricks.sliding_window_view(picture, (_SIDE, _SIDE))
    return Cells(np.column_stack((x, y)).astype(np.float64), windows[y, x])


def match(cells: Cells, moving: Floats, matrix: Doubles) -> Matches | None:
    """Measure what `matrix` leaves unexplained. None if too few cells fall inside `moving`."""
    centres = cells.corners + (_SIDE - 1) / 2
    predicted = geometry.apply(matrix, centres)
    across = geometry.apply(matrix, centres + np.array([1, 0])) - predicted
    down = geometry.apply(matrix, centres + np.array([0, 1])) - predicted
    reach = (np.abs(across) + np.abs(down)) * (_SIDE - 1) / 2
    limits = np.array(moving.shape[::-1]) - 1
    inside = ((predicted >= reach) & (predicted + reach <= limits)).all(axis=1)
    if inside.sum() < 2:
        return None
    local = np.stack((across, down, predicted), axis=1)[inside]
    sums = _products(cells.pixels[inside], _sample(moving, local))
    steps, precisions, likeness, contrast, misfits, moved = _regress(sums)
    if not contrast.any():
        return None
    targets = local[:, 2] + np.einsum("ki,kij->kj", steps, local[:, :2])
    score = float(np.average(likeness, weights=contrast))
    return Matches(centres[inside], targets, precisions, score, misfits, moved)


_OFFSETS = np.arange(_SIDE, dtype=np.float32) - (_SIDE - 1) / 2
_GRID = np.stack(np.broadcast_arrays(_OFFSETS, _OFFSETS[:, None], np.float32(1))).reshape(3, -1)


def _sample(moving: Floats, local: Doubles) -> Floats:
    x, y = (local[..., axis].astype(np.float32) @ _GRID for axis in (0, 1))
    # Cubic interpolation in OpenCV shifts ramps; the linear one only blurs, which is allowed for.
    return np.asarray(cv2.remap(moving, x, y, cv2.INTER_LINEAR))


def _products(fixed: Floats, moved: Floats) -> Doubles:
    """(K, 7, 7) centred sums of products of the two gradients, the difference and the rest."""
    from allsharp.survey.align import products

    sums = np.empty((len(fixed), products.TERMS, products.TERMS))
    products.sum_products(fixed, moved.reshape(fixed.shape), sums)
    return _without_last(sums)


def _without_last(sums: Doubles) -> Doubles:
    """The sums of products that remain once the last term has explained what it can."""
    last = sums[:, :-1, -1:]
    return sums[:, :-1, :-1] - last * last.transpose(0, 2, 1) / (sums[:, -1:, -1:] + 1e-12)


def _regress(sums: Doubles) -> tuple[Doubles, Doubles, Doubles, Doubles, Doubles, Pixels]:
    """Each cell's shift, its precision, likeness, contrast and misfit, and whether it moved."""
    common, steepness = sums[:, 6, 6].clip(0), (sums[:, 0, 0] + sums[:, 1, 1]).clip(0) / 16
    total = sums[:, 2, 2].clip(0)
    # 1 for equal contrast, and 0 where one frame is blank, which a gain would explain perfectly.
    balance = (1 - (sums[:, 2, 6] / (common + 1e-12)) ** 2).clip(1e-3)
    for _ in range(4):
        sums = _without_last(sums)
    # The gradients were taken over two pixels of the sum of two frames.
    xx, yy = sums[:, 0, 0].clip(0) / 16, sums[:, 1, 1].clip(0) / 16
    xy = (sums[:, 0, 1] / 16).clip(-np.sqrt(xx * yy), np.sqrt(xx * yy))  # rounding can exceed it
    pull, unexplained = sums[:, :2, 2] / 4, sums[:, 2, 2].clip(0)
    gradient = xx + yy
    damping = 1e-4 * gradient + 1e-12
    inverse = _inverse(xx + damping, xy, yy + damping)
    steps = np.einsum("kij,kj->ki", inverse, pull)
    residual = (unexplained - (steps * pull).sum(axis=1)).clip(0) + 1e-10
    spread = (
        inverse
        * (residual / _OBSERVATIONS + (1 - balance) * _IMBALANCE_COST * gradient)[:, None, None]
    )
    floor = _SYSTEMATIC_ERROR**2
    precisions = _inverse(spread[:, 0, 0] + floor, spread[:, 0, 1], spread[:, 1, 1] + floor)
    likeness = balance * gradient / (gradient + unexplained + 1e-12)
    noise = _USUAL_MISFIT * np.quantile(residual, 0.25) + 1e-6
    misfits = np.sqrt(
        (unexplained - _MOSTLY * total - noise).clip(0) / (steepness + noise + _FAINT)
    )
    misfits *= balance  # a pattern that comes into focus is no motion
    moved = unexplained - residual > np.maximum(_MOSTLY * total, _FAINT / 10)
    return steps, precisions, likeness, np.sqrt(np.minimum(gradient, common)), misfits, moved


def _inverse(xx: Doubles, xy: Doubles, yy: Doubles) -> Doubles:
    determinant = xx * yy - xy * xy
    return np.asarray(np.array([[yy, -xy], [-xy, xx]]) / determinant).transpose(2, 0, 1)
