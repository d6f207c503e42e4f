"""The default: the pyramid's picture, corrected level by level by a small network.

The network sees a few running summaries of the stack, so its cost does not grow with the frame
count. It can only weigh differences that the frames show, and the result is held near the range
that the frames span at each pixel. Where they all agree, it changes nothing.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods import blend, restoring
from allsharp.fusion.methods.pyramid import Pyramid, working_bytes
from allsharp.fusion.protocol import Fused, Plan
from allsharp.io.frames import Frames
from allsharp.networks.restorer_inputs import KIND
from allsharp.networks.session import SHIPPED, Network

_FINEST_RESTORED = {1: 0, 2: 1, 4: 1, 8: 2}
"""By the scale of detail. Finer levels hold little but noise, and stay as the pyramid made them."""


@dataclass(frozen=True)
class Auto:
    weights: str | Path | None = None
    """An export of `allsharp train --preset restorer`, in place of the shipped one."""
    device: str = "cpu"

    def plan(self, stack: AlignedStack) -> Plan:
        network = Network(self.weights or SHIPPED / "restorer.onnx", kind=KIND, device=self.device)
        finest, plain = _FINEST_RESTORED[stack.detail], Pyramid().plan(stack)
        return replace(
            plain,
            fuse=partial(_fuse, network, finest),
            margin=plain.margin + 2 * (restoring.MARGIN + 1) * plain.grid,
            bytes_per_pixel=_bytes_per_pixel(stack.channels, finest),
            map_step=4 << finest,
        )


def most_bytes(frames: Frames) -> tuple[float, float]:
    """Its working memory for each pixel and in all, before the scale of detail is known."""
    channels = len(frames.roles)
    whole = working_bytes(frames.shape, channels, frames.dtype.itemsize)
    return _bytes_per_pixel(channels, 0), whole


def _bytes_per_pixel(channels: int, finest: int) -> float:
    """The network's notes take the room of the frames, which are done with by then."""
    return blend.bytes_per_pixel(channels, 4 << finest, finest)


def _fuse(network: Network, finest: int, stack: AlignedStack) -> Fused:
    sums = blend.Blend(stack, peak_level=finest + 2, kept_from=finest)
    sums.add_frames()
    image, peak = sums.collapse(restoring.Restoring(network, sums, finest), finest), sums.peak
    del sums  # the maps take its room
    return Fused(image, *peak.maps(len(stack), stack.workers))
