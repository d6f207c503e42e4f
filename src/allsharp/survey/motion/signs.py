"""Signs that two neighbouring frames differ by more than their transform and a change of focus."""

import cv2
import numpy as np

from allsharp.base.pixels import Floats
from allsharp.survey.align import geometry
from allsharp.survey.align.cells import Matches
from allsharp.survey.align.pair import Link

SHIFTED, CHANGED = range(2)

_SURE = 60.0  # precision, in 1 / square pixels, from which a cell's shift is believed
_COMPANY = 4  # cells that must move alike; a corner that blur rounds off moves alone
_LEAST_SHIFT = 0.6  # pixels of the level
# In pixels of the view. What defocus leaves unexplained shrinks as the cells grow, so only large
# cells are asked. They also see what moved too far for a shift to be measured.
_LEAST_MISFIT, _FIRST_LARGE_LEVEL = 3.5, 2
_LEAST_CHANGE = 0.1  # of white, in the mean of cells so large that blur moves little light out
_WITH_MISFIT = 0.35  # of that


def signs(link: Link, changes: Floats, shape: geometry.Shape, grid: geometry.Shape) -> Floats:
    """On a grid over the fixed view: `SHIFTED` and `CHANGED`, each from 1 up where it is clear.

    `changes` is a coarse picture of how the light differs between the frames.
    """
    found = np.zeros((*grid, 2), np.float32)
    light = cv2.resize(np.abs(changes), grid[::-1]) / _LEAST_CHANGE
    for depth, matches in link.matches.items():
        level = shape[0] >> depth, shape[1] >> depth
        cells = max(grid[0] >> depth, 1), max(grid[1] >> depth, 1)
        places = matches.points * np.divide(cells, level)[::-1]
        column, row = np.minimum(places.astype(int), np.subtract(cells, 1)[::-1]).T
        sums, misfits = np.zeros((*cells, 3), np.float32), np.zeros(cells, np.float32)
        to_level = np.diag([0.5**depth, 0.5**depth, 1])
        matrix = to_level @ link.matrix("affine") @ np.linalg.inv(to_level)
        np.add.at(sums, (row, column), _sure_shifts(matches, matrix))
        x, y, count = cv2.split(cv2.boxFilter(sums, -1, (3, 3), normalize=False))
        shifted = np.hypot(x, y) / np.maximum(count, _COMPANY) / _LEAST_SHIFT
        if depth >= _FIRST_LARGE_LEVEL:
            np.maximum.at(misfits, (row, column), matches.misfits * 2**depth / _LEAST_MISFIT)
            misfits = np.minimum(misfits, 2 * cv2.blur(misfits, (2, 2)))
        both = cv2.resize(
            np.dstack((shifted, misfits)), grid[::-1], interpolation=cv2.INTER_NEAREST
        )
        np.maximum(found, both, out=found)
    # Defocus can turn a regular pattern inside out, but only motion also carries light away.
    found[..., CHANGED] = np.maximum(light, np.minimum(found[..., CHANGED], light / _WITH_MISFIT))
    return found


def _sure_shifts(matches: Matches, matrix: np.ndarray) -> Floats:
    """(K, 3): each cell's own shift and 1, or zeros. Along an edge nothing is known."""
    rest = matches.targets - geometry.apply(matrix, matches.points)
    known = np.einsum("kij,kj->ki", matches.precisions, rest) / matches.say[:, None]
    sure = (matches.say > _SURE) & matches.moved
    shifts: Floats = np.column_stack((known, np.ones(len(known)))) * sure[:, None]
    return shifts
