"""Metrics built on the structural similarity of small windows."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Pixels
from allsharp.metrics.case import Case
from allsharp.metrics.filters import PREWITT, Windows, edge_strength, gauss, windows
from allsharp.tiles import Region

# Eighths are exact in binary, so a flat window of whole greys has a variance of exactly 0.
_BOX = np.full(8, 1 / 8)
_YANG_WINDOW = gauss(7, 1.5)
_VANISHING = 2e-16
_PIELLA_CONSTANT = 255e-6**2


def yang(case: Case) -> dict[str, float]:
    """q_y: a blend where the two sources agree, the better match where they do not."""
    size = len(_YANG_WINDOW)

    def local_sum(tile: Region) -> float:
        pictures = []
        for grey in (*case.sources, case.fused):
            # Flat windows would otherwise divide rounding noise by rounding noise.
            spread = cv2.morphologyEx(grey[tile.slices], cv2.MORPH_GRADIENT, np.ones((size, size)))
            varies = spread[size // 2 : -(size // 2), size // 2 : -(size // 2)] > 0
            local = windows(_greys(grey, tile), _YANG_WINDOW)
            pictures.append((local._replace(variance=local.variance * varies), varies))
        a_b, a_f, b_f = (
            x.similarity(y, x.covariance(y) * (x_varies & y_varies), _VANISHING, _VANISHING)
            for (x, x_varies), (y, y_varies) in combinations(pictures, 2)
        )
        a, b = (local.variance for local, _ in pictures[:2])
        blend = b_f + _share(a, a + b) * (a_f - b_f)
        return float(np.where(a_b >= 0.75, blend, np.maximum(a_f, b_f)).sum())

    return {"q_y": float(case.total(local_sum, window=size)) / _window_count(case, size)}


def box_similarity(case: Case) -> dict[str, float]:
    """Cvejic's q_c and Piella's q_s, q_w and q_e, which share their 8 x 8 windows."""
    size = len(_BOX)
    cvejic = "q_c" in case.wanted
    plain, weighted, weight, blend = case.total(
        partial(_box_sums, case, _greys, cvejic), window=size
    )
    count = _window_count(case, size)
    values = {"q_c": blend / count, "q_s": plain / count, "q_w": weighted / weight}
    if "q_e" in case.wanted:
        edges = partial(edge_strength, weights=PREWITT)
        _, weighted, weight, _ = case.total(partial(_box_sums, case, edges, False), window=size)
        values["q_e"] = values["q_w"] * weighted / weight
    return values


def _box_sums(
    case: Case, read: Callable[[Pixels, Region], Doubles], cvejic: bool, tile: Region
) -> list[float]:
    """Sums of Piella's score, of the same weighted, of its weight, and of Cvejic's score."""
    fused = windows(read(case.fused, tile), _BOX)
    by_variance, equally, variances, largest = np.zeros((4, *fused.mean.shape))
    pairs = []
    for grey in case.sources:
        source = windows(read(grey, tile), _BOX)
        covariance = source.covariance(fused)
        similarity = source.similarity(fused, covariance, _PIELLA_CONSTANT, _PIELLA_CONSTANT)
        by_variance += source.variance * similarity
        equally += similarity
        variances += source.variance
        np.maximum(largest, source.variance, out=largest)
        if cvejic:
            pairs.append((source, covariance))
    flat = variances == 0
    local = np.where(flat, equally / len(case.sources), by_variance / variances)
    largest[flat] = 0.5
    blend = _cvejic_sum(fused, pairs) if cvejic else 0.0
    return [local.sum(), (local * largest).sum(), largest.sum(), blend]


def _cvejic_sum(fused: Windows, pairs: list[tuple[Windows, Doubles]]) -> float:
    a_f, b_f = (source.similarity(fused, c, _VANISHING, _VANISHING) for source, c in pairs)
    (_, a), (_, b) = pairs
    return float((b_f + _share(a, a + b).clip(0, 1) * (a_f - b_f)).sum())


def _greys(grey: Pixels, tile: Region) -> Doubles:
    return grey[tile.slices].astype(np.float64)


def _share(part: Doubles, whole: Doubles) -> Doubles:
    """part / whole, with a half for 0/0."""
    share = part / whole
    share[np.isnan(share)] = 0.5
    return share


def _window_count(case: Case, size: int) -> int:
    return (case.whole.height - size + 1) * (case.whole.width - size + 1)


def truth_similarity(case: Case) -> dict[str, float]:
    """Wang's SSIM of the fused grey and the true grey."""
    assert case.truth
    truth, weights = case.truth.grey, gauss(11, 1.5)

    def local_sum(tile: Region) -> float:
        x, y = (windows(_greys(grey, tile), weights) for grey in (case.fused, truth))
        return float(x.similarity(y, x.covariance(y), 2.55**2, 7.65**2).sum())

    return {"ssim": float(case.total(local_sum, window=11)) / _window_count(case, 11)}
