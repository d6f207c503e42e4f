"""Values that can be measured: each pixel is copied, in all its channels, from one plane."""

import math
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.pixels import Pixels
from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods import height
from allsharp.fusion.methods.regularise import enlarge
from allsharp.fusion.protocol import Fused, Method, Plan
from allsharp.io.frames import Frames
from allsharp.tiles import Region, bounds

_BLOCK = 256, 512
_WORKING_BYTES = 800e6  # larger regions are no quicker


@dataclass(frozen=True)
class Source:
    """The stack must be moved by whole pixels at most."""

    decider: Method
    """The method whose depth names the planes."""

    def plan(self, stack: AlignedStack) -> Plan:
        first = self.decider.plan(stack)
        copying = 10 + 8 / first.map_step**2 + stack.channels * stack.dtype.itemsize
        return replace(
            first,
            fuse=partial(_fuse, first),
            margin=first.margin + first.map_step,
            bytes_per_pixel=max(first.bytes_per_pixel, copying),
            passes=first.passes + 1,
            has_picture=True,
            working_bytes=_WORKING_BYTES if stack.source.cheap_regions else first.working_bytes,
        )


def most_bytes(frames: Frames) -> tuple[float, float]:
    """Its working memory by height, for each pixel and in all."""
    each = height.bytes_per_pixel(frames.colours, 1)
    return each, _WORKING_BYTES if frames.cheap_regions else math.inf


def _fuse(first: Plan, stack: AlignedStack) -> Fused:
    decided = first.fuse(stack)
    depth, confidence = decided.depth, decided.confidence
    del decided
    planes = np.rint(enlarge(depth, first.map_step, stack.shape)).astype(np.uint16)
    _keep_to_covered(planes, stack)
    image = np.empty((*stack.shape, stack.channels), stack.dtype)
    blocks = list(Region(0, 0, *stack.shape).tiles(*_BLOCK))
    spans = [cv2.minMaxLoc(planes[block.slices])[:2] for block in blocks]

    def copy(position: int) -> None:
        named = [b for b, (low, high) in zip(blocks, spans, strict=True) if low <= position <= high]
        if named and min((box := bounds(named).grown(0, within=stack.covered(position))).shape) > 0:
            values = stack.stored(position, box)
            _copy(_bytes(values), planes, position, _bytes(image), box.top, box.left)

    for _ in stack.workers.stream(copy, range(len(stack)), ahead=stack.ahead):
        stack.advance()
    return Fused(image, depth, confidence, planes)


def _keep_to_covered(planes: Pixels, stack: AlignedStack) -> None:
    """Where drift took the named plane out of view, name the nearest that shows the pixel."""
    canvas = Region(0, 0, *stack.shape)
    areas = [stack.covered(position) for position in range(len(stack))]
    if all(area == canvas for area in areas):
        return
    tops, lefts, bottoms, rights = np.array([(a.top, a.left, a.bottom, a.right) for a in areas]).T
    rim = np.ones(stack.shape, bool)
    rim[tops.max() : max(bottoms.min(), 0), lefts.max() : max(rights.min(), 0)] = False
    rows, columns = np.nonzero(rim)
    wanted, least = planes[rim].astype(np.int32), np.full(len(rows), len(stack))
    for position, area in enumerate(areas):
        distance = np.abs(wanted - position)
        nearer = (distance < least) & (area.top <= rows) & (rows < area.bottom)
        nearer &= (area.left <= columns) & (columns < area.right)
        least[nearer], planes[rows[nearer], columns[nearer]] = distance[nearer], position


def _bytes(pixels: Pixels) -> Pixels:
    """(H, W, bytes of a pixel), so that one kernel serves every type."""
    return np.require(pixels, requirements=("C", "W")).view(np.uint8)


@kernel
def _copy(
    values: Pixels, planes: Pixels, position: int, image: Pixels, top: int, left: int
) -> None:
    for y in range(values.shape[0]):
        named, source, target = planes[top + y, left:], values[y], image[top + y, left:]
        for x in range(values.shape[1]):
            if named[x] == position:
                for byte in range(values.shape[2]):
                    target[x, byte] = source[x, byte]
