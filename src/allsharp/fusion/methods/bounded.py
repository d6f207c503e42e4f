"""A blend of a microscope's planes that shows no value beyond theirs."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from allsharp.base.pixels import quantise
from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.protocol import Fused, Method, Plan


@dataclass(frozen=True)
class Bounded:
    """Bands from several planes add up to rings around a bright point, like structure."""

    decider: Method

    def plan(self, stack: AlignedStack) -> Plan:
        first = self.decider.plan(stack)
        bounding = 8 / first.map_step**2 + (16 + 2 * stack.dtype.itemsize) * stack.channels
        return replace(
            first,
            fuse=partial(_fuse, first),
            bytes_per_pixel=max(first.bytes_per_pixel, bounding),
            passes=first.passes + 1,
        )


def _fuse(first: Plan, stack: AlignedStack) -> Fused:
    fused = first.fuse(stack)
    least, most = (np.full(fused.image.shape, end, np.float32) for end in (np.inf, -np.inf))
    for frame in stack.frames():
        pixels = frame.pixels()
        np.minimum(least, pixels, out=least)
        np.maximum(most, pixels, out=most)
    for bound, within in ((least, np.maximum), (most, np.minimum)):
        within(fused.image, quantise(bound, stack.dtype), out=fused.image)
    return fused
