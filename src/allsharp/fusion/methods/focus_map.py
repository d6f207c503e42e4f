"""The depth map of a blend: which frame is in focus at each place.

Beside something sharp, a small window peaks in whichever frame sweeps the rim of that blur across
it. Such a peak is weak. So a window some 25 pixels wide decides, unless a small one holds clearly
more energy than it does, as on a hair.
"""

from collections.abc import Callable

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.base.workers import Workers
from allsharp.fusion.methods.peaks import Peaks
from allsharp.fusion.methods.regularise import enlarge
from allsharp.tiles import Region

_STRONGER = 2.0  # times the wide window's energy
_SAME_PEAK = 0.75  # frames


class FocusMap:
    def __init__(self, canvas: Region, wide_step: int) -> None:
        """The wide window is followed at every `wide_step`-th pixel of the map."""
        self._step = wide_step
        self._small, self._wide = Peaks(*canvas.shape), Peaks(*canvas.reduced(wide_step).shape)
        self._canvas = canvas

    def additions(self, energy: Floats, position: int) -> list[Callable[[], None]]:
        """The jobs that take in one frame. The rows of `energy` are padded to whole lanes."""

        def widely() -> None:
            pooled: Pixels = energy[:, : self._canvas.width]
            for _ in range(self._step.bit_length() - 1):
                pooled = cv2.pyrDown(pooled)
            self._wide.add(cv2.GaussianBlur(pooled, (3, 3), 0), position)

        return [lambda: self._small.add(energy, position), widely]

    def maps(self, count: int, workers: Workers) -> tuple[Floats, Floats]:
        """The place of the peak, between frames, and how clearly it stands out (0 to 1)."""
        depth, confidence = self._small.maps(count, workers)
        wide_depth = self._wide.maps(count, workers)[0]
        wide_energy = enlarge(np.ascontiguousarray(self._wide.best), self._step, depth.shape)
        # Across a step in depth, a mean would name a frame that shows neither side.
        nearest, smooth = (
            _nearest(wide_depth, self._step, depth.shape),
            enlarge(wide_depth, self._step, depth.shape),
        )
        wide = np.where(cv2.absdiff(nearest, smooth) < _SAME_PEAK / 2, smooth, nearest)
        own = (self._small.best > _STRONGER * wide_energy) | (cv2.absdiff(depth, wide) < _SAME_PEAK)
        np.copyto(depth, wide, where=~own)
        return depth, confidence


def _nearest(values: Floats, step: int, shape: tuple[int, ...]) -> Pixels:
    flags, matrix = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP, np.eye(2, 3) / step
    return cv2.warpAffine(values, matrix, shape[::-1], None, flags, cv2.BORDER_REPLICATE)
