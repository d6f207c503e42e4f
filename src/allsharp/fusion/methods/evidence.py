"""From a blend's sums to what the default method's network needs to know of one region."""

from typing import Any

import numpy as np

from allsharp.base.jit import kernel, subroutine
from allsharp.base.lanes import (
    LANES,
    above,
    evens,
    load,
    maximum,
    odds,
    store,
    whole_lanes,
)
from allsharp.base.pixels import Floats
from allsharp.fusion.methods import bands
from allsharp.fusion.methods.blend import Blend
from allsharp.networks import restorer_inputs as inputs
from allsharp.networks.restorer_inputs import Evidence
from allsharp.tiles import Region


def gather(blend: Blend, depth: int, cells: Region) -> tuple[Floats, Evidence]:
    """The (channels, 4, H, W) phases of the pyramid's picture at a level, and the evidence there.

    The level above must have been collapsed, and `cells` is in its pixels.
    """
    level, stack = blend.levels[depth], blend.stack
    evidence = Evidence.room(stack.colours, *cells.shape)
    picture = np.empty((stack.channels, *evidence.fine.shape[2:]), np.float32)
    scale = 1 / (stack.signal.span * blend.unit)
    coarse = rimmed(blend.picture(depth + 1), cells)
    depths = rimmed(level.means[None, :, bands.POSITION, : blend.canvas(depth + 1).width], cells)[0]
    if depth + 1 < len(blend.levels):
        evidence.half[inputs.NEXT_BAND, ..., : cells.width] = blend.band(depth + 1, cells)[
            : stack.colours
        ]
        evidence.half[inputs.NEXT_BAND, ..., cells.width :] = 0
        wider = _wider_depths(blend.levels[depth + 1].means, cells)
    else:
        evidence.half[inputs.NEXT_BAND], wider = 0, np.ascontiguousarray(depths[1:-1, 1:])
    _fill_fine(level, coarse, cells.top, cells.left, cells.width, scale, picture, evidence.fine)
    _fill_half(level, coarse, depths, wider, cells.top, cells.left, scale, evidence)
    return picture, evidence


def rimmed(planes: Floats, region: Region) -> Floats:
    """A region of (C, H, W) planes with one pixel around it and spare lanes, edges repeated."""
    out = np.empty((len(planes), region.height + 2, whole_lanes(region.width) + LANES), np.float32)
    known = region.grown(1, within=Region(0, 0, *planes.shape[1:]))
    inner = known.moved(1 - region.top, 1 - region.left)
    out[:, *inner.slices] = planes[:, *known.slices]
    repeat_outwards(out, inner)
    return out


def repeat_outwards(planes: Floats, inner: Region) -> None:
    """Fill all of (..., H, W) planes from the edges of a part."""
    rows = inner.slices[0]
    planes[..., rows, : inner.left] = planes[..., rows, inner.left, None]
    planes[..., rows, inner.right :] = planes[..., rows, inner.right - 1, None]
    planes[..., : inner.top, :] = planes[..., inner.top, None, :]
    planes[..., inner.bottom :, :] = planes[..., inner.bottom - 1, None, :]


def _wider_depths(means: Floats, cells: Region) -> Floats:
    """Those of the level above, each repeated over its four cells."""
    half = cells.reduced(2)
    depths = means[:, bands.POSITION][half.slices].repeat(2, 0).repeat(2, 1)
    out = np.zeros((cells.height, whole_lanes(cells.width)), np.float32)
    out[:, : cells.width] = depths[cells.moved(-2 * half.top, -2 * half.left).slices]
    return out


@subroutine
def doubled(planes: Floats, c: int, y: int, x: int, lower: int) -> tuple[Any, Any]:
    """From `rimmed` planes, the pyramid's enlargement: even and odd columns of one of two rows."""
    even = odd = above(0, 1)
    for row in range(lower, 3):
        share = 0.5 if lower else 0.75 if row == 1 else 0.125
        here, after = load(planes, (c, y + row, x + 1)), load(planes, (c, y + row, x + 2))
        even = even + (load(planes, (c, y + row, x)) + after + here * 6) * (share / 8)
        odd = odd + (here + after) * (share / 2)
    return even, odd


@kernel
def _fill_fine(
    level: bands.Level,
    coarse: Floats,
    top: int,
    left: int,
    width: int,
    scale: float,
    picture: Floats,
    fine: Floats,
) -> None:
    channels, colours, sums = len(picture), level.colours, level.sums
    first, step = 2 * left // LANES * LANES, 1 / level.envelope_scale
    lines = np.zeros((3, 2 * picture.shape[3] + 2 * LANES), np.float32)
    for y in range(2 * picture.shape[2]):
        row = min(2 * top + y, level.height - 1)
        for c in range(channels):
            for x in range(first, min(2 * (left + width), level.width), LANES):
                tile, at = divmod(x, bands.TILE_WIDTH)
                band = load(sums, (tile, row, c, at)) / load(sums, (tile, row, channels, at))
                store(lines, (2, x - first), band)
                for side in range(2 if c < colours else 0):
                    bound = load(level.envelope, (tile, row, side * colours + c, at))
                    store(lines, (side, x - first), bound - bands.ENVELOPE_LIMIT)
            for x in range(0, picture.shape[3], LANES):
                smooth, at = doubled(coarse, c, y // 2, x, y % 2), 2 * (left + x) - first
                for column in range(2):
                    phase, band = 2 * (y % 2) + column, _phase(lines, 2, at, column)
                    value = smooth[column] + band
                    store(picture, (c, phase, y // 2, x), value)
                    if c < colours:
                        low, high = _phase(lines, 0, at, column), _phase(lines, 1, at, column)
                        # A bound that was cut short, or that no frame has set, says nothing.
                        known = above(bands.ENVELOPE_LIMIT, maximum(low, high))
                        known = known * above(low + high, -2) * scale
                        value = value - level.envelope_zero
                        store(
                            fine, (inputs.LOW, c, phase, y // 2, x), (low * -step - value) * known
                        )
                        store(
                            fine, (inputs.HIGH, c, phase, y // 2, x), (high * step - value) * known
                        )
                        store(fine, (inputs.BAND, c, phase, y // 2, x), band * scale)


@subroutine
def _phase(lines: Floats, line: int, x: int, column: int) -> Any:
    first, second = load(lines, (line, x)), load(lines, (line, x + LANES))
    return odds(first, second) if column else evens(first, second)


@subroutine
def _apart(first: Any, second: Any) -> Any:
    return maximum(first - second, second - first)


@kernel
def _fill_half(
    level: bands.Level,
    coarse: Floats,
    depths: Floats,
    wider: Floats,
    top: int,
    left: int,
    scale: float,
    evidence: Evidence,
) -> None:
    _, half, context = evidence
    means, channels, colours = level.means, len(coarse), level.colours
    for y in range(half.shape[2]):
        for x in range(0, half.shape[3], LANES):
            row, column = top + y, left + x
            brightness = above(0, 1)
            for c in range(colours):
                value = load(coarse, (c, y + 1, x + 1))
                sharpest = load(means, (row, bands.PICTURES + c, column))
                mean = load(means, (row, bands.PICTURES + channels + c, column))
                store(half, (inputs.SHARPEST, c, y, x), (sharpest - value) * scale)
                store(half, (inputs.MEAN, c, y, x), (mean - value) * scale)
                at = inputs.NEXT_BAND, c, y, x
                store(half, at, load(half, at) * scale)
                brightness = brightness + (value - level.envelope_zero) * (scale / colours)
            least = bands.LEAST_STRENGTH
            strength = maximum(load(means, (row, bands.STRENGTH, column)), least)
            plain = maximum(load(means, (row, bands.PLAIN_STRENGTH, column)), least)
            usual_weight = strength * strength
            usual_weight = usual_weight * usual_weight
            weight, depth = load(means, (row, bands.WEIGHT, column)), load(depths, (y + 1, x + 1))
            across = _apart(load(depths, (y + 1, x)), load(depths, (y + 1, x + 2)))
            down = _apart(load(depths, (y, x + 1)), load(depths, (y + 2, x + 1)))
            store(context, (inputs.BRIGHTNESS, y, x), brightness)
            store(context, (inputs.STRENGTH, y, x), strength * (1 / least))
            store(context, (inputs.PLAIN_STRENGTH, y, x), plain * (1 / least))
            store(context, (inputs.AVERAGED, y, x), weight / (usual_weight * usual_weight))
            store(context, (inputs.DEPTH_STEP, y, x), across + down)
            store(context, (inputs.DEPTH_CHANGE, y, x), _apart(depth, load(wider, (y, x))))
