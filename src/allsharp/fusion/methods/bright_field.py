"""Where objects that bend transmitted light are in focus, which is not where their contrast peaks.

Defocus only takes contrast from an object that gives or reflects light. One that delays light acts
as a lens, and gains contrast on either side of focus, with opposite signs. Two things follow:

- Its detail changes fastest at focus (the transport of intensity), and its coarse detail is weak
  just there. That is measured over a cell's width, so that no cell is made from both sides.
- If it is hardly stained, the running sum of its detail grows up to focus and shrinks after it.
  The peak of that sum is the more exact measure, where there is one.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.fusion.methods.peaks import Peaks

SUM_LEVEL, _CELL_LEVEL = 3, 4
_REVERSED, _THIN = (0.1, 0.9), (0.3, 0.45)  # the share of the sum's energy that is lost again
_WEAKENED = 0.45, 0.6  # the share of the coarse energy that is missing at focus
_LIT = 1 / 3  # of the brightest light, which cells focus to about twice the field's
_STAIN = 0.1  # of the way to the greatest contrast
_CELLS, _FIELD = 0.8, 2.0  # blurs, in samples of the cells' level


class BrightField:
    """It is shown one plane after another. `shapes` are those of the height's levels."""

    def __init__(self, shapes: Sequence[tuple[int, int]], floor: float, *, lit: bool) -> None:
        self._shapes, self._floor, self._lit = shapes, floor, lit
        self._sums = Peaks(*shapes[SUM_LEVEL], floor=floor)
        self._changes = Peaks(*shapes[_CELL_LEVEL], floor=floor)
        self._last, self._greatest, self._at_focus = np.zeros((3, *shapes[_CELL_LEVEL]), np.float32)

    def add(self, energies: Floats, position: int) -> None:
        """At level 1: those of the coarse detail, of the running sum, and of the last change."""
        coarse, summed, change = (cv2.pyrDown(cv2.pyrDown(energy)) for energy in energies)
        self._sums.add(summed, position)
        coarse = cv2.pyrDown(coarse) + np.float32(self._floor)
        if position:
            self._changes.add(cv2.pyrDown(change), position - 1)
            is_fastest = self._changes.position == position - 1
            np.copyto(self._at_focus, (self._last + coarse) / 2, where=is_fastest)
        self._last, self._greatest = coarse, np.maximum(self._greatest, coarse)

    def placed(self, depth: Floats, trust: Floats, peaks: Floats, count: int) -> Floats:
        """`depth` is at level 0, and `trust`, that there is any detail, at `SUM_LEVEL`.

        `peaks` are the places of the greatest contrast, at the last level.
        """
        if count < 3:
            return depth
        changes, sums = self._changes, self._sums
        rise = changes.best - changes.least
        missing = weighted_mean(1 - self._at_focus / self._greatest, rise / changes.best, _FIELD)
        focus = weighted_mean(changes.positions(count - 1), rise, _CELLS)
        # Stain moves the fastest change a little towards the side with less contrast.
        focus += _STAIN * (weighted_mean(peaks - np.float32(0.5), rise, _FIELD) - focus)
        thick = self._pulled(depth, focus, _ramp(missing, *_WEAKENED) * self._lit, _CELL_LEVEL)
        # Stain makes one peak the greater, and focus then lies between it and the reversal.
        lost = 1 - sums.last / sums.best
        share = np.sqrt(_ramp(lost, *_REVERSED)) * trust
        thin = self._pulled(depth, sums.positions(count), share, SUM_LEVEL)
        is_thin = _ramp(weighted_mean(cv2.pyrDown(lost * trust), rise, _FIELD), *_THIN)
        return thick + self._enlarged(is_thin, _CELL_LEVEL) * (thin - thick)

    def _pulled(self, depth: Floats, gaps: Floats, share: Pixels, level: int) -> Floats:
        """Towards `gaps`, of which 0 lies between the first two planes."""
        pull = self._enlarged(share * (gaps + np.float32(0.5)), level)
        return np.asarray(depth * (1 - self._enlarged(share, level)) + pull, np.float32)

    def _enlarged(self, values: Pixels, level: int) -> Floats:
        for shape in reversed(self._shapes[:level]):
            values = cv2.pyrUp(values, dstsize=shape[::-1])
        return np.asarray(values, np.float32)


def is_lit(planes: Floats) -> bool:
    """Whether light fills the field, as it does not around what glows."""
    usual, brightest = np.quantile(planes.sum(axis=0), (0.5, 0.999))
    return bool(usual > _LIT * brightest)


def weighted_mean(values: Pixels, weights: Pixels, sigma: float, doubt: float = 1e-9) -> Floats:
    """Of the values up to four samples away, and of 0 with the weight `doubt`."""
    total, weight = (cv2.GaussianBlur(each, (9, 9), sigma) for each in (values * weights, weights))
    return np.asarray(total / (weight + doubt), np.float32)


def _ramp(values: Pixels, start: float, full: float) -> Floats:
    return np.asarray(((values - start) / (full - start)).clip(0, 1), np.float32)
