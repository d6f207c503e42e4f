"""Hot pixels: specks that keep their place and their sharpness while focus and subject move on."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels
from allsharp.survey.align.sensor import Points
from allsharp.survey.screen.signal import Signal

MOST = 5000
_STRIP = 32
_SQUARE = np.argwhere(np.ones((5, 5))) - 2
_RING = _SQUARE[np.abs(_SQUARE).max(axis=1) == 2]
_CORE = _SQUARE[np.abs(_SQUARE).max(axis=1) < 2]
_OF_RANGE, _OF_NOISE = 0.06, 8.0
_TRAIL = 1.5  # pixels that the subject must move for a speck to be told from it
_STEADY = 0.5


def suspects(samples: Sequence[Pixels], signal: Signal) -> Points:
    """Pixels that stand above their surroundings in all of some (H, W, colours) frames."""
    height, width, colours = samples[0].shape
    least, found = _least(signal), [np.empty((0, 2), np.intp)]
    for top in range(0, height - 4 if width > 4 else 0, _STRIP):
        low = samples[0][top : top + _STRIP + 4]
        for sample in samples[1:]:
            low = np.minimum(low, sample[top : top + _STRIP + 4])
        around = np.maximum(low[:-4, 2:-2], low[4:, 2:-2])
        np.maximum(around, np.maximum(low[2:-2, :-4], low[2:-2, 4:]), out=around)
        excess = np.maximum(low[2:-2, 2:-2], around) - around
        if excess.max() > least:
            pixels = np.unique(np.flatnonzero(excess > excess.dtype.type(least)) // colours)
            found.append(np.column_stack(np.divmod(pixels, width - 4)) + np.array([top + 2, 2]))
    points = np.vstack(found)
    if len(points) > 20 * MOST:  # that is a texture
        return points[:0]
    for sample in samples:
        points = points[_excess(sample, points).max(axis=1) > least]
    return points if len(points) <= MOST else points[:0]


def confirm(
    points: Points, frames: Sequence[Callable[[], Pixels]], travel: Doubles, signal: Signal
) -> tuple[Points, int]:
    """The pixels to repair, and how many specks they form.

    `frames` reads some more frames, among them the first and last; `travel` is how far the
    subject moves past each point.
    """
    excesses, cores = [], []
    for read in frames:
        pixels = read()
        excesses.append(_excess(pixels, points).max(axis=1))
        core = (points[:, None] + _CORE).transpose(2, 0, 1)
        cores.append((pixels[core[0], core[1]] - _ring(pixels, points)[:, None]).max(axis=2))
    lowest = np.min(excesses, axis=0)
    steady = (lowest > _least(signal) / 2) & (lowest > _STEADY * np.median(excesses, axis=0))
    proven = steady & (travel > _TRAIL)
    # Near the centre of a zoom nothing moves, but specks there are of a kind with the rest.
    hot = steady if proven.sum() > steady.sum() / 3 else proven
    # Demosaicing and compression spread a hot pixel over its neighbours.
    spread = np.min(cores, axis=0)[hot] > 0.1 * lowest[hot, None]
    pixels = np.unique((points[hot, None] + _CORE)[spread], axis=0)
    return pixels, _count_specks(pixels)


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
    return max(_OF_RANGE * (signal.white - signal.black), _OF_NOISE * signal.noise)


def _ring(pixels: Pixels, points: Points) -> Floats:
    rows, columns = (points[:, None] + _RING).transpose(2, 0, 1)
    brightest: Floats = pixels[rows, columns].max(axis=1).astype(np.float32)
    return brightest


def _excess(pixels: Pixels, points: Points) -> Floats:
    excess: Floats = pixels[points[:, 0], points[:, 1]] - _ring(pixels, points)
    return excess
