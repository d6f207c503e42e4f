"""The motion between two frames that are neighbours in focus, from coarse to fine."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels
from allsharp.survey.align import geometry, models
from allsharp.survey.align.cells import Cells, Matches, choose_cells, match

GOOD, USABLE = 0.7, 0.55
"""Below the first score other starts are tried; below the second the transform is not used."""

_COARSEST_SIDE, _NARROWEST_SIDE = 160, 72
_SMOOTHING = 1.3
_DROWNED, _CLEAR = 0.45, 0.97
_MOST_STEPS = 8
_MOST_MASKED, _FEWEST_CELLS = 0.05, 12
_SETTLED, _SETTLED_FINEST = 0.2, 0.075  # pixels of the level; what remains is far smaller


@dataclass(frozen=True)
class View:
    """A grey frame at survey size, made ready for matching. Level 0 is the finest."""

    levels: list[Floats]
    cells: list[Cells]

    @classmethod
    def of(cls, grey: Floats, ignored: Pixels | None = None) -> Self:
        """`ignored` marks pixels that show the camera's own pattern instead of the subject."""
        if ignored is not None:
            grey = painted_over(grey, ignored)
        # Equal means make a misfired flash look like any other frame.
        level = np.asarray(grey / max(cv2.norm(grey, cv2.NORM_L1) / grey.size, 1e-6), np.float32)
        levels = [level]
        while max(level.shape) > _COARSEST_SIDE and min(level.shape) >= _NARROWEST_SIDE:
            levels.append(level := np.asarray(cv2.pyrDown(level), np.float32))
        smooth = [
            np.asarray(cv2.GaussianBlur(level, (7, 7), _SMOOTHING), np.float32) for level in levels
        ]
        cells = [choose_cells(level) for level in smooth]
        if ignored is not None:
            cells = [_clear_of(ignored, some, 2**depth) for depth, some in enumerate(cells)]
        return cls(smooth, cells)


def painted_over(picture: Floats, mask: Pixels) -> Floats:
    """The picture with its masked pixels filled in smoothly from the rest."""
    known = (mask == 0).astype(np.float32)
    return np.where(mask, _spread(picture * known, known), picture)


def _spread(sums: Floats, weights: Floats) -> Floats:
    if max(sums.shape) <= 2:
        return np.full_like(sums, sums.sum() / (weights.sum() + 1e-12))
    coarse = _spread(*(np.asarray(cv2.pyrDown(plane), np.float32) for plane in (sums, weights)))
    around = cv2.pyrUp(coarse, dstsize=sums.shape[::-1])
    return np.asarray((sums + 0.05 * around) / (weights + 0.05), np.float32)


def _clear_of(mask: Pixels, cells: Cells, scale: int) -> Cells:
    """The cells that hold next to nothing of the mask, unless too few would remain."""
    side = cells.pixels.shape[1] * scale
    corners = cells.corners.astype(int) * scale
    shares = np.array([(mask[y : y + side, x : x + side] > 0).mean() for x, y in corners])
    clear = shares < _MOST_MASKED
    return (
        Cells(cells.corners[clear], cells.pixels[clear]) if clear.sum() >= _FEWEST_CELLS else cells
    )


@dataclass(frozen=True)
class Link:
    """The motion from a fixed view to a moving one."""

    fit: models.Fit | None
    score: float
    matches: dict[int, Matches] = field(default_factory=dict)
    """What the cells said, on each level that was reached."""

    @property
    def usable(self) -> bool:
        return self.score >= USABLE

    def matrix(self, model: str) -> Doubles:
        return self.fit.matrix(model) if self.fit and self.usable else np.eye(3)


def link(fixed: View, moving: View) -> Link:
    best = Link(None, 0.0)
    for start in _starts(fixed, moving):
        best = max(best, _refine(fixed, moving, start), key=lambda found: found.score)
        if best.score >= GOOD:
            break
    return best


def _starts(fixed: View, moving: View) -> Iterator[Doubles]:
    """First guesses, the cheapest first."""
    depth = min(len(fixed.levels), len(moving.levels)) - 1
    if not len(fixed.cells[depth].corners) or not len(moving.cells[depth].corners):
        return
    x, y = _phase_shift(fixed.levels[depth], moving.levels[depth])
    if np.hypot(x, y) > 1:
        yield geometry.shift(x * 2**depth, y * 2**depth)
    yield np.eye(3)
    if (matrix := _from_features(fixed.levels[0], moving.levels[0])) is not None:
        yield matrix


def _refine(fixed: View, moving: View, start: Doubles) -> Link:
    """The score is that of the level where the frames are most alike."""
    best = Link(None, 0.0)
    for depth in reversed(range(min(len(fixed.levels), len(moving.levels)))):
        if depth == 2 and best.score > _CLEAR:
            continue  # the level above was so sure that the one below can take over
        found = _settle(fixed, moving, depth, start)
        # Where noise or the change of focus drowns the finer detail, the coarser answer is better.
        if found.fit is None or (best.fit and found.score < _DROWNED):
            break
        best = Link(found.fit, max(found.score, best.score), best.matches | found.matches)
        start = found.fit.matrix(_model(depth))
    return best


def _model(depth: int) -> str:
    return "homography" if depth < 2 else "similarity"


def _settle(fixed: View, moving: View, depth: int, start: Doubles) -> Link:
    """Iterate on one level. Transforms come and go in pixels of the finest."""
    to_level = np.diag([0.5**depth, 0.5**depth, 1])
    current = to_level @ start @ np.linalg.inv(to_level)
    shape = fixed.levels[depth].shape[0], fixed.levels[depth].shape[1]
    for _ in range(_MOST_STEPS):
        plausible = geometry.is_plausible(current, shape)
        matches = match(fixed.cells[depth], moving.levels[depth], current) if plausible else None
        if matches is None:
            return Link(None, 0.0)
        fit = models.fit(matches, shape, current, model=_model(depth))
        before, current = geometry.apply(current, matches.points), fit.matrix(_model(depth))
        moves = np.hypot(*(geometry.apply(current, matches.points) - before).T)
        last = matches
        if np.average(moves, weights=matches.say) < (_SETTLED if depth else _SETTLED_FINEST):
            break
    if not geometry.is_plausible(current, shape):
        return Link(None, 0.0)
    return Link(replace(fit, to_unit=fit.to_unit @ to_level), last.score, {depth: last})


def _phase_shift(fixed: Floats, moving: Floats) -> tuple[float, float]:
    height, width = np.minimum(fixed.shape, moving.shape).tolist()
    first, second = (picture[:height, :width] - picture.mean() for picture in (fixed, moving))
    window = cv2.createHanningWindow((width, height), cv2.CV_32F)
    (x, y), _ = cv2.phaseCorrelate(first, second, window)
    return x, y


def _from_features(fixed: Floats, moving: Floats) -> Doubles | None:
    """A start for large turns and zooms, which correlation cannot find."""
    detector = cv2.ORB.create(1000, fastThreshold=5)
    (points, looks), (targets, other_looks) = (
        detector.detectAndCompute(
            cv2.normalize(p, p.copy(), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U), None
        )
        for p in (fixed, moving)
    )
    if min(len(points), len(targets)) < 8:
        return None
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(looks, other_looks)
    if len(pairs) < 8:
        return None
    matrix, inliers = cv2.estimateAffinePartial2D(
        np.array([points[pair.queryIdx].pt for pair in pairs]),
        np.array([targets[pair.trainIdx].pt for pair in pairs]),
    )
    return None if matrix is None or inliers.sum() < 8 else np.vstack((matrix, (0, 0, 1)))
