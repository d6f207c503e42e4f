"""A frame with more noise than the rest, whose grain would pass for detail.

Defocus weakens fine detail more than coarse. So where a frame has less coarse detail than its
neighbour, all the fine detail that it has beyond the neighbour's is noise.
"""

import numpy as np

from allsharp.base.pixels import Pixels

_BLURRIER = 0.97  # of the coarse amplitude
_FEWEST_CELLS = 0.03
_NOISIER = 1.8


def noise_ratios(detail: Pixels) -> dict[int, float]:
    """From `Evidence.detail`: each such frame's noise over that of the others."""
    fine = detail[..., 0].reshape(len(detail), -1).astype(np.float32)
    coarse = detail[..., 2].reshape(len(detail), -1).astype(np.float32)
    floors = np.quantile(fine, 0.1, axis=1)
    usual, ratios = np.quantile(floors, 0.5, method="lower") + 1e-6, {}
    for index in np.flatnonzero(floors > _NOISIER * usual).tolist():
        others = [n for n in (index - 1, index + 1) if 0 <= n < len(fine)]
        crossed = [
            (coarse[index] < _BLURRIER * coarse[n]) & (fine[index] > 1.3 * fine[n]) for n in others
        ]
        if np.logical_or.reduce(crossed).mean() > _FEWEST_CELLS:
            ratios[index] = round(float(floors[index] / usual), 2)
    return ratios
