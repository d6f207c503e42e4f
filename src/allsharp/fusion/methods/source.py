"""Values that can be measured: each is copied from one plane."""

import math
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.pixels import Floats, Pixels, quantise
from allsharp.fusion.aligned import AlignedStack, OneChannel
from allsharp.fusion.methods import height
from allsharp.fusion.methods.regularise import enlarge
from allsharp.fusion.protocol import Fused, Method, Plan
from allsharp.io.frames import Frame, Frames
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
        apart = stack.source.focus_channels if stack.source.decides_apart else ()
        own = {channel: self.decider.plan(_decided_by(channel, stack)) for channel in apart}
        copying = 12 + 8 / first.map_step**2 + stack.channels * stack.dtype.itemsize
        return replace(
            first,
            fuse=partial(_fuse, first, own),
            margin=first.margin + first.map_step,
            bytes_per_pixel=max(first.bytes_per_pixel, copying)
            + _held(stack.source, first.map_step),
            passes=first.passes + sum(plan.passes for plan in own.values()) + 1,
            has_picture=True,
            working_bytes=_WORKING_BYTES if stack.source.cheap_regions else first.working_bytes,
        )


def most_bytes(frames: Frames) -> tuple[float, float]:
    """Its working memory by height, for each pixel and in all."""
    each = height.bytes_per_pixel(frames.colours, 1) + _held(frames, 2)
    return each, _WORKING_BYTES if frames.cheap_regions else math.inf


def _held(frames: Frames, map_step: int) -> float:
    """For each pixel while the channels decide: an index map for each, and the shared maps."""
    return (2 * len(frames.roles) + 8 / map_step**2) * frames.decides_apart


def corrected(stack: AlignedStack) -> AlignedStack:
    """Whose `stored` values have the dark and flat frames applied, and keep their type."""
    frames, correction = stack.source, stack.survey.correction
    if not correction.names:
        return stack

    def frame(index: int) -> Frame:
        def read(region: Region | None) -> Pixels:
            return quantise(correction.read(frames, index, 1, region), frames.dtype)

        return replace(frames[index], crop=read, only=None, decode=lambda _: read(None))  # type: ignore[no-any-return]

    return replace(stack, source=frames.replaced([frame(index) for index in range(len(frames))]))


def _decided_by(channel: int, stack: AlignedStack) -> AlignedStack:
    shared = {each.name: getattr(stack, each.name) for each in fields(AlignedStack)}
    return OneChannel(**shared, channel=channel)


def _fuse(first: Plan, own: dict[int, Plan], stack: AlignedStack) -> Fused:
    """The maps are those of all focus channels together, which any other channel follows."""
    decided = first.fuse(stack)
    depth, confidence = decided.depth, decided.confidence
    del decided
    planes = np.empty((*stack.shape, stack.channels if own else 1), np.uint16)
    planes[:] = _planes(depth, first, stack)[..., None]
    for channel, plan in own.items():
        planes[..., channel] = _planes(plan.fuse(_decided_by(channel, stack)).depth, plan, stack)
    image = _copied(planes, corrected(stack))
    return Fused(image, depth, confidence, planes if own else planes[..., 0])


def _planes(depth: Floats, plan: Plan, stack: AlignedStack) -> Pixels:
    planes = np.rint(enlarge(depth, plan.map_step, stack.shape)).astype(np.uint16)
    _keep_to_covered(planes, stack)
    return planes


def _copied(planes: Pixels, stack: AlignedStack) -> Pixels:
    """`planes` has one map, or one for each channel."""
    image = np.empty((*stack.shape, stack.channels), stack.dtype)
    blocks = list(Region(0, 0, *stack.shape).tiles(*_BLOCK))
    spans = [(planes[block.slices].min(), planes[block.slices].max()) for block in blocks]

    def copy(position: int) -> None:
        named = [b for b, (low, high) in zip(blocks, spans, strict=True) if low <= position <= high]
        if named and min((box := bounds(named).grown(0, within=stack.covered(position))).shape) > 0:
            values = stack.stored(position, box)
            _copy(_bytes(values), planes, position, _bytes(image), box.top, box.left)

    for _ in stack.workers.stream(copy, range(len(stack)), ahead=stack.ahead):
        stack.advance()
    return image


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
    size = values.shape[2] // planes.shape[2]
    for y in range(values.shape[0]):
        named, source, target = planes[top + y, left:], values[y], image[top + y, left:]
        for x in range(values.shape[1]):
            for part in range(planes.shape[2]):
                if named[x, part] == position:
                    for byte in range(part * size, (part + 1) * size):
                        target[x, byte] = source[x, byte]
