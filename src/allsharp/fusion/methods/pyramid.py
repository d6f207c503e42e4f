"""A Laplacian pyramid with soft, noise-aware weights (after Burt and Kolczynski, 1993)."""

from dataclasses import dataclass

from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods.blend import LEVELS, Blend, bytes_per_pixel
from allsharp.fusion.protocol import Fused, Plan

_REACH = 6  # in pixels of the coarsest level
# Bytes for each pixel of the canvas, so that a stack is cut into as few regions at any size.
_BUDGET, _USUAL_PIXELS = 34, 12e6


@dataclass(frozen=True)
class Pyramid:
    def plan(self, stack: AlignedStack) -> Plan:
        grid, step = 2**LEVELS * stack.detail, 2 * stack.detail
        return Plan(
            _fuse,
            _REACH * grid,
            grid,
            bytes_per_pixel(stack.channels, step),
            map_step=step,
            working_bytes=working_bytes(stack.shape, stack.channels, stack.dtype.itemsize),
        )


def working_bytes(shape: tuple[int, int], channels: int, itemsize: int) -> float:
    # Deep frames take more room while they are decoded, which leaves less for the sums.
    allowed = max(_BUDGET - 3 * channels * (itemsize - 1), _BUDGET / 2)
    return allowed * max(shape[0] * shape[1], _USUAL_PIXELS)


def _fuse(stack: AlignedStack) -> Fused:
    blend = Blend(stack, peak_level=stack.detail.bit_length())
    blend.add_frames()
    image, peak = blend.collapse(), blend.peak
    del blend  # the maps take the room of its sums
    return Fused(image, *peak.maps(len(stack), stack.workers))
