"""The kernels of the pyramid: split a tile into a band and a coarser picture, and weigh the band.

A tile stays in the cache from the warp to the sums. It is held with a rim, so tiles are
independent of one another and the result is the same however they are shared among threads.
"""

from typing import Any, NamedTuple

import numpy as np

from allsharp.base.jit import kernel, subroutine
from allsharp.base.lanes import (
    LANES,
    above,
    aligned_zeros,
    evens,
    load,
    maximum,
    minimum,
    odds,
    prefetch,
    store,
    weave_first,
    weave_second,
    whole_lanes,
)
from allsharp.base.pixels import Floats, Pixels
from allsharp.fusion.methods.shares import Area, Share, allowance, mark_inside
from allsharp.survey.align.warp import Sampler, sample

TILE_HEIGHT, TILE_WIDTH = 96, 256
RIM = 8
ENVELOPE_LIMIT = 32767
STRENGTH, POSITION, COUNT, PLAIN_STRENGTH, PICTURES = range(5)
"""Sums under the frames' weights, then under equal ones. The two pictures follow, in that order.

A strength is the eighth root of a weight, so `LEAST_STRENGTH` without any energy.
"""
WEIGHT = COUNT
"""`finish_means` turns the sums into means, and puts the total weight in the place of the count."""
LEAST_STRENGTH = 1e-3
LAST_RESORT = 1e-30

_COARSE_RIM = RIM // 2 - 1
_HEIGHT, _WIDTH = TILE_HEIGHT + 2 * RIM, TILE_WIDTH + 2 * RIM
_STRIDE = _WIDTH + 4 * LANES
_ROWS_AHEAD = 3
# Weights are eighth powers. These keep them clear of both ends of float32.
_MOST_STRENGTH = 4e3


class Level(NamedTuple):
    """One level of the pyramid. Pictures are planes: the channels, then the energy so far."""

    height: int
    width: int
    colours: int
    sums: Floats
    """(tiles across, rows, channels + 1, TILE_WIDTH): weighted bands, then the weights."""
    coarse: Floats
    """The picture of the next level, for the frame in hand."""
    envelope: Pixels
    """(tiles across, rows, 2 x colours, TILE_WIDTH) uint16: the least values, negated, then the
    greatest, plus `ENVELOPE_LIMIT`. It is empty on levels that keep none."""
    envelope_scale: float
    envelope_zero: float
    means: Floats
    """(rows, planes, columns) sums of the coarser picture, or empty: see `STRENGTH`."""
    gain: float
    """The factor on this band's energy, which is then added to that of the finer levels."""
    floor: float
    """Added to the energy before weighing, so that frames with only noise count alike."""


class Scratch(NamedTuple):
    """One thread's tile."""

    fine: Floats
    coarse: Floats
    energy: Floats
    lines: Floats
    inside: Floats
    """1 where the frame counts, else 0."""


def scratch(channels: int) -> Scratch:
    return Scratch(
        aligned_zeros(channels + 1, _HEIGHT, _STRIDE),
        aligned_zeros(channels, _HEIGHT // 2, whole_lanes(_STRIDE // 2)),
        aligned_zeros(_HEIGHT, _STRIDE),
        aligned_zeros(3, _STRIDE),
        aligned_zeros(TILE_HEIGHT, _STRIDE),
    )


@subroutine
def _reduce(tile: Scratch, height: int, width: int) -> None:
    """The 1-4-6-4-1 filter at every second pixel. Coarse (y, x) lies on fine (2y + 2, 2x + 2)."""
    fine, coarse, lines = tile.fine, tile.coarse, tile.lines
    for c in range(coarse.shape[0]):
        for y in range(height // 2 - 2):
            for x in range(0, width, LANES):
                outer = load(fine, (c, 2 * y, x)) + load(fine, (c, 2 * y + 4, x))
                inner = load(fine, (c, 2 * y + 1, x)) + load(fine, (c, 2 * y + 3, x))
                store(lines, (0, x), outer + inner * 4 + load(fine, (c, 2 * y + 2, x)) * 6)
            for x in range(0, width - 4, 2 * LANES):
                a, b = load(lines, (0, x)), load(lines, (0, x + LANES))
                d, e = load(lines, (0, x + 2)), load(lines, (0, x + 2 + LANES))
                f, g = load(lines, (0, x + 4)), load(lines, (0, x + 4 + LANES))
                total = evens(a + f + d * 6, b + g + e * 6) + odds(a + d, b + e) * 4
                store(coarse, (c, y, x // 2), total * (1 / 256))


@subroutine
def _repeat_edges(planes: Floats, top: int, left: int, bottom: int, right: int) -> None:
    """Repeat the edges of a rectangle three pixels outwards, as far as the planes go."""
    rows, columns = planes.shape[1], planes.shape[2]
    for c in range(planes.shape[0]):
        for y in range(rows if left > 0 or right + 2 < columns else 0):
            for step in range(3):
                if left - step > 0:
                    planes[c, y, left - step - 1] = planes[c, y, left]
                if right + step < columns:
                    planes[c, y, right + step] = planes[c, y, right - 1]
        for step in range(3):
            for x in range(0, columns, LANES):
                if top - step > 0:
                    store(planes, (c, top - step - 1, x), load(planes, (c, top, x)))
                if bottom + step < rows:
                    store(planes, (c, bottom + step, x), load(planes, (c, bottom - 1, x)))


@subroutine
def _widen(coarse: Floats, c: int, y: int, x: int) -> tuple[Any, Any]:
    left, middle, right = (
        load(coarse, (c, y, x)),
        load(coarse, (c, y, x + 1)),
        load(coarse, (c, y, x + 2)),
    )
    even, odd = (left + right + middle * 6) * (1 / 64), (middle + right) * (1 / 16)
    return weave_first(even, odd), weave_second(even, odd)


@subroutine
def _subtract_coarse(tile: Scratch, level: Level, height: int, width: int, inherits: bool) -> None:
    """Leave the band in `fine` and its square in `energy`, from four pixels inside the rim on."""
    fine, coarse, energy = tile.fine, tile.coarse, tile.energy
    channels, gain = coarse.shape[0], level.gain
    for c in range(channels):
        for x in range(4, width - 4, 2 * LANES):
            before, here = _widen(coarse, c, 0, x // 2 - 2), _widen(coarse, c, 1, x // 2 - 2)
            for y in range(4, height - 4, 2):
                after = _widen(coarse, c, y // 2, x // 2 - 2)
                for half in range(2):
                    column = x + half * LANES
                    upper = load(fine, (c, y, column)) - (
                        before[half] + after[half] + here[half] * 6
                    )
                    lower = load(fine, (c, y + 1, column)) - (here[half] + after[half]) * 4
                    store(fine, (c, y, column), upper)
                    store(fine, (c, y + 1, column), lower)
                    if c < level.colours:
                        upper, lower = upper * upper * gain, lower * lower * gain
                        if c:
                            upper = upper + load(energy, (y, column))
                            lower = lower + load(energy, (y + 1, column))
                        elif inherits:
                            upper = upper + load(fine, (channels, y, column))
                            lower = lower + load(fine, (channels, y + 1, column))
                        store(energy, (y, column), upper)
                        store(energy, (y + 1, column), lower)
                before, here = here, after


@subroutine
def _smooth(a: Any, b: Any, c: Any, d: Any, e: Any, f: Any, g: Any) -> Any:
    return (a + g) + (b + f) * 6 + (c + e) * 15 + d * 20


@subroutine
def _across(plane: Floats, y: int, x: int) -> Any:
    return _smooth(
        load(plane, (y, x - 3)),
        load(plane, (y, x - 2)),
        load(plane, (y, x - 1)),
        load(plane, (y, x)),
        load(plane, (y, x + 1)),
        load(plane, (y, x + 2)),
        load(plane, (y, x + 3)),
    )


@subroutine
def _down(plane: Floats, y: int, x: int) -> Any:
    return _smooth(
        load(plane, (y - 3, x)),
        load(plane, (y - 2, x)),
        load(plane, (y - 1, x)),
        load(plane, (y, x)),
        load(plane, (y + 1, x)),
        load(plane, (y + 2, x)),
        load(plane, (y + 3, x)),
    )


@subroutine
def _widen_envelope(level: Level, tile: Scratch, partly: bool, area: Area) -> None:
    top, left, height, width = area
    envelope, fine, colours = level.envelope, tile.fine, level.colours
    column, scale = left // TILE_WIDTH, level.envelope_scale
    for y in range(height):
        for c in range(colours):
            for x in range(0, width, LANES):
                inside = load(tile.inside, (y, x)) if partly else above(1, 0)
                value = (load(fine, (c, y + RIM, x + RIM)) - level.envelope_zero) * scale
                value = maximum(minimum(value, ENVELOPE_LIMIT), -ENVELOPE_LIMIT)
                low, high = (column, top + y, c, x), (column, top + y, colours + c, x)
                prefetch(envelope, (column, top + y + _ROWS_AHEAD, 2 * c, 2 * x))
                store(
                    envelope, low, maximum(load(envelope, low), (ENVELOPE_LIMIT - value) * inside)
                )
                store(
                    envelope, high, maximum(load(envelope, high), (ENVELOPE_LIMIT + value) * inside)
                )


@subroutine
def _accumulate(sums: Floats, y: int, plane: int, x: int, value: Any) -> None:
    prefetch(sums, (y + 2, plane, x))
    store(sums, (y, plane, x), load(sums, (y, plane, x)) + value)


@subroutine
def _halved(lines: Floats, line: int, x: int) -> Any:
    return evens(load(lines, (line, x)), load(lines, (line, x + LANES)))


@subroutine
def _pass_on(level: Level, tile: Scratch, share: Share, partly: bool, area: Area, y: int) -> None:
    """One even row of the coarser picture and its energy: to the next level, and to the means."""
    top, left, _, width = area
    channels, row, means = tile.coarse.shape[0], (top + y) // 2, level.means
    for x in range(0, width, 2 * LANES):
        column = (left + x) // 2
        store(level.coarse, (channels, row, column), _halved(tile.lines, 0, x))
        prefetch(level.coarse, (channels, row + _ROWS_AHEAD, column))
        weight, strength = _halved(tile.lines, 1, x), _halved(tile.lines, 2, x)
        counts = (_halved(tile.inside, y, x) if partly else above(1, 0)) * share.say
        counts = counts + above(share.least, 0) * 1e-9
        if len(means):
            _accumulate(means, row, STRENGTH, column, weight * strength)
            _accumulate(means, row, POSITION, column, weight * share.position)
            _accumulate(means, row, COUNT, column, counts)
            _accumulate(means, row, PLAIN_STRENGTH, column, counts * strength)
        for k in range(channels):
            prefetch(level.coarse, (k, row + _ROWS_AHEAD, column))
            passed = load(tile.coarse, (k, y // 2 + _COARSE_RIM, x // 2 + _COARSE_RIM))
            store(level.coarse, (k, row, column), passed)
            if len(means):
                _accumulate(means, row, PICTURES + k, column, weight * passed)
                _accumulate(means, row, PICTURES + channels + k, column, counts * passed)


@subroutine
def _pass_on_nothing(level: Level, area: Area) -> None:
    top, left, height, width = area
    for y in range(0, height, 2):
        for x in range(0, width, 2 * LANES):
            store(level.coarse, (len(level.coarse) - 1, (top + y) // 2, (left + x) // 2), 0)


@subroutine
def _pass_on_picture(level: Level, tile: Scratch, area: Area) -> None:
    top, left, height, width = area
    for k in range(tile.coarse.shape[0]):
        for y in range(0, height, 2):
            for x in range(0, width, 2 * LANES):
                prefetch(level.coarse, (k, (top + y) // 2 + _ROWS_AHEAD, (left + x) // 2))
                passed = load(tile.coarse, (k, y // 2 + _COARSE_RIM, x // 2 + _COARSE_RIM))
                store(level.coarse, (k, (top + y) // 2, (left + x) // 2), passed)


@subroutine
def _weigh(level: Level, tile: Scratch, share: Share, partly: bool, area: Area) -> None:
    """Add the band to the sums, weighted by its smoothed energy, and pass that energy on."""
    fine, energy, lines, sums = tile.fine, tile.energy, tile.lines, level.sums
    top, left, height, width = area
    scale = np.float32(LEAST_STRENGTH / level.floor)
    channels, column = tile.coarse.shape[0], left // TILE_WIDTH
    for y in range(RIM - 3, RIM + height + 3):  # in place: each row moves to the one above
        for x in range(0, width, LANES):
            store(energy, (y - 1, x), _across(energy, y, x + RIM))
    for y in range(height):
        for x in range(0, width, LANES):
            inside = load(tile.inside, (y, x)) if partly else above(1, 0)
            total = maximum(_down(energy, y + RIM - 1, x) * (1 / 4096) - share.excess, 0)
            strength = minimum(total * scale + LEAST_STRENGTH, _MOST_STRENGTH)
            weight = strength * strength
            weight = weight * weight
            store(lines, (0, x), total * inside)
            store(lines, (1, x), maximum(weight * weight * (inside * share.say), share.least))
            store(lines, (2, x), strength)
        for k in range(channels + 1):
            for x in range(0, width, LANES):
                at, weight = (column, top + y, k, x), load(lines, (1, x))
                prefetch(sums, (column, top + y + _ROWS_AHEAD, k, x))
                band = load(fine, (k, y + RIM, x + RIM)) if k < channels else above(1, 0)
                store(sums, at, load(sums, at) + weight * band)
        if y % 2 == 0:
            _pass_on(level, tile, share, partly, area, y)


@subroutine
def _with_rim(side: int) -> int:
    return side + side % 2 + 2 * RIM


@subroutine
def _fetch(level: Level, planes: Floats, area: Area, fine: Floats) -> None:
    """A tile with its rim, from the planes that the level before passed on."""
    top, left, height, width = area
    for c in range(planes.shape[0]):
        for y in range(_with_rim(height)):
            row = min(max(top + y - RIM, 0), level.height - 1)
            for x in range(0, _with_rim(width), LANES):
                start = left + x - RIM
                if 0 <= start <= level.width - LANES:
                    prefetch(planes, (c, row + _ROWS_AHEAD, start))
                    store(fine, (c, y, x), load(planes, (c, row, start)))
                    continue
                for lane in range(LANES):
                    column = min(max(start + lane, 0), level.width - 1)
                    fine[c, y, x + lane] = planes[c, row, column]


@kernel
def add_strip(
    level: Level, tile: Scratch, share: Share, frame: Sampler, finer: Floats, top: int
) -> None:
    """One row of tiles: from the `finer` level's planes or, if there are none, from the frame."""
    inherits = len(finer) > 0
    for left in range(0, level.width, TILE_WIDTH):
        height, width = min(TILE_HEIGHT, level.height - top), min(TILE_WIDTH, level.width - left)
        area, rows, columns = (top, left, height, width), _with_rim(height), _with_rim(width)
        least, most = allowance(share, area, 0)
        is_out = most == 0 and share.least == 0
        if is_out:
            _pass_on_nothing(level, area)
            if allowance(share, area, share.reach)[1] == 0:
                continue
        if inherits:
            _fetch(level, finer, area, tile.fine)
        else:
            sample(frame, top - RIM, left - RIM, rows, columns, tile.fine)
        _reduce(tile, rows, columns)
        # Collapsing will repeat the coarse picture's edges, so the band is taken from the same.
        _repeat_edges(
            tile.coarse,
            _COARSE_RIM - top // 2,
            _COARSE_RIM - left // 2,
            _COARSE_RIM + (level.height + 1 - top) // 2,
            _COARSE_RIM + (level.width + 1 - left) // 2,
        )
        if is_out:
            _pass_on_picture(level, tile, area)
            continue
        partly = mark_inside(share, area, least < 1, tile.lines, tile.inside)
        if len(level.envelope):
            _widen_envelope(level, tile, partly, area)
        _subtract_coarse(tile, level, rows, columns, inherits)
        _weigh(level, tile, share, partly, area)


@kernel
def finish_means(level: Level, top: int) -> None:
    """Those of one row of tiles, once all frames are added."""
    sums, means = level.sums, level.means
    channels = sums.shape[2] - 1
    for y in range(top, min(top + TILE_HEIGHT, level.height), 2):
        for x in range(0, level.width, 2 * LANES):
            (tile, at), row, column = divmod(x, TILE_WIDTH), y // 2, x // 2
            weight = maximum(_halved(sums[tile, y], channels, at), LAST_RESORT)
            count = maximum(load(means, (row, COUNT, column)), 1e-9)
            for plane in range(means.shape[1]):
                is_plain = plane == PLAIN_STRENGTH or plane >= PICTURES + channels
                mean = load(means, (row, plane, column)) / (count if is_plain else weight)
                store(means, (row, plane, column), weight if plane == WEIGHT else mean)
