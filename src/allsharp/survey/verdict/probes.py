"""The result against the frames at full size, in a few patches that are kept as fusing reads them.

A good result shows in each place what some frame shows there, and as sharply as the best one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.survey.evidence import Evidence
from allsharp.survey.verdict.coverage import Coverage
from allsharp.survey.verdict.faults import Fault
from allsharp.tiles import Region

Read = Callable[[Region], Pixels]

_SIDE, _BLOCK = 48, 16  # in sizes of the finest detail
_LARGEST_SIZE = 2
_STILL_PATCHES, _MOVING_PATCHES, _RIVALS = 16, 16, 5
_OVER_NOISE = 2.0
_NOTICED = 0.01  # of the attention: a ghost catches the eye sooner than softness
_SOFTER, _SOFT_SHARE = 0.6, 0.25  # of the best frame's amplitude, in this share of the patches
# With a ghost of a third of its strength, a picture correlates with itself by 0.95.
_UNEXPLAINED, _FEWEST = 0.95, 3
_SUSPECT = 0.5  # of a clear sign of motion
_REACH = 8  # in sizes of the finest detail
_SAME_THING, _BETTER_MOVED = 0.8, 0.4  # a correlation, and a gain in it


@dataclass(frozen=True, eq=False)
class _Patch:
    cell: tuple[int, int]
    region: Region
    positions: list[int]
    """Of the frames to keep, the sharpest first."""
    kept: dict[int, Floats] = field(default_factory=dict)

    def is_clear(self, least: float) -> bool:
        best = self.kept.get(self.positions[0])
        return best is not None and bool(best.std() > least)


class Probes:
    def __init__(
        self, coverage: Coverage, evidence: Evidence, centres: Pixels, canvas: Region, size: int
    ) -> None:
        """`centres` holds the cells' places on the canvas."""
        self._coverage, self._size = coverage, min(size, _LARGEST_SIZE)
        self._moving, moved = evidence.moving, evidence.moving.max(axis=0)
        # Signs that are too weak to act on still say where to look.
        unrest = evidence.unrest * (coverage.subject & ~moved)
        self._restless = unrest >= max(np.sort(unrest, axis=None)[-_MOVING_PATCHES:][0], _SUSPECT)
        side, cells = _SIDE * self._size, np.argwhere(coverage.subject)
        room = np.subtract(canvas.shape, side)

        def patches(chosen: Pixels, most: int, frames: int) -> Iterator[_Patch]:
            indices = np.flatnonzero(chosen & (room >= 0).all())
            for index in indices[:: max(len(indices) - 1, 0) // most + 1]:
                row, column = cells[index].tolist()
                top, left = (centres[row, column] - side // 2).clip(0, room).astype(int).tolist()
                positions = np.argsort(-coverage.sharpness[:, index])[:frames].tolist()
                yield _Patch((row, column), Region(top, left, side, side), positions)

        self._still = list(patches(np.ones(len(cells), bool), _STILL_PATCHES, 1))
        self._stirred, self._suspect = (
            list(patches(among[coverage.subject], _MOVING_PATCHES, _RIVALS))
            for among in (moved, self._restless)
        )

    def take(self, position: int, read: Read, window: Region) -> None:
        """`read` gives regions of the frame, counted from the corner of a window on the canvas."""
        for patch in (*self._still, *self._stirred, *self._suspect):
            fits = patch.region.grown(0, within=window) == patch.region
            if fits and position in patch.positions and position not in patch.kept:
                pixels = read(patch.region.moved(-window.top, -window.left))
                patch.kept[position] = self._band(pixels)

    def faults(self, result: Read, noise: float) -> Iterator[Fault]:
        """`noise` is the standard deviation of one value of a frame."""
        least = _OVER_NOISE * float(_band(_white_noise(), 1).std()) * noise / self._size
        clear = [patch for patch in self._still if patch.is_clear(least)]
        soft = [patch for patch in clear if _is_softer(self._band(result(patch.region)), patch)]
        if len(soft) >= max(_SOFT_SHARE * len(clear), _FEWEST):
            yield Fault("softer", (), self._around(soft, clear, self._coverage.subject))
        yield from self._ghosts(result, least)

    def _ghosts(self, result: Read, least: float) -> Iterator[Fault]:
        seen = [patch for patch in (*self._stirred, *self._suspect) if patch.is_clear(least)]
        spoilt, proofs = [], 0
        steps = np.flatnonzero(self._moving.any(axis=(1, 2))).tolist()
        for patch in seen:
            band = self._band(result(patch.region))
            if not _is_softer(band, patch) and _explained(band, patch, least) >= _UNEXPLAINED:
                continue
            # Where depths meet, a good result is like no one frame either.
            if (jumps := _jumps(patch)) or patch in self._stirred:
                spoilt.append(patch)
                steps, proofs = steps + jumps, proofs + bool(jumps)
        if len(spoilt) >= _FEWEST or proofs > 1:
            cells = self._around(spoilt, seen, self._moving.max(axis=0) | self._restless)
            if self._coverage.attention(cells) > _NOTICED:
                yield Fault("motion", (min(steps), max(steps) + 1), cells)

    def _band(self, pixels: Pixels) -> Floats:
        return _band(pixels.mean(axis=2, dtype=np.float32), self._size)

    def _around(self, bad: list[_Patch], every: list[_Patch], among: Pixels) -> Pixels:
        """The cells of a map whose nearest patch is a bad one."""
        cells, places = np.argwhere(among), np.array([patch.cell for patch in every])
        nearest = ((cells[:, None] - places) ** 2).sum(axis=2).argmin(axis=1)
        marked = np.zeros_like(among)
        marked[among] = np.array([patch in bad for patch in every])[nearest]
        return marked


def _band(grey: Pixels, size: int) -> Floats:
    if size > 1:
        grey = cv2.resize(grey, None, None, 1 / size, 1 / size, cv2.INTER_AREA)
    fine, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.8, 2))
    return np.asarray(fine - coarse, np.float32)


def _white_noise() -> Floats:
    """An impulse that any filter passes with the same power as noise of unit variance."""
    impulse = np.zeros((_SIDE, _SIDE), np.float32)
    impulse[_SIDE // 2, _SIDE // 2] = _SIDE
    return impulse


def _is_softer(result: Floats, patch: _Patch) -> bool:
    return bool(result.std() < _SOFTER * patch.kept[patch.positions[0]].std())


def _jumps(patch: _Patch) -> list[int]:
    """The frames that the next one matches far better once it is moved."""
    found, inner = [], slice(_REACH, -_REACH)
    for position in patch.kept.keys() & {later - 1 for later in patch.kept}:
        middle, later = patch.kept[position][inner, inner], patch.kept[position + 1]
        matches = cv2.matchTemplate(later, middle, cv2.TM_CCOEFF_NORMED).ravel()
        best = matches.argmax()
        # A regular pattern that defocus turns inside out also matches when moved the other way.
        rival = max(matches[len(matches) // 2], matches[-1 - best])
        if matches[best] > max(_SAME_THING, rival + _BETTER_MOVED):
            found.append(position)
    return found


def _explained(result: Floats, patch: _Patch, least: float) -> float:
    """How well each block of the result matches the frame that matches it best, on the whole."""

    def blocks(values: Pixels) -> Pixels:
        return cv2.resize(values, (_SIDE // _BLOCK,) * 2, interpolation=cv2.INTER_AREA)

    energy = blocks(result**2)
    matches = [
        blocks(result * band) / np.sqrt(energy * blocks(band**2) + 1e-30)
        for band in patch.kept.values()
    ]
    weights = energy * (energy > least**2)
    return float((np.max(matches, axis=0) * weights).sum() / weights.sum()) if weights.any() else 1
