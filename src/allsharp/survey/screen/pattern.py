"""The camera's own pattern: edges that are the same in every frame, whatever the focus."""

from collections.abc import Sequence

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.base.workers import Workers

_STEADY = 0.85
_LEAST_SHARE = 0.05  # of the detail
_MOST_SHARE = 0.1  # of the picture
_SAME_VALUE, _CRISP = 0.025, 0.3  # of white
_MARGIN = 7
_DARK = 0.1


def fixed_pattern(greys: Sequence[Floats], workers: Workers) -> Pixels | None:
    """A mask of dust, a field stop and the like, from frames spread over the stack.

    None if there is too little of it to sway the alignment. In a stack that does not move, deep
    focus looks the same, so the mask is only a suspicion. The frames have a mean of 1.
    """
    total, squares = np.zeros((2, *greys[0].shape), np.float32)
    energies = []
    for bends in workers.map(lambda g: cv2.Laplacian(cv2.GaussianBlur(g, (5, 5), 1), -1), greys):
        cv2.accumulate(bends, total)
        cv2.accumulateSquare(bends, squares)
        energies.append(cv2.norm(bends, cv2.NORM_L2SQR))
    common = cv2.blur(total * total, (3, 3)) / len(greys) ** 2
    overall = cv2.blur(squares, (3, 3)) / len(greys)
    floor = 4 * np.quantile(overall[::4, ::4], 0.25) + 1e-3 * overall.mean()
    steady = common > _STEADY * overall + floor
    if common[steady].sum() <= _LEAST_SHARE * min(energies):
        return None
    dark = np.maximum.reduce(greys) < _DARK
    reach = np.ones((_MARGIN, _MARGIN), np.uint8)
    inner = steady & (cv2.dilate(dark.astype(np.uint8), reach) == 0)  # less a field stop's rim
    areas = cv2.connectedComponentsWithStats(cv2.dilate(inner.astype(np.uint8), reach))[2][1:, -1]
    if areas.max(initial=0) > _MOST_SHARE * dark.size:
        return None  # dust is scattered; this is still land under drifting clouds, say
    return cv2.dilate((steady | dark).astype(np.uint8), reach)


def overlay(greys: Sequence[Floats]) -> Pixels:
    """A mask of what was drawn on all frames alike, such as a scale bar. White is 1.

    Its outlines are as crisp, and its values the same, whatever the focus and the subject do.
    """
    least, most = np.minimum.reduce(greys), np.maximum.reduce(greys)
    square = np.ones((3, 3), np.uint8)
    # By how much a pixel is brighter than a neighbour in every frame, or darker.
    contrast = np.maximum(least - cv2.erode(most, square), cv2.dilate(least, square) - most)
    drawn = (most - least < _SAME_VALUE) & (contrast > _CRISP)
    drawn &= cv2.blur(np.asarray(drawn, np.float32), (9, 9)) > 0.06  # no lone speck
    closed = cv2.morphologyEx(
        np.asarray(drawn, np.uint8), cv2.MORPH_CLOSE, np.ones((_MARGIN, _MARGIN), np.uint8)
    )
    mask = cv2.dilate(closed, square, iterations=2) > 0
    return np.asarray(mask & (mask.mean() < _MOST_SHARE))
