"""Making a depth map usable: filling it in where there was no detail, and enlarging it."""

import cv2
import numpy as np

from allsharp.base.pixels import Floats

_FILL_LEVELS = 5
REACH = 6 * 2**_FILL_LEVELS
"""How far, in pixels of the map, one value can affect another."""

# Peaks in plain noise reach a confidence of about 0.3.
_DOUBTFUL, _SURE = 0.15, 0.6


def regularise(depth: Floats, confidence: Floats) -> Floats:
    """Keep sure depths and their edges, drop stray ones, and fill the rest in smoothly."""
    trust = ((confidence - _DOUBTFUL) / (_SURE - _DOUBTFUL)).clip(0, 1) ** 2 + np.float32(1e-4)
    return _fill(
        np.asarray(cv2.medianBlur(depth, 5)), np.asarray(cv2.medianBlur(trust, 3)), _FILL_LEVELS
    )


def enlarge(values: Floats, step: int, shape: tuple[int, int]) -> Floats:
    """A full-size map from one that was sampled at every `step`-th pixel."""
    if step == 1:
        return values
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    matrix = np.eye(2, 3) / step
    return np.asarray(
        cv2.warpAffine(values, matrix, shape[::-1], None, flags, cv2.BORDER_REPLICATE)
    )


def _fill(depth: Floats, trust: Floats, levels: int) -> Floats:
    if not levels:
        return depth
    coarse_trust = np.asarray(cv2.pyrDown(trust), np.float32)
    coarse_depth = np.asarray(cv2.pyrDown(depth * trust) / coarse_trust, np.float32)
    coarse = _fill(coarse_depth, 2 * coarse_trust, levels - 1)
    around = cv2.pyrUp(coarse, dstsize=depth.shape[::-1])
    filled: Floats = around + np.minimum(trust, 1) * (depth - around)
    return filled
