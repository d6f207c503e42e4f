"""Hot pixels: specks that keep their place and their sharpness while focus and subject move on."""

from collections.abc import Callable, Sequence
from functools import reduce

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Pixels
from allsharp.base.workers import Workers
from allsharp.survey.align.sensor import Points
from allsharp.survey.screen.signal import Signal

_STRIP, _REACH = 64, 4
_SQUARE = np.argwhere(np.ones((2 * _REACH + 1,) * 2)) - _REACH
_RING, _BODY, _CORE = (
    _SQUARE[np.isin(np.abs(_SQUARE).max(axis=1), distances)]
    for distances in (_REACH, range(_REACH - 1), (0, 1))
)
_OF_RANGE, _OF_NOISE = 0.035, 8.0
_TRAIL = 3.0  # pixels that the subject must move for a speck to be told from it
_STEADY, _PART_OF_IT = 0.3, 0.1  # of a speck's usual excess


def suspects(samples: Sequence[Pixels], signal: Signal, workers: Workers) -> Points:
    """Places that stand above their surroundings in all of some (H, W, colours) frames.

    A phone, which merges several exposures, spreads such a speck and moves it by a pixel or so.
    """
    (height, width, colours), least, r = samples[0].shape, _least(signal), _REACH
    square = np.ones((3, 3), np.uint8)
    samples = [np.ascontiguousarray(sample) for sample in samples]

    def in_strip(top: int) -> Points:
        strips = (sample[top : top + _STRIP + 2 * r] for sample in samples)
        low = reduce(cv2.min, (cv2.dilate(_for_opencv(strip), square) for strip in strips))
        above, below, left, right = low[: -2 * r], low[2 * r :], low[:, : -2 * r], low[:, 2 * r :]
        around = cv2.max(cv2.max(above, below)[:, r:-r], cv2.max(left, right)[r:-r])
        excess = cv2.subtract(low[r:-r, r:-r], around)
        if excess.max() <= least:
            return np.empty((0, 2), np.intp)
        hits = np.flatnonzero(excess > excess.dtype.type(least))
        rows, columns = np.divmod(np.unique(hits // colours), width - 2 * r)
        points = np.column_stack((rows + top + r, columns + r))
        for sample in samples:
            points = points[_excess(sample, points, _CORE).T.max(axis=0) > least]
        return points

    tops = range(0, height - 2 * r if width > 2 * r and colours <= 4 else 0, _STRIP)
    return np.vstack([np.empty((0, 2), np.intp), *workers.map(in_strip, tops)])


def confirm(
    points: Points,
    frames: Sequence[Callable[[], Pixels]],
    travel: Doubles,
    signal: Signal,
    workers: Workers,
) -> tuple[Points, int]:
    """The pixels to repair, and how many specks they form.

    `frames` reads some more frames, among them the first and last; `travel` is how far the
    subject moves past each point.
    """

    def look(read: Callable[[], Pixels]) -> tuple[Doubles, Doubles]:
        pixels = np.ascontiguousarray(read())
        ring = _around(pixels, points, _RING).astype(float)
        return _excess(pixels, points, _BODY), np.ptp(ring, axis=0).max(axis=1)

    bodies, textures = map(np.array, zip(*workers.map(look, frames), strict=True))
    excesses = bodies[..., np.abs(_BODY).max(axis=1) < 2].max(axis=2)
    lowest, usual = excesses.min(axis=0), np.median(excesses, axis=0)
    steady = (lowest > _least(signal) / 2) & (lowest > _STEADY * usual)
    # Among a subject's many glints, some meet by chance. A hot pixel also shows where all is calm.
    steady &= (excesses > textures).any(axis=0)
    proven = steady & (travel > _TRAIL)
    # Near the centre of a zoom nothing moves, but specks there are of a kind with the rest.
    hot = steady if proven.sum() > steady.sum() / 3 else proven
    # Demosaicing and compression spread a hot pixel over its neighbours.
    spread = bodies.max(axis=0)[hot] > _PART_OF_IT * usual[hot, None]
    pixels = np.unique((points[hot, None] + _BODY)[spread], axis=0)
    return pixels, _count_specks(pixels)


def _for_opencv(pixels: Pixels) -> Pixels:
    return pixels if pixels.dtype in (np.uint8, np.uint16, np.float64) else pixels.astype(float)


def _count_specks(pixels: Points) -> int:
    if not len(pixels):
        return 0
    # Closing up the empty rows and columns keeps the picture small.
    packed = []
    for values in pixels.T:
        distinct, inverse = np.unique(values, return_inverse=True)
        packed.append(np.cumsum(np.minimum(np.diff(distinct, prepend=0), 2))[inverse])
    marks = np.zeros(np.max(packed, axis=1) + 1, np.uint8)
    marks[packed[0], packed[1]] = 1
    return int(cv2.connectedComponents(marks)[0]) - 1


def _least(signal: Signal) -> float:
    return max(_OF_RANGE * signal.span, _OF_NOISE * signal.noise)


def _excess(pixels: Pixels, points: Points, offsets: Points) -> Doubles:
    """(K, offsets): by how much pixels near each point outshine a ring around it, in any colour."""
    inner, ring = _around(pixels, points, offsets), _around(pixels, points, _RING)
    excesses = inner - ring.max(axis=0).astype(float)
    excess: Doubles = reduce(np.maximum, np.moveaxis(excesses, 2, 0)).T
    return excess


def _around(pixels: Pixels, points: Points, offsets: Points) -> Pixels:
    """(offsets, K, colours). Taking by one index is several times quicker than by two."""
    strides = np.array([pixels.shape[1], 1])
    places = (offsets @ strides)[:, None] + points @ strides
    return np.asarray(np.take(pixels.reshape(-1, pixels.shape[2]), places, axis=0))
