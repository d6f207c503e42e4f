"""Full colour from a Bayer mosaic, a tile at a time.

It follows Pekkucuksen and Altunbasak, "Gradient based threshold free color filter array
interpolation" (2010). The difference between green and the other colour is estimated along rows
and along columns, and each of the four directions counts by how steady that difference is there.
"""

from typing import Any

import numpy as np

from allsharp.base.jit import kernel, subroutine
from allsharp.base.lanes import LANES, aligned_zeros, load, maximum, minimum, store
from allsharp.base.pixels import Floats, Pixels
from allsharp.tiles import Region

REACH = 10
"""How far from a pixel the samples lie that decide it."""

_ROWS, _COLUMNS = 64, 256
# The tile lies within a plane, with its margin and room for the loads that run past that.
_TOP, _LEFT = REACH, 2 * LANES
_SHAPE = _ROWS + 2 * _TOP, _COLUMNS + 2 * _LEFT + LANES
_FLOOR = 64.0  # of the summed changes; less is rounding


def demosaic(mosaic: Pixels, cell: Pixels, region: Region) -> Pixels:
    """(H, W, 3) for a region of a uint16 mosaic. `cell` has the colours of its first 2 x 2."""
    out = np.empty((*region.shape, 3), np.uint16)
    # For each of the two kinds of row: 1 where it has red, green or blue.
    colours = np.tile(np.roll(cell, (-region.top, -region.left), (0, 1)), LANES // 2)
    sites = (colours == np.arange(3)[:, None, None]).astype(np.float32)
    planes = tuple(aligned_zeros(*_SHAPE) for _ in range(8))
    _demosaic(mosaic, region.top, region.left, sites, planes, out.reshape(region.height, -1))
    return out


@subroutine
def _mirrored(index: int, size: int) -> int:
    """About the first and the last, which keeps each sample's colour."""
    index = abs(index) % (2 * size - 2)
    return min(index, 2 * size - 2 - index)


@subroutine
def _fetch(mosaic: Pixels, top: int, left: int, rows: int, tile: Floats) -> None:
    height, width = mosaic.shape
    start, stop = _LEFT - LANES, _LEFT + _COLUMNS + LANES
    for y in range(rows + 2 * _TOP):
        line = _mirrored(top + y - _TOP, height)
        for x in range(start, stop, LANES):
            column = left + x - _LEFT
            if 0 <= column <= width - LANES:
                store(tile, (y, x), load(mosaic, (line, column)))
            elif column < width + REACH:
                for lane in range(LANES):
                    tile[y, x + lane] = mosaic[line, _mirrored(column + lane, width)]


@subroutine
def _excess(tile: Floats, y: int, x: int, down: int, right: int) -> Any:
    """Each sample less the other colour of its row or column (Hamilton and Adams, 1997)."""
    near = load(tile, (y - down, x - right)) + load(tile, (y + down, x + right))
    far = load(tile, (y - 2 * down, x - 2 * right)) + load(tile, (y + 2 * down, x + 2 * right))
    return (load(tile, (y, x)) - near) * 0.5 + far * 0.25


@subroutine
def _change(plane: Floats, y: int, x: int, down: int, right: int) -> Any:
    step = load(plane, (y - down, x - right)) - load(plane, (y + down, x + right))
    return maximum(step, 0.0 - step)


@subroutine
def _sum(plane: Floats, y: int, x: int, down: int, right: int) -> Any:
    """Of three in a line."""
    ends = load(plane, (y - down, x - right)) + load(plane, (y + down, x + right))
    return ends + load(plane, (y, x))


@subroutine
def _steadiness(changes: Floats, y: int, x: int) -> Any:
    total = (
        _sum(changes, y - 1, x, 0, 1) + _sum(changes, y, x, 0, 1) + _sum(changes, y + 1, x, 0, 1)
    )
    total = total + _FLOOR
    return 1.0 / (total * total)


@subroutine
def _ahead(plane: Floats, y: int, x: int, down: int, right: int) -> Any:
    """A mean of the pixel and the next two in one direction."""
    near = load(plane, (y, x)) * 0.56 + load(plane, (y + down, x + right)) * 0.35
    return near + load(plane, (y + 2 * down, x + 2 * right)) * 0.09


@subroutine
def _weights(along: Floats, upright: Floats, y: int, x: int) -> Any:
    """Of left, right, up and down."""
    left, right = load(along, (y, x - 1)), load(along, (y, x + 1))
    up, down = load(upright, (y - 1, x)), load(upright, (y + 1, x))
    share = 1.0 / (left + right + up + down)
    return left * share, right * share, up * share, down * share


@subroutine
def _between(plane: Floats, weights: Any, y: int, x: int) -> Any:
    across = weights[0] * load(plane, (y, x - 1)) + weights[1] * load(plane, (y, x + 1))
    return across + weights[2] * load(plane, (y - 1, x)) + weights[3] * load(plane, (y + 1, x))


@subroutine
def _diagonal(plane: Floats, y: int, x: int) -> Any:
    above = load(plane, (y - 1, x - 1)) + load(plane, (y - 1, x + 1))
    return (above + load(plane, (y + 1, x - 1)) + load(plane, (y + 1, x + 1))) * 0.25


@subroutine
def _green(sites: Floats, planes: Any, rows: int) -> None:
    """Green less the sample, where that is red or blue; and the steadiness along both axes."""
    tile, across, upright, across_change, upright_change, across_weight, upright_weight = planes[:7]
    difference, end = planes[7], rows + 2 * _TOP
    start, stop = _LEFT - LANES, _LEFT + _COLUMNS + LANES
    for y in range(2, end - 2):
        sign = load(sites, (1, y & 1, 0)) * 2.0 - 1.0
        for x in range(start, stop, LANES):
            store(across, (y, x), sign * _excess(tile, y, x, 0, 1))
            store(upright, (y, x), sign * _excess(tile, y, x, 1, 0))
    for y in range(3, end - 3):
        for x in range(start, stop, LANES):
            store(across_change, (y, x), _change(across, y, x, 0, 1))
            store(upright_change, (y, x), _change(upright, y, x, 1, 0))
    for y in range(4, end - 4):
        for x in range(start, stop, LANES):
            store(across_weight, (y, x), _steadiness(across_change, y, x))
            store(upright_weight, (y, x), _steadiness(upright_change, y, x))
    for y in range(_TOP - 2, end - _TOP + 2):
        for x in range(start, stop, LANES):
            left, right, up, down = _weights(across_weight, upright_weight, y, x)
            level = left * _ahead(across, y, x, 0, -1) + right * _ahead(across, y, x, 0, 1)
            level = level + up * _ahead(upright, y, x, -1, 0) + down * _ahead(upright, y, x, 1, 0)
            store(difference, (y, x), level)


@subroutine
def _red_and_blue(sites: Floats, planes: Any, rows: int, out: Pixels, top: int, left: int) -> None:
    # The first four after the tile are free again.
    tile, to_red, to_blue, finished, _, across_weight, upright_weight, difference = planes
    for y in range(_TOP - 1, rows + _TOP + 1):
        is_red, is_blue = load(sites, (0, y & 1, 0)), load(sites, (2, y & 1, 0))
        for x in range(_LEFT - LANES, _LEFT + _COLUMNS + LANES, LANES):
            own, other = load(difference, (y, x)), _diagonal(difference, y, x)
            store(to_red, (y, x), is_red * own + is_blue * other)
            store(to_blue, (y, x), is_blue * own + is_red * other)
    for y in range(_TOP, rows + _TOP):
        is_green = load(sites, (1, y & 1, 0))
        for x in range(_LEFT, _LEFT + _COLUMNS, LANES):
            weights = _weights(across_weight, upright_weight, y, x)
            green = load(tile, (y, x)) + (1.0 - is_green) * load(difference, (y, x))
            red = green - load(to_red, (y, x)) - is_green * _between(to_red, weights, y, x)
            blue = green - load(to_blue, (y, x)) - is_green * _between(to_blue, weights, y, x)
            store(finished, (0, x - _LEFT), minimum(maximum(red + 0.5, 0.0), 65535.0))
            store(finished, (1, x - _LEFT), minimum(maximum(green + 0.5, 0.0), 65535.0))
            store(finished, (2, x - _LEFT), minimum(maximum(blue + 0.5, 0.0), 65535.0))
        target = out[top + y - _TOP, 3 * left :]
        for x in range(min(len(target) // 3, _COLUMNS)):
            for colour in range(3):  # an index that cannot be negative lets this be vectorised
                target[np.uint64(3 * x + colour)] = np.int32(finished[colour, x])


@kernel
def _demosaic(mosaic: Pixels, top: int, left: int, sites: Floats, planes: Any, out: Pixels) -> None:
    """`out` is (H, 3 W)."""
    for y in range(0, out.shape[0], _ROWS):
        rows = min(_ROWS, out.shape[0] - y)
        for x in range(0, out.shape[1] // 3, _COLUMNS):
            _fetch(mosaic, top + y, left + x, rows, planes[0])
            _green(sites, planes, rows)
            _red_and_blue(sites, planes, rows, out, y, x)
