"""Plain wavelet fusion: the mean of the low bands and the largest detail coefficients."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods.dwt_sr.band_depth import MAP_STEP, BandDepth
from allsharp.fusion.methods.dwt_sr.wavelets import (
    Wavelets,
    check_wavelet,
)
from allsharp.fusion.protocol import Fused, Plan
from allsharp.options import SparseSettings

_ACTIVITY_WINDOW = 7


@dataclass(frozen=True)
class Dwt:
    """The wavelet baseline of DWT-SR."""

    wavelet: str = SparseSettings.wavelet
    """A discrete wavelet, as PyWavelets names it."""
    levels: int = SparseSettings.levels
    """A picture under 16 * 2**levels pixels gets fewer."""

    def __post_init__(self) -> None:
        check_wavelet(self.wavelet, self.levels)

    def plan(self, stack: AlignedStack) -> Plan:
        wavelets = Wavelets(self.wavelet, self.levels).fitting(stack.shape)
        return Plan(
            partial(_fuse, wavelets),
            margin=(wavelets.taps + _ACTIVITY_WINDOW) << wavelets.levels,
            grid=1 << wavelets.levels,
            bytes_per_pixel=20 * stack.channels + 20,
            map_step=MAP_STEP,
        )


class _LargestCoefficient:
    """For each coefficient of a band, the frame where it is largest over the colours."""

    def __init__(self, shape: tuple[int, int], stack: AlignedStack) -> None:
        self.band = np.zeros((stack.channels, *shape), np.float32)
        self._best = np.full(shape, -np.inf, np.float32)
        self._colours = stack.colours

    def add(self, band: Floats, gaps: Pixels | None) -> Floats:
        """Take in a frame's band and return its local activity."""
        size = np.sqrt(np.square(band[: self._colours]).sum(axis=0))
        activity = cv2.GaussianBlur(size, (_ACTIVITY_WINDOW, _ACTIVITY_WINDOW), 2)
        if gaps is not None:
            size[gaps] = -1
        np.copyto(self.band, band, where=size > self._best)
        np.maximum(self._best, size, out=self._best)
        return np.asarray(activity, np.float32)


def _fuse(wavelets: Wavelets, stack: AlignedStack) -> Fused:
    *shapes, low_shape = wavelets.shapes(stack.shape)
    rules = [_LargestCoefficient(shape, stack) for shape in shapes]
    low = np.zeros((stack.channels, *low_shape), np.float32)
    weights = np.zeros(low_shape, np.float32)
    depth = BandDepth(stack.shape, wavelets, floor=stack.noise / (stack.white - stack.black))
    for frame in stack.frames():
        coverage = frame.coverage()
        *bands, frame_low = wavelets.split(frame.pixels(), stack)
        *gaps, low_gaps = wavelets.gaps(coverage)
        activities = stack.workers.map(
            lambda job: job[0].add(*job[1:]), zip(rules, bands, gaps, strict=True)
        )
        depth.add(frame.position, activities, coverage)
        # Not zero, so that a coefficient that no frame covers whole still has a mean.
        weight = np.float32(1) if low_gaps is None else np.where(low_gaps, 1e-9, 1)
        low += weight * frame_low
        weights += weight
        del bands, activities
    image = wavelets.merge([*(rule.band for rule in rules), low / weights], stack)
    return Fused(image, depth.depth, depth.confidence())
