"""Black borders, with which another program filled what an aligned frame lacks."""

import numpy as np

from allsharp.base.pixels import Floats
from allsharp.tiles import Region

_BLACK, _LIT = 0.012, 0.06  # of white
_WIDEST = 0.15  # of the side
_RINGING = 2  # pixels


def inside(grey: Floats) -> Region | None:
    """The rectangle within its borders, if it has any."""
    top, bottom, left, right = map(_width, (grey, grey[::-1], grey.T, grey.T[::-1]))
    if not (top or bottom or left or right):
        return None
    return Region(top, left, len(grey) - top - bottom, grey.shape[1] - left - right)


def _width(grey: Floats) -> int:
    """At the top: black that ends on a straight line, sharp whatever the focus, all along it."""
    if np.mean(grey[0] < _BLACK) < 0.2:
        return 0
    strip = grey[: int(_WIDEST * len(grey)) + _RINGING + 3]
    lengths = np.argmax(strip > _LIT, axis=0)
    columns = np.flatnonzero((lengths > 0) & (lengths < len(strip) - 3))
    ends = lengths[columns]
    abrupt = strip[np.maximum(ends - 1 - _RINGING, 0), columns] < _BLACK
    abrupt &= strip[ends + 1, columns] > 0.6 * strip[ends + 3, columns]
    if abrupt.sum() < max(0.5 * np.sum(grey[0] < _BLACK), 8):
        return 0
    columns, ends = columns[abrupt], ends[abrupt]
    for _ in range(2):
        line = np.polynomial.Polynomial.fit(columns, ends, 1)
        near = np.abs(line(columns) - ends) <= max(np.median(np.abs(line(columns) - ends)), 1)
        columns, ends = columns[near], ends[near]
    if np.abs(line(columns) - ends).max() > 1 or len(columns) < 0.75 * abrupt.sum():
        return 0
    return int(np.ceil(min(max(line(0), line(grey.shape[1] - 1)), len(strip)))) + 1
