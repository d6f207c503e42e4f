"""The shape of the lens opening, and the blur kernels that it gives."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allsharp.base.pixels import Doubles, Floats

# Each opening is a sum of evenly lit shapes (size, brightness). Along a row such a kernel changes
# only at their rims, so a blur costs in proportion to its radius and not to its area.
_RINGS = {
    "soft": ((0.8, 1.0), (1.0, 1.0), (1.15, 1.0)),
    "gaussian": ((0.35, 0.28), (0.6, 0.34), (0.87, 0.24), (1.15, 0.11), (1.5, 0.03)),
    "rimmed": ((1.0, 1.0), (0.8, -0.45)),
}
_BLADES = {"pentagon": 5, "hexagon": 6, "octagon": 8}
CENTRED = ("disc", *_BLADES, *_RINGS)
# Away from a lens's axis, a point drifts sideways as it blurs.
_OFFSET = 0.45, 0.2
APERTURES = (*CENTRED, "decentred")

QUARTERS = 4
"""Occlusion is worked out for each quarter of the aperture. Part 4 is the whole of it."""
LEVEL_DENSITY = 6.0
"""Kernels exist at whole values of LEVEL_DENSITY * (sqrt(1 + radius) - 1)."""
TAPS_AT_ONCE = 4


@dataclass(frozen=True)
class Aperture:
    """One of APERTURES. A polygon has the area of the unit disc."""

    name: str = "disc"

    @property
    def extent(self) -> float:
        """A bound on how far light falls from the centre, in blur radii."""
        if self.name == "decentred":
            return 1 + max(_OFFSET)
        return 1.16 if self.name in _BLADES else max(size for size, _ in self._rings)

    @property
    def _rings(self) -> tuple[tuple[float, float], ...]:
        return _RINGS.get(self.name, ((1.0, 1.0),))

    def brightness(self, x: Doubles, y: Doubles) -> Doubles:
        """How much light passes at (x, y), in blur radii from the centre."""
        if self.name == "decentred":
            x, y = x - _OFFSET[0], y - _OFFSET[1]
        distance = np.hypot(x, y)
        if blades := _BLADES.get(self.name):
            half = np.pi / blades
            off_normal = (np.arctan2(y, x) + 0.3) % (2 * half) - half
            distance = distance * np.cos(off_normal) * np.sqrt(np.tan(half) / half)
        return np.asarray(sum(light * (distance <= size) for size, light in self._rings))


class Taps(NamedTuple):
    """Kernels as weights on running row sums.

    Part `p` of signed level `l` is the slice `starts[i]:starts[i + 1]`, where
    `i = (l + levels) * 5 + p`. Every part sums to one; `shares` is the light in each quarter.
    """

    starts: NDArray[np.int64]
    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    weights: Floats
    reaches: NDArray[np.int64]
    shares: Floats


def level_of(radius: float) -> float:
    return LEVEL_DENSITY * (float(np.sqrt(1 + radius)) - 1)


def taps_up_to(aperture: Aperture, radius: float) -> Taps:
    """Kernels for every signed radius up to `radius` pixels."""
    return _table(aperture, 4 * (int(level_of(radius) + 1) // 4 + 1))


@lru_cache(maxsize=64)
def _table(aperture: Aperture, levels: int) -> Taps:
    by_level = [_level_taps(aperture, level) for level in range(-levels, levels + 1)]
    parts = [part for level in by_level for part in level]
    rows, columns, weights = np.concatenate(parts, axis=1)
    light = np.array([quarter.sum() for quarter in _quarters(aperture, 16.0)])
    return Taps(
        starts=np.cumsum([0] + [part.shape[1] for part in parts]),
        rows=rows.astype(np.int64),
        columns=columns.astype(np.int64),
        weights=weights.astype(np.float32),
        reaches=np.array([np.abs(level[-1][:2]).max() for level in by_level], np.int64),
        shares=(light / light.sum()).astype(np.float32),
    )


@lru_cache(maxsize=1024)
def _level_taps(aperture: Aperture, level: int) -> list[Doubles]:
    radius = (abs(level) / LEVEL_DENSITY + 1) ** 2 - 1
    quarters = _quarters(aperture, radius) if level else [np.ones((1, 1))] * QUARTERS
    kernels = [*quarters, np.sum(quarters, axis=0)]
    # On the other side of focus the rays have crossed.
    return [_as_taps(kernel[::-1, ::-1] if level < 0 else kernel) for kernel in kernels]


def _quarters(aperture: Aperture, radius: float) -> list[Doubles]:
    """The light from each quarter of the aperture, shared bilinearly among pixels."""
    reach = int(radius * aperture.extent) + 2
    fine = 2 * int(np.ceil(32 / radius))
    side = 2 * reach + 1
    axis = (np.arange(side * fine) + 0.5) / fine - side / 2
    x, y = np.meshgrid(axis / radius, axis / radius)
    light = aperture.brightness(x, y)
    tent = np.maximum(1 - np.abs(axis - np.arange(-reach, reach + 1)[:, None]), 0)
    halves = (tent * (axis < 0), tent * (axis > 0))
    columns = [light @ half.T for half in halves]
    return [half @ column for half in halves for column in columns]


def _as_taps(kernel: Doubles) -> Doubles:
    """Rows, columns and weights that apply `kernel` to sums of the pixels left of each column."""
    steps = -np.diff(kernel / kernel.sum(), axis=1, prepend=0, append=0)
    rows, columns = np.nonzero(np.abs(steps) > 1e-13)
    centre = len(kernel) // 2
    taps = np.stack([rows - centre, columns - centre, steps[rows, columns]])
    return np.pad(taps, ((0, 0), (0, -len(rows) % TAPS_AT_ONCE)))
