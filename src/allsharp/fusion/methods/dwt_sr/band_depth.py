"""A depth map from how much detail each frame has in each wavelet band."""

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.fusion.methods.dwt_sr.wavelets import Wavelets

MAP_STEP = 2


class BandDepth:
    """Keeps, for each place, the frame with the most activity so far.

    Activity is sampled every `stride` coefficients, over a square of `patch` of them. Activity
    below `floor` gives little confidence.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        wavelets: Wavelets,
        *,
        floor: float,
        patch: int = 1,
        stride: int = 1,
    ) -> None:
        self._wavelets, self._floor, self._patch, self._stride = wavelets, floor, patch, stride
        size = -(-shape[0] // MAP_STEP), -(-shape[1] // MAP_STEP)
        self.depth = np.zeros(size, np.float32)
        self._best = np.full(size, -1, np.float32)
        self._total = np.zeros(size, np.float32)
        self._frames = 0

    def add(self, position: int, activities: list[Floats], coverage: Pixels | None) -> None:
        """Take in one frame's activity in each detail band."""
        activity = np.zeros_like(self._best)
        for band in range(0, len(activities), 3):
            level = self._wavelets.level(band)
            # Coarse levels have larger coefficients and say less about where the focus is.
            weight = 0.25 ** (band // 3)
            activity += weight * self._on_map(np.add.reduce(activities[band : band + 3]), level)
        better = activity > self._best
        if coverage is not None:
            better &= coverage[::MAP_STEP, ::MAP_STEP]
        np.copyto(self._best, activity, where=better)
        np.copyto(self.depth, position, where=better)
        self._total += activity
        self._frames += 1

    def confidence(self) -> Floats:
        """How far the best frame stands above the mean of the others, from 0 to 1."""
        best = np.maximum(self._best, 0)
        others = (self._total - best) / max(self._frames - 1, 1)
        lead = (best - others) / (best + max(self._floor, 1e-6))
        return np.asarray(lead.clip(0, 1), np.float32)

    def _on_map(self, activity: Floats, level: int) -> Floats:
        spacing = self._stride << level
        first = self._wavelets.origin(level) + (self._patch - 1) / 2 * (1 << level)
        scale, shift = MAP_STEP / spacing, ((MAP_STEP - 1) / 2 - first) / spacing
        resampled = cv2.warpAffine(
            activity,
            np.array([[scale, 0, shift], [0, scale, shift]]),
            self.depth.shape[::-1],
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return np.asarray(resampled, np.float32)
