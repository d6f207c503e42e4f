"""How far beyond a frame each cell comes into focus, from how its detail rises towards that frame.

Blur grows in proportion to the distance from focus. Under a blur b, the amplitude of an octave of
size s falls as (1 + (b / s)^2)^-p. So the rise levels off near focus and is steep before it,
however strong the texture. At a lone edge p is 0.75; it is less where neighbours blur in, and more
for grain. Blur is given in sizes of the finest octave, as it would be for the first of `_POWERS`.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.survey.verdict.coverage import Coverage

_POWERS, _CLEARLY_BETTER = (0.6, 1.2), 1.2  # the second is taken only if it fits so much better
_LENS = 0.5  # the square of the blur that is there even in focus
_SQUARED_SIZES = (4.0 ** np.arange(3) + _LENS) / (1 + _LENS)
_STRIDES = np.arange(5)  # back from the frame, which are fitted
_DISTANCES = np.concatenate([np.linspace(-1, 0, 5), np.geomspace(0.15, 24, 27)])  # in strides
_RATES = np.geomspace(0.063, 8, 22)  # of blur for each stride
_CELLS_FOR_RATE = 100


@dataclass(frozen=True)
class Defocus:
    coverage: Coverage
    runs: list[range]
    """Of frames whose steps are even and go one way."""
    stride: int
    """Frames: more than one where steps are so short that noise would hide them."""
    rate: float
    """The blur that each frame adds."""
    power: float

    @classmethod
    def fitted(cls, coverage: Coverage, runs: list[range]) -> Self:
        sharpness = coverage.sharpness
        halfway = (sharpness.max(axis=0) + sharpness.min(axis=0)) / 2
        width = np.median((sharpness > halfway).sum(axis=0))
        stride = max(round(min(width, max(map(len, runs))) / len(_STRIDES)), 1)
        # The crisper half of the cells, each seen from its peak along the longer side of its run.
        cells = np.argsort(-coverage.best[:, 0], kind="stable")[: len(coverage.peak) // 2 + 1]
        cells = cells[:: len(cells) // _CELLS_FOR_RATE + 1]
        unfitted, peak = cls(coverage, runs, stride, 0, 0), coverage.peak[cells]
        limits = np.array([[unfitted.limit(frame, way) for frame in peak] for way in (-1, 1)])
        limit = np.where(peak - limits[0] > limits[1] - peak, *limits)
        misfits = np.array(
            [_misfits(coverage, cells, peak, limit, stride, _RATES, p) for p in _POWERS]
        )
        totals = np.sqrt(misfits.min(axis=3) + 1e-3).sum(axis=1)
        totals[1:] *= _CLEARLY_BETTER
        power, rate = np.unravel_index(totals.argmin(), totals.shape)
        return replace(unfitted, rate=float(_RATES[rate]) / stride, power=_POWERS[power])

    def limit(self, frame: int, way: int) -> int:
        """The last frame of its run in one direction. A lone frame has to borrow the next run."""
        run = next(run for run in self.runs if frame in run)
        if len(run) == 1:
            run = next((other for other in self.runs if frame + way in other), run)
        return run[-1] if way > 0 else run[0]

    def beyond(self, cells: Pixels, end: int, limit: int) -> Floats:
        """How many frames past `end`, seen from `limit`, each of these cells comes into focus."""
        starts, limits = np.full(len(cells), end), np.full(len(cells), limit)
        rates = np.array([self.rate * self.stride])
        misfits = _misfits(self.coverage, cells, starts, limits, self.stride, rates, self.power)
        return np.asarray(_DISTANCES[misfits[:, 0].argmin(axis=1)] * self.stride, np.float32)


def _misfits(
    coverage: Coverage,
    cells: Pixels,
    start: Pixels,
    limit: Pixels,
    stride: int,
    rates: Pixels,
    power: float,
) -> Floats:
    """(cells, rates, distances), over the frames from each cell's `start` towards its `limit`."""
    room = np.abs(limit - start)[:, None]
    offsets = stride * _STRIDES
    frames = start[:, None] + np.sign(limit - start)[:, None] * np.minimum(offsets, room)
    seen = coverage.amplitude[frames, cells[:, None]]
    # What has faded says little, since noise and the blur of its neighbours then prevail.
    weights = np.minimum(seen / seen[:, :1], 1) * seen**2 / (seen**2 + 4 * coverage.noise**2)
    weights *= (offsets <= room)[..., None]
    blurs = (rates[:, None, None] * (_DISTANCES[:, None] + _STRIDES)).reshape(-1, len(_STRIDES))
    total = np.zeros((len(cells), len(blurs)), np.float32)
    for octave, size in enumerate(_SQUARED_SIZES):
        # Weighted least squares in the logarithm, with each octave's own amplitude left free.
        model = (-power * np.log1p(blurs**2 / size * _POWERS[0] / power)).astype(np.float32).T
        weight, logs = weights[..., octave], np.log(seen[..., octave])
        mass = weight.sum(axis=1, keepdims=True)
        logs -= (weight * logs).sum(axis=1, keepdims=True) / mass
        total += (weight * logs**2).sum(axis=1, keepdims=True) - 2 * (weight * logs) @ model
        total += weight @ model**2 - (weight @ model) ** 2 / mass
    return np.maximum(total, 0).reshape(len(cells), len(rates), len(_DISTANCES))
