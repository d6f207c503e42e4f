"""The default: the pyramid's picture, corrected once by a small network.

The network sees a few running summaries of the stack, so its cost does not grow with the frame
count. It can only weigh differences that the frames show, and the result is held near the range
that the frames span at each pixel. Where they all agree, it changes nothing.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.pixels import Floats, Pixels
from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods import blend, summaries
from allsharp.fusion.methods.bands import ENVELOPE_LIMIT
from allsharp.fusion.methods.pyramid import Pyramid, working_bytes
from allsharp.fusion.protocol import Fused, Plan
from allsharp.io.frames import Frames
from allsharp.networks import restorer_inputs
from allsharp.networks.session import SHIPPED, Network
from allsharp.tiles import Region

_STRIP = 32
_ENLARGING = 4  # pixels that the finer levels draw on; a multiple of the network's stride
# A veiled background is darker or brighter than any frame shows it, so a value may leave the
# frames' range by this share of that range, but never go more than half way to black or white.
_OVERSHOOT = 0.5


@dataclass(frozen=True)
class Auto:
    weights: str | Path | None = None
    """An export of `allsharp train --preset restorer`, in place of the shipped one."""
    device: str = "cpu"

    def plan(self, stack: AlignedStack) -> Plan:
        path = self.weights or SHIPPED / "restorer.onnx"
        network = Network(path, kind=restorer_inputs.KIND, device=self.device)
        level, plain = summaries.restored_level(stack.detail), Pyramid().plan(stack)
        step = 2 ** (level + 1)
        return replace(
            plain,
            fuse=partial(_fuse, network, level, stack.region),
            margin=plain.margin + network.manifest.overlap // 2 * step,
            bytes_per_pixel=blend.bytes_per_pixel(stack.channels, step)
            + summaries.bytes_per_pixel(stack.channels, level),
            map_step=step,
        )


def most_bytes(frames: Frames) -> tuple[float, float]:
    """Its working memory for each pixel and in all, before the scale of detail is known."""
    channels = len(frames.roles)
    each = blend.bytes_per_pixel(channels, 2) + summaries.bytes_per_pixel(channels, 0)
    return each, working_bytes(frames.shape, channels, frames.dtype.itemsize)


def _fuse(network: Network, level: int, whole: Region, stack: AlignedStack) -> Fused:
    known = summaries.Summaries(stack, level)
    known.blend.add_frames()
    # The tiles are those of the whole canvas, so that cutting it into regions changes nothing.
    side, canvas = 2 * (network.manifest.tile - network.manifest.overlap), known.blend.canvas(level)
    top, left = (
        (start - origin >> level) % side
        for start, origin in zip(stack.region[:2], whole[:2], strict=True)
    )
    grid = Region(-top, -left, top + canvas.height, left + canvas.width)
    wanted = (
        stack.wanted.reduced(2**level).grown(_ENLARGING, within=canvas) if stack.wanted else canvas
    )
    parts = (tile.grown(0, within=wanted) for tile in grid.tiles(side, side))
    tiles = [part for part in parts if min(part.shape) > 0]
    image = known.blend.collapse(partial(_restore, network, known), at=level, tiles=tiles)
    peak = known.blend.peak
    del known  # the maps take the room of its sums
    return Fused(image, *peak.maps(len(stack), stack.workers))


def _restore(
    network: Network, known: summaries.Summaries, level: int, coarse: Floats, tile: Region
) -> Floats:
    around = tile.grown(network.manifest.overlap, within=known.blend.canvas(level))
    picture, evidence = known.evidence(coarse, around)
    weights = network.run(restorer_inputs.network_input(evidence.in_three_colours()))
    height, width = evidence.context.shape[1:]
    stack, unit = known.blend.stack, known.blend.unit
    scales = known.envelope_step, known.span, stack.black * unit, stack.white * unit
    for strip in tile.strips(_STRIP):
        within = strip.moved(-around.top, -around.left)
        rows = within.reduced(2).grown(1, within=Region(0, 0, height, width))
        at_full, at_half = restorer_inputs.corrections(
            *(part[..., *rows.slices] for part in (weights, evidence.fine, evidence.half))
        )
        place = within.moved(-2 * rows.top, -2 * rows.left)
        _correct(
            picture,
            within.top,
            within.left,
            at_full,
            place.top // 2,
            place.left // 2,
            np.ascontiguousarray(blend.enlarged(at_half, place)),
            np.ascontiguousarray(known.envelope(strip)),
            *scales,
        )
    return picture[:, *tile.moved(-around.top, -around.left).slices]


@kernel
def _correct(
    picture: Floats,
    top: int,
    left: int,
    phases: Floats,
    phase_top: int,
    phase_left: int,
    smooth: Floats,
    envelope: Pixels,
    step: float,
    span: float,
    black: float,
    white: float,
) -> None:
    """Add both corrections to a strip of the picture, within the bounds that the frames set."""
    _, colours, height, width = envelope.shape
    size, gain, half = np.float32(step), np.float32(span), np.float32(0.5)
    floor, ceiling, zero = np.float32(black), np.float32(white), np.float32(0)
    change = np.empty(width + 1, np.float32)
    for c in range(colours):
        for y in range(height):
            even = phases[c, 2 * (y % 2), phase_top + y // 2, phase_left:]
            odd = phases[c, 2 * (y % 2) + 1, phase_top + y // 2, phase_left:]
            for i in range((width + 1) // 2):
                change[2 * i], change[2 * i + 1] = even[i], odd[i]
            values, lows, highs, rest = (
                picture[c, top + y, left:],
                envelope[0, c, y],
                envelope[1, c, y],
                smooth[c, y],
            )
            for x in range(width):
                low, high = -size * np.float32(lows[x]), size * np.float32(highs[x])
                slack = (high - low) * np.float32(_OVERSHOOT)
                # The envelope is rounded towards zero, so the frames may lie a step beyond it.
                lowest = low - size - min(slack, max(low - floor, zero) * half)
                highest = high + size + min(slack, max(ceiling - high, zero) * half)
                value = values[x] + ((change[x] + rest[x]) * gain if slack > zero else zero)
                known = max(lows[x], highs[x]) < ENVELOPE_LIMIT  # or it was cut short
                values[x] = min(max(value, lowest), highest) if known else values[x]
