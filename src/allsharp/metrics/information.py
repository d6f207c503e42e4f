"""Metrics of grey-level histograms."""

from itertools import combinations

import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.pixels import Pixels
from allsharp.metrics.case import Case, stretch_table


def spread(case: Case) -> dict[str, float]:
    """Entropy in bits, and the standard deviation, of the fused picture."""
    counts = case.total(lambda tile: np.bincount(case.fused[tile.slices].ravel(), minlength=256))
    greys = np.arange(256)
    variance = np.average((greys - np.average(greys, weights=counts)) ** 2, weights=counts)
    return {"entropy": _entropy(counts), "sd": np.sqrt(variance)}


def mutual_information(case: Case) -> dict[str, float]:
    """Hossny's normalised mutual information, and Wang's nonlinear correlation entropy."""
    # A stretch merges no greys, so it leaves entropies as they are. But it may be undefined.
    for picture in (*case.sources, case.fused):
        stretch_table(picture)
    count = len(case.sources)
    with_fused, entropies = np.transpose(
        case.workers.map(lambda source: _information(source, case.fused), case.sources)
    )
    values = {"q_mi": 4 * np.mean(with_fused / entropies)}
    if "q_ncie" in case.wanted:
        between = case.once(
            "information between sources",
            lambda: case.workers.map(
                lambda pair: _information(*pair)[0], combinations(case.sources, 2)
            ),
        )
        matrix = np.eye(count + 1)
        matrix[np.triu_indices(count, 1)] = np.divide(between, 8)
        matrix[:count, count] = with_fused / 8
        values["q_ncie"] = 1 - _entropy(np.linalg.eigvalsh(matrix, UPLO="U")) / 8
    return values


def _entropy(counts: Pixels) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(np.sum(shares * np.log2(1 / shares)))


def _information(first: Pixels, second: Pixels) -> tuple[float, float]:
    """The mutual information of two pictures, and the sum of their entropies."""
    counts = _joint_histogram(first.ravel(), second.ravel())
    apart = _entropy(counts.sum(axis=0)) + _entropy(counts.sum(axis=1))
    return apart - _entropy(counts), apart


@kernel
def _joint_histogram(first: Pixels, second: Pixels) -> Pixels:
    counts = np.zeros((256, 256), np.int64)
    for i in range(first.size):
        counts[first[i], second[i]] += 1
    return counts
