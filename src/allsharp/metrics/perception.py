"""Metrics that weigh errors by the eye's sensitivity to contrast."""

from functools import partial

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels
from allsharp.metrics.case import Case, stretch_table
from allsharp.metrics.filters import SOBEL, bell, edge_strength, surroundings, valid
from allsharp.metrics.fourier import filter_round, radial_gain
from allsharp.tiles import Region

# Cut off at 31 px and, as in the reference, not renormalised.
_CENTRE, _SURROUND = (bell(31, sigma) / (np.sqrt(2 * np.pi) * sigma) for sigma in (2, 4))
_BLOCK = 16
_MOST_MAPS_KEPT = 3


def chen_blum(case: Case) -> dict[str, float]:
    """q_cb: how well local contrast is kept, weighted by how visible it is."""
    fused = _masked_contrast(case, case.fused)
    kept, weight = np.zeros((2, *fused.shape))

    def add(contrast: Floats, tile: Region) -> None:
        x, f = contrast[tile.slices].astype(np.float64), fused[tile.slices]
        kept[tile.slices] += x * x * np.minimum(x, f) / np.maximum(x, f)
        weight[tile.slices] += x * x

    for position, source in enumerate(case.sources):
        compute = partial(_masked_contrast, case, source)
        keep = position < _MOST_MAPS_KEPT  # a deep stack's maps would not fit in memory
        case.each_tile(
            partial(add, case.once(("contrast", position), compute) if keep else compute())
        )
    total = case.total(lambda tile: (kept[tile.slices] / weight[tile.slices]).sum())
    return {"q_cb": float(total) / fused.size}


def _masked_contrast(case: Case, grey: Pixels) -> Floats:
    def sensitivity(radius: Doubles) -> Doubles:
        r = radius / 15
        return np.exp(-((r / 15.3870) ** 2)) - 0.7622 * np.exp(-((r / 1.3456) ** 2))

    gain = case.once("q_cb gain", lambda: radial_gain(case.whole.shape, sensitivity, case.workers))
    seen = filter_round(_stretched(grey), gain, case.workers)
    masked = np.empty(grey.shape, np.float32)

    def fill(tile: Region) -> None:
        around = surroundings(seen, tile, len(_CENTRE) // 2)
        contrast = np.abs(valid(around, _CENTRE) / valid(around, _SURROUND) - 1)
        squared = contrast * contrast
        masked[tile.slices] = contrast * squared / (squared + 1e-4)

    case.each_tile(fill)
    return masked


def chen_varshney(case: Case) -> dict[str, float]:
    """q_cv: the visible error in each block, weighted by the source's edges there."""

    def sensitivity(radius: Doubles) -> Doubles:
        r = 0.144 * radius / 4
        return 2.6 * (0.0192 + r) * np.exp(-(r**1.1))

    def sums(source: Pixels, error: Doubles, tile: Region) -> tuple[float, float]:
        strength = edge_strength(source, tile, SOBEL)
        weights = _block_sums(np.square(np.square(strength)) * strength)
        errors = _block_sums(np.square(error[tile.slices])) / _BLOCK**2
        return (weights * errors).sum(), weights.sum()

    fused = _stretched(case.fused)
    gain = case.once("q_cv gain", lambda: radial_gain(case.whole.shape, sensitivity, case.workers))
    totals = np.zeros(2)
    for source in map(_stretched, case.sources):
        error = filter_round(np.subtract(source, fused, dtype=np.int16), gain, case.workers)
        totals += case.total(partial(sums, source, error))
    return {"q_cv": totals[0] / totals[1]}


def _stretched(grey: Pixels) -> Pixels:
    return cv2.LUT(grey, stretch_table(grey))


def _block_sums(tile: Doubles) -> Doubles:
    """Tiles start on multiples of the block, so only the picture's own edge cuts one."""
    rows, columns = (np.arange(0, side, _BLOCK) for side in tile.shape)
    return np.add.reduceat(np.add.reduceat(tile, columns, axis=1), rows, axis=0)
