"""3 x 3 transforms of pixel centres (x, y, 1), and the area that they leave covered."""

import numpy as np

from allsharp.base.pixels import Doubles
from allsharp.tiles import Region

Shape = tuple[int, int]

_MAX_STRETCH, _MAX_TURN = 2.0, np.radians(35)


def shift(x: float, y: float) -> Doubles:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def enlargement(scale: float) -> Doubles:
    """From a picture whose pixels are means of `scale` x `scale` blocks to the full picture."""
    offset = (scale - 1) / 2
    return np.array([[scale, 0, offset], [0, scale, offset], [0, 0, 1]], np.float64)


def rescaled(matrix: Doubles, scale: float) -> Doubles:
    """The same motion between pictures that are `scale` times as large."""
    return enlargement(scale) @ matrix @ enlargement(1 / scale)


def apply(matrix: Doubles, points: Doubles) -> Doubles:
    """Move (N, 2) points, given as (x, y)."""
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    return moved[:, :2] / moved[:, 2:]


def corners(shape: Shape) -> Doubles:
    bottom, right = shape[0] - 1, shape[1] - 1
    return np.array([[0, 0], [right, 0], [0, bottom], [right, bottom]], np.float64)


def distance(first: Doubles, second: Doubles, shape: Shape) -> float:
    """How far apart two transforms put a corner of the picture, at most, in pixels."""
    points = corners(shape)
    return float(np.hypot(*(apply(first, points) - apply(second, points)).T).max())


def is_plausible(matrix: Doubles, shape: Shape) -> bool:
    """Whether frames of one stack could differ so. The warp relies on these bounds."""
    points = corners(shape)
    if not np.isfinite(matrix).all() or (points @ matrix[2, :2] + matrix[2, 2]).min() < 0.3:
        return False
    moved = apply(matrix, points)
    across = (apply(matrix, points + np.array([1, 0])) - moved) @ np.array([1, 1j])
    down = (apply(matrix, points + np.array([0, 1])) - moved) @ np.array([-1j, 1])
    steps = np.concatenate((across, down))
    return bool(
        np.abs(steps).min() > 1 / _MAX_STRETCH
        and np.abs(steps).max() < _MAX_STRETCH
        and np.abs(np.angle(steps)).max() < _MAX_TURN
        and np.abs(moved - points).max() < 2 * max(shape)
    )


def edges(matrix: Doubles, source: Shape) -> Doubles:
    """Four rows (a, b, c): the source covers output pixels where every a x + b y + c >= 0."""
    u, v, w = matrix
    return np.array([u + w / 2, (source[1] - 0.5) * w - u, v + w / 2, (source[0] - 0.5) * w - v])


def covered(bounds: Doubles, shape: Shape) -> Region | None:
    """A large rectangle of a picture that lies inside all the `edges` in `bounds`, if any does."""
    # Each side moves in until the edges that face it clear both its ends. The ends then move
    # too, so a few rounds, in which a side may also move back out, settle it.
    full = np.array([[0.0, shape[1] - 1], [0.0, shape[0] - 1]])
    box = full.copy()
    for round_ in range(8):
        for axis in (0, 1):
            facing = bounds[np.abs(bounds[:, axis]) >= np.abs(bounds[:, 1 - axis])]
            crossings = (
                -(facing[:, [1 - axis]] * box[1 - axis] + facing[:, [2]]) / facing[:, [axis]]
            )
            limits = box[axis] if round_ >= 6 else full[axis]  # end by only moving in
            box[axis] = (
                np.ceil(crossings[facing[:, axis] > 0].max(initial=limits[0])),
                np.floor(crossings[facing[:, axis] < 0].min(initial=limits[1])),
            )
    (left, right), (top, bottom) = box.astype(int).tolist()
    if right < left or bottom < top:
        return None
    return Region(top, left, bottom - top + 1, right - left + 1)
