"""Source pixels, taken from the frame that a regularised depth map names.

The first pass is the pyramid's, for its focus peaks and for a sharp picture to guide them. The
second copies each pixel from the frames on either side of its depth.
"""

from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from allsharp.base.pixels import Floats, quantise
from allsharp.fusion.aligned import AlignedFrame, AlignedStack
from allsharp.fusion.methods.pyramid import Pyramid
from allsharp.fusion.methods.regularise import REACH, enlarge, regularise
from allsharp.fusion.protocol import Fused, Plan
from allsharp.tiles import Region

_TILE = 64, 256
# Pixels come from one frame alone, but for this share of each step, where two are cross-faded.
_FADE = 0.5


@dataclass(frozen=True)
class Depth:
    def plan(self, stack: AlignedStack) -> Plan:
        first = Pyramid().plan(stack)
        margin = first.margin + REACH * first.map_step
        return replace(first, fuse=partial(_fuse, first), margin=margin, passes=2)


def _fuse(first: Plan, stack: AlignedStack) -> Fused:
    rough = first.fuse(stack)
    depth = regularise(rough.depth, rough.confidence)
    full = enlarge(depth, first.map_step, stack.shape)
    tiles = list(Region(0, 0, *stack.shape).tiles(*_TILE))
    spans = [cv2.minMaxLoc(full[tile.slices])[:2] for tile in tiles]
    # Starting from the pyramid's picture fills in wherever the named frame does not reach.
    image = rough.image.astype(np.float32)
    for frame in stack.frames():
        wanted = [
            t
            for t, (low, high) in zip(tiles, spans, strict=True)
            if low - 1 < frame.position < high + 1
        ]
        stack.workers.map(partial(_take, frame, full, rough, image), wanted)
        del frame
    return Fused(quantise(image, stack.dtype), depth, rough.confidence)


def _take(frame: AlignedFrame, depth: Floats, rough: Fused, image: Floats, tile: Region) -> None:
    share = ((0.5 - np.abs(depth[tile.slices] - frame.position)) / _FADE + 0.5).clip(0, 1)
    if (covered := frame.coverage(tile)) is not None:
        share *= covered
    if share.any():
        image[tile.slices] += share[..., None] * (frame.read(tile) - rough.image[tile.slices])
