"""Depth and confidence from each frame's focus energy, one frame at a time."""

import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.lanes import LANES, above, aligned_zeros, load, maximum, store, whole_lanes
from allsharp.base.pixels import Floats
from allsharp.base.workers import Workers
from allsharp.tiles import Region

_BEST, _POSITION, _BEFORE, _AFTER, _PREVIOUS, _SUM = range(6)
_STRIP = 64


class FocusPeak:
    """Tracks where each pixel's energy peaks, with the values on either side of the peak."""

    def __init__(self, height: int, width: int) -> None:
        self._state = aligned_zeros(height, 6, whole_lanes(width))
        self._width, self._count = width, 0

    def add(self, energy: Floats) -> None:
        """`energy` is in multiples of the noise's, and its rows are padded to whole lanes."""
        _track(self._state, energy, self._count)
        self._count += 1

    def strongest(self, region: Region) -> tuple[Floats, Floats]:
        """The greatest energy, and the whole position that had it."""
        state = self._state[region.top : region.bottom, :, region.left : region.right]
        return state[:, _BEST], state[:, _POSITION]

    def maps(self, workers: Workers) -> tuple[Floats, Floats]:
        """The position of the peak, between frames, and how clearly it stands out (0 to 1)."""
        whole = Region(0, 0, len(self._state), self._width)
        depth, confidence = np.empty((2, *whole.shape), np.float32)

        def fill(strip: Region) -> None:
            state = self._state[strip.top : strip.bottom, :, : self._width]
            depth[strip.slices], confidence[strip.slices] = self._maps(state)

        workers.map(fill, whole.strips(_STRIP))
        return depth, confidence

    def _maps(self, state: Floats) -> tuple[Floats, Floats]:
        best, position, before, after, _, total = state.swapaxes(0, 1)
        # Energy falls off about like a Gaussian, whose logarithm is a parabola.
        rise, fall = np.log((best + 1) / (before + 1)), np.log((best + 1) / (after + 1))
        inner = (position > 0) & (position < self._count - 1)
        depth = position + inner * (rise - fall) / (2 * (rise + fall) + 1e-6)
        others = (total - best) / max(self._count - 1, 1)
        return depth, ((best - others) / (best + 1)).clip(0, 1) ** 2


@kernel
def _track(state: Floats, energy: Floats, position: int) -> None:
    for y in range(state.shape[0]):
        for x in range(0, state.shape[2], LANES):
            now, best = load(energy, (y, x)), load(state, (y, _BEST, x))
            peak = load(state, (y, _POSITION, x))
            wins, follows = above(now, best), above(peak, position - 1.5)
            after = load(state, (y, _AFTER, x)) * (1 - follows) + now * follows
            before = (
                load(state, (y, _BEFORE, x)) * (1 - wins) + load(state, (y, _PREVIOUS, x)) * wins
            )
            store(state, (y, _BEST, x), maximum(now, best))
            store(state, (y, _POSITION, x), maximum(peak, wins * position))
            store(state, (y, _BEFORE, x), before)
            store(state, (y, _AFTER, x), after)
            store(state, (y, _PREVIOUS, x), now)
            store(state, (y, _SUM, x), load(state, (y, _SUM, x)) + now)
