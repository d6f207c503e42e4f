"""Local motion: noticing what one transform leaves over, and following it from frame to frame."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats
from allsharp.survey.align import field, geometry
from allsharp.survey.align.cells import CELL, Cells, Matches, match
from allsharp.survey.align.pair import Link, View
from allsharp.tiles import Region

_SURE = 60.0  # precision, in 1 / square pixels, from which a cell's shift is believed
_LEVELS, _ROUNDS = 3, 2
_NODE_SPACING = 8
_LONGEST_STEP = 3.0  # pixels of a level: the regression is linear, and knows nothing further
_STIFFNESS = 3.0
_IGNORED, _FOLLOWED = 0.15, 0.35  # pixels: smaller steps than the first are noise


def leftover(link: Link, shape: geometry.Shape, grid: geometry.Shape) -> Floats:
    """On a grid over the fixed view, two signs of what the link's transform misses, in pixels.

    The first is a cell's own shift, where that is sure. The second is its misfit, which also
    shows shifts too long to measure.
    """
    moved = np.zeros((*grid, 2), np.float32)
    if link.usable and (matches := link.matches):
        rest = matches.targets - geometry.apply(link.matrix("affine"), matches.points)
        # Along an edge nothing is known, so only the shift across it counts.
        squares = np.einsum("ki,kij,kj->k", rest, matches.precisions, rest)
        shifts = np.column_stack(
            (np.sqrt(squares / matches.say) * (matches.say > _SURE), matches.misfits)
        )
        places = matches.points * np.divide(grid, shape)[::-1]
        column, row = np.minimum(places.astype(int), np.subtract(grid, 1)[::-1]).T
        np.maximum.at(moved, (row, column), shifts)
    return moved


def follow(
    views: Iterable[View], matrices: Iterable[Doubles], shape: geometry.Shape
) -> Iterator[Floats]:
    """The field of each view in turn. The first is the reference; each neighbours the last.

    `matrices`, `shape` and the fields are in pixels of the views.
    """
    rows, columns = (max(side // _NODE_SPACING, 1) + 1 for side in shape)
    shifts, before = np.zeros((rows, columns, 2), np.float32), None
    for view, matrix in zip(views, matrices, strict=True):
        if before is not None:
            shifts = shifts + _step(before, view, matrix, shifts, shape)
        before = _placed(view, matrix, shifts, shape)
        yield shifts


def _placed(view: View, matrix: Doubles, shifts: Floats, shape: geometry.Shape) -> Floats:
    """The view on the reference's pixels, with NaN where it does not reach."""
    points = field.source_points(matrix, shifts, shape, Region(0, 0, *shape)).astype(np.float32)
    x, y = points[..., 0], points[..., 1]
    return np.asarray(cv2.remap(view.levels[0], x, y, cv2.INTER_LINEAR, borderValue=(np.nan,)))


def _step(
    fixed: Floats, view: View, matrix: Doubles, start: Floats, shape: geometry.Shape
) -> Floats:
    step = np.zeros_like(start)
    for depth in reversed(range(min(_LEVELS, len(view.levels)))):
        cells = _every_cell(_reduced(fixed, depth))
        for _ in range(_ROUNDS):
            moving = _reduced(_placed(view, matrix, start + step, shape), depth)
            blind = ~np.isfinite(moving)
            matches = match(_seen(cells, blind), np.where(blind, 0, moving), np.eye(3))
            if matches is not None:
                step += _smooth_shifts(matches, depth, field.nodes(start, shape))
    size = np.hypot(step[..., :1], step[..., 1:])
    kept: Floats = step * ((size - _IGNORED) / (_FOLLOWED - _IGNORED)).clip(0, 1)
    return kept


def _reduced(picture: Floats, depth: int) -> Floats:
    for _ in range(depth):
        picture = np.asarray(cv2.pyrDown(picture), np.float32)
    return picture


def _every_cell(picture: Floats) -> Cells:
    """Cells that overlap by a quarter, where the picture is known."""
    side, stride = CELL + 2, CELL * 3 // 4
    if min(picture.shape) < side:
        return Cells(np.empty((0, 2)), np.empty((0, side, side), np.float32))
    windows = np.lib.stride_tricks.sliding_window_view(picture, (side, side))[::stride, ::stride]
    known = np.isfinite(windows).all(axis=(2, 3))
    return Cells(np.argwhere(known)[:, ::-1].astype(np.float64) * stride, windows[known])


def _seen(cells: Cells, blind: np.typing.NDArray[np.bool_]) -> Cells:
    x, y = cells.corners.astype(int).T
    far = CELL + 1
    seen = ~(blind[y, x] | blind[y + far, x] | blind[y, x + far] | blind[y + far, x + far])
    return Cells(cells.corners[seen], cells.pixels[seen])


def _smooth_shifts(matches: Matches, depth: int, nodes: Doubles) -> Floats:
    """At each node, the shift that best suits the cells around it, each as far as it is sure."""
    steps = matches.targets - matches.points
    trusted = np.hypot(*steps.T) < _LONGEST_STEP
    precisions = matches.precisions * trusted[:, None, None]
    pulls = np.einsum("kij,kj->ki", precisions, steps)
    terms = np.column_stack((precisions.reshape(-1, 4)[:, [0, 1, 3]], pulls))
    down, across = (
        np.exp(-0.5 * ((axis[:, None] / 2**depth - at) / (CELL / 2)) ** 2)
        for axis, at in zip((nodes[:, 0, 1], nodes[0, :, 0]), matches.points.T[::-1], strict=True)
    )
    xx, xy, yy, x, y = ((down * term) @ across.T for term in terms.T)
    damping = _STIFFNESS + 0.02 * (xx + yy)
    xx, yy = xx + damping, yy + damping
    shifts = np.stack((yy * x - xy * y, xx * y - xy * x), axis=-1) / (xx * yy - xy * xy)[..., None]
    return np.asarray(shifts * 2**depth, np.float32)
