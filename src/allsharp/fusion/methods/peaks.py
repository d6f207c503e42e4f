"""Where a map of energies peaks along the stack, followed one frame at a time."""

import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.lanes import (
    LANES,
    above,
    aligned_zeros,
    load,
    maximum,
    minimum,
    store,
    whole_lanes,
)
from allsharp.base.pixels import Floats, Pixels
from allsharp.base.workers import Workers
from allsharp.tiles import Region

_BEST, _POSITION, _BEFORE, _AFTER, _LAST, _LEAST, _SUM = range(7)
_POWER = 1.4  # near its peak, the energy of one band to the minus this power is about a parabola
_STRIP = 64


class Peaks:
    """For each pixel: the greatest energy, its place and its neighbours, the least and the sum."""

    def __init__(self, height: int, width: int, *, floor: float = 0.0) -> None:
        """`floor` is added to every energy."""
        self._state = aligned_zeros(height, _SUM + 1, whole_lanes(width))
        self._planes, self._floor = self._state[..., :width].swapaxes(0, 1), floor
        self.best, self.position = self._planes[_BEST], self._planes[_POSITION]
        self.last, self.least = self._planes[_LAST], self._planes[_LEAST]
        self.least.fill(np.inf)

    def add(self, energy: Pixels, position: int, region: Region | None = None) -> None:
        """Frames come in order. A `region` starts on whole lanes, and ends so or at the edge."""
        region = region or Region(0, 0, *self.best.shape)
        if (missing := whole_lanes(region.width) - energy.shape[1]) > 0:
            energy = np.pad(energy, ((0, 0), (0, missing)))
        _follow(self._state, np.ascontiguousarray(energy), self._floor, position, *region)

    def positions(self, count: int) -> Floats:
        """Between frames, for a stack of `count`. A peak at either end stays there."""
        inner = (self.position > 0) & (self.position < count - 1)
        rise, fall = (
            np.where(inner, self.best / np.maximum(side, self._floor), np.float32(1)) ** _POWER - 1
            for side in self._planes[_BEFORE : _AFTER + 1]
        )
        between: Floats = self.position + (rise - fall) / (2 * (rise + fall) + 1e-6)
        return between

    def maps(self, count: int, workers: Workers) -> tuple[Floats, Floats]:
        """The place of the peak and how clearly it stands out, for a sum of several bands.

        That energy is in multiples of the noise's, and falls off about like a Gaussian.
        """
        depth, confidence = np.empty((2, *self.best.shape), np.float32)

        def fill(strip: Region) -> None:
            best, position, before, after, _, _, total = self._planes[:, *strip.slices]
            rise, fall = np.log((best + 1) / (before + 1)), np.log((best + 1) / (after + 1))
            inner = (position > 0) & (position < count - 1)
            depth[strip.slices] = position + inner * (rise - fall) / (2 * (rise + fall) + 1e-6)
            others = (total - best) / max(count - 1, 1)
            confidence[strip.slices] = ((best - others) / (best + 1)).clip(0, 1) ** 2

        workers.map(fill, Region(0, 0, *depth.shape).strips(_STRIP))
        return depth, confidence


@kernel
def _follow(
    state: Floats,
    energy: Floats,
    floor: float,
    position: int,
    top: int,
    left: int,
    height: int,
    width: int,
) -> None:
    for y in range(top, top + height):
        for x in range(left, left + width, LANES):
            now, best = load(energy, (y - top, x - left)) + floor, load(state, (y, _BEST, x))
            peak = load(state, (y, _POSITION, x))
            wins, follows = above(now, best), above(peak, position - 1.5)
            after = load(state, (y, _AFTER, x)) * (1 - follows) + now * follows
            before = load(state, (y, _BEFORE, x)) * (1 - wins) + load(state, (y, _LAST, x)) * wins
            store(state, (y, _BEST, x), maximum(now, best))
            store(state, (y, _POSITION, x), maximum(peak, wins * position))
            store(state, (y, _BEFORE, x), before)
            store(state, (y, _AFTER, x), after)
            store(state, (y, _LAST, x), now)
            store(state, (y, _LEAST, x), minimum(now, load(state, (y, _LEAST, x))))
            store(state, (y, _SUM, x), load(state, (y, _SUM, x)) + now)
