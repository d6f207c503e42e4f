"""Where a map of energies peaks along the stack, followed one frame at a time."""

import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.pixels import Floats, Pixels
from allsharp.tiles import Region

# Near its peak, energy to the minus this power is about a parabola.
_POWER = 1.4


class Peaks:
    """For each pixel, the greatest energy with its neighbours in the stack, and the least."""

    def __init__(self, height: int, width: int, *, floor: float) -> None:
        self._state = np.zeros((6, height, width), np.float32)
        self._floor = np.float32(floor)
        self.best, self.least, self.last = self._state[0], self._state[4], self._state[5]
        self.least.fill(np.inf)

    def add(self, energy: Pixels, position: int, region: Region | None = None) -> None:
        top, left = region[:2] if region else (0, 0)
        now = np.ascontiguousarray(energy)
        _follow(self._state, now, self._floor, np.float32(position), top, left)

    def positions(self, count: int) -> Floats:
        """Between frames, for a stack of `count`. A peak at either end stays there."""
        best, position, before, after = self._state[:4]
        inner = (position > 0) & (position < count - 1)
        rise, fall = (
            np.where(inner, best / np.maximum(side, self._floor), np.float32(1)) ** _POWER - 1
            for side in (before, after)
        )
        between: Floats = position + (rise - fall) / (2 * (rise + fall) + 1e-6)
        return between


@kernel
def _follow(
    state: Floats, energy: Floats, floor: np.float32, position: np.float32, top: int, left: int
) -> None:
    previous = position - np.float32(1)
    for y in range(energy.shape[0]):
        row = top + y
        best, peak, before = state[0, row, left:], state[1, row, left:], state[2, row, left:]
        after, least, last = state[3, row, left:], state[4, row, left:], state[5, row, left:]
        values = energy[y]
        for x in range(len(values)):
            after[x] = values[x] + floor if peak[x] == previous else after[x]
        for x in range(len(values)):
            now, greatest, was, at, ahead = values[x] + floor, best[x], last[x], peak[x], before[x]
            before[x] = was if now > greatest else ahead
            peak[x] = position if now > greatest else at
        for x in range(len(values)):
            now = values[x] + floor
            best[x], least[x], last[x] = max(best[x], now), min(least[x], now), now
