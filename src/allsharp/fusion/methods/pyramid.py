"""A Laplacian pyramid with soft, noise-aware weights (after Burt and Kolczynski, 1993)."""

from dataclasses import dataclass

from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods.blend import LEVELS, Blend, bytes_per_pixel
from allsharp.fusion.protocol import Fused, Plan

_REACH = 6  # in pixels of the coarsest level
_BUDGET, _SPARE_BYTES = 64, 110e6  # for each pixel of the canvas, and beside the libraries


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
    """With two frames in hand. Deep frames leave less for the sums, and may need two regions."""
    allowed = max(_BUDGET - 2 * channels * itemsize, _BUDGET / 2)
    return allowed * shape[0] * shape[1] + _SPARE_BYTES


def _fuse(stack: AlignedStack) -> Fused:
    blend = Blend(stack, peak_level=stack.detail.bit_length())
    blend.add_frames()
    image, peak = blend.collapse(), blend.peak
    del blend  # the maps take the room of its sums
    return Fused(image, *peak.maps(len(stack), stack.workers))
