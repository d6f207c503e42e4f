"""A frame with more noise than the rest, whose grain would pass for detail.

Defocus weakens fine detail more than coarse. So where a frame has less coarse detail than its
neighbour, and yet keeps more of its fine detail, all over at about one level, that is noise.
"""

import numpy as np

from allsharp.base.pixels import Pixels

_BLURRIER = 0.9  # of the coarse amplitude
_FEWEST_CELLS, _MOST_OF_THEM = 0.03, 0.7
_NOISIER, _LEVEL, _QUIETER = 1.8, 1.5, 4  # ratios of amplitudes


def noise_ratios(detail: Pixels) -> dict[int, float]:
    """From `Evidence.detail`: each such frame's noise over that of the others."""
    fine, coarse = (detail[..., b].reshape(len(detail), -1).astype(np.float32) for b in (0, 2))
    floors, higher = np.quantile(fine, (0.1, 0.4), axis=1)
    usual, ratios = np.quantile(floors, 0.5, method="lower") + 1e-6, {}
    # The stack's noise is that of its quietest frame, which has the least detail mixed in.
    quietest = max(floors.min(), usual / _QUIETER)
    for index in np.flatnonzero((floors > _NOISIER * usual) & (higher < _LEVEL * floors)).tolist():
        others = [n for n in (index - 1, index + 1) if 0 <= n < len(fine)]
        blurrier = coarse[index] < _BLURRIER * coarse[others]
        keeps_more = fine[index] * coarse[others] > fine[others] * coarse[index]
        if blurrier.mean() > _FEWEST_CELLS and keeps_more[blurrier].mean() > _MOST_OF_THEM:
            ratios[index] = round(float(floors[index] / quietest), 2)
    return ratios
