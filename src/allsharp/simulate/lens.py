"""What a lens sees of layered surfaces.

A ray through the point `u` of the aperture, bound for pixel `x`, meets a layer at `x + r u`,
where `r` is the layer's signed blur radius. Rays are bundled by quarter of the aperture, and each
bundle passes through the layers from front to back. So a blurred occluder lets the lens see what
lies behind it, and only through the side of the aperture that is clear.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allsharp.base.jit import kernel, subroutine
from allsharp.base.pixels import Floats
from allsharp.simulate.aperture import LEVEL_DENSITY, QUARTERS, Aperture, taps_up_to

Integers = NDArray[Any]

_TILE = 256  # bounds the running sums, and so their rounding error in float32
_RUN = 64  # pixels of a row that are blurred together


class Layer(NamedTuple):
    """One surface. A scene is a sequence of these from front to back, the last one opaque."""

    light: Floats
    """(H, W, 4): linear RGB times coverage, then coverage. White is 1; highlights exceed it."""
    depth: Floats
    """(H, W): 0 is near and 1 far. It must carry on smoothly where the layer is transparent."""


def pinhole(layers: Sequence[Layer]) -> tuple[Floats, Floats]:
    """The sharp view in linear light, and the depth of the layer that gives each pixel most."""
    height, width = layers[0].depth.shape
    view = np.zeros((height, width, 3), np.float32)
    depth, largest = np.zeros((2, height, width), np.float32)
    clear = np.ones((height, width), np.float32)
    for layer in layers:
        _put_behind(layer.light, layer.depth, view, depth, largest, clear)
    return view, depth


def defocus(
    layers: Sequence[Layer], *, focus: float, blur: float, aperture: Aperture, tolerance: float = 0
) -> Floats:
    """The (H, W, 3) view in linear light. A layer's blur radius is `blur * (depth - focus)` px.

    A radius up to `tolerance` leaves no blur, and takes from larger ones as variances do.
    Beyond its borders the scene is taken to be mirrored.
    """
    height, width = layers[0].depth.shape
    farthest = max(max(layer.depth.max() - focus, focus - layer.depth.min()) for layer in layers)
    taps = taps_up_to(aperture, blur * float(farthest))
    view = np.empty((height, width, 3), np.float32)
    for top in range(0, height, _TILE):
        for left in range(0, width, _TILE):
            tile = np.s_[top : top + _TILE, left : left + _TILE]
            rows, columns = min(_TILE, height - top), min(_TILE, width - left)
            seen = np.zeros((rows, columns, 3), np.float32)
            clear = np.ones((rows, QUARTERS, columns), np.float32)
            for layer in layers:
                levels = _levels(
                    (layer.depth[tile] - np.float32(focus)) * np.float32(blur), tolerance
                )
                levels += len(taps.reaches) // 2
                reach = max(taps.reaches[int(levels.min())], taps.reaches[int(levels.max()) + 1])
                sums, counts = _running_sums(layer.light, top, left, rows, columns, reach + 1)
                _add_layer(sums, counts, reach + 1, levels, *taps, clear, seen)
            view[tile] = seen
    return np.maximum(view, 0, out=view)


def _levels(radius: Floats, tolerance: float) -> Floats:
    seen = np.sqrt(np.maximum(radius**2 - tolerance**2, 0)) if tolerance else np.abs(radius)
    levels: Floats = np.copysign(LEVEL_DENSITY * (np.sqrt(1 + seen) - 1), radius)
    return levels


@kernel
def _put_behind(
    light: Floats, its_depth: Floats, view: Floats, depth: Floats, largest: Floats, clear: Floats
) -> None:
    for y in range(view.shape[0]):
        for x in range(view.shape[1]):
            for channel in range(3):
                view[y, x, channel] += clear[y, x] * light[y, x, channel]
            share = clear[y, x] * light[y, x, 3]
            clear[y, x] -= share
            if share > largest[y, x]:
                largest[y, x], depth[y, x] = share, its_depth[y, x]


@subroutine
def _mirrored(index: int, size: int) -> int:
    if 0 <= index < size:
        return index
    index %= 2 * size
    return min(index, 2 * size - 1 - index)


@kernel
def _running_sums(
    light: Floats, top: int, left: int, height: int, width: int, margin: int
) -> tuple[Floats, Integers]:
    """Row sums of a tile and its margin, and area sums of (touched + opaque) pixels."""
    rows, columns = height + 2 * margin, width + 2 * margin
    sums = np.empty((rows, columns + 1, 4), np.float32)
    counts = np.zeros((rows + 1, columns + 1), np.int32)
    sources = np.empty(columns, np.uint32)
    for x in range(columns):
        sources[x] = _mirrored(left + x - margin, light.shape[1])
    for y in range(rows):
        row, out = light[_mirrored(top + y - margin, light.shape[0])], sums[y]
        above, below = counts[y, 1:], counts[y + 1, 1:]
        red = green = blue = cover = np.float32(0)
        count = 0
        for x in range(columns):
            out[x, 0], out[x, 1], out[x, 2], out[x, 3] = red, green, blue, cover
            source = sources[x]
            red += row[source, 0]
            green += row[source, 1]
            blue += row[source, 2]
            cover += row[source, 3]
            count += (row[source, 3] > 0) + (row[source, 3] >= 1)
            below[x] = above[x] + count
        out[columns, 0], out[columns, 1], out[columns, 2] = red, green, blue
        out[columns, 3] = cover
    return sums, counts


@subroutine
def _convolve(
    sums: Floats, origin: int, offsets: Integers, weights: Floats, out: Floats, size: int
) -> None:
    # Four taps a pass, over slices that start at 0, is the form that compiles to vector code.
    for i in range(size):
        out[i] = 0
    for tap in range(0, len(weights), 4):
        a, b = sums[origin + offsets[tap] :], sums[origin + offsets[tap + 1] :]
        c, d = sums[origin + offsets[tap + 2] :], sums[origin + offsets[tap + 3] :]
        wa, wb, wc, wd = weights[tap], weights[tap + 1], weights[tap + 2], weights[tap + 3]
        for i in range(size):
            out[i] += wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]


@subroutine
def _spread(level: int, levels: Floats, shares: Floats) -> tuple[int, int]:
    """Write each pixel's share of the kernel at `level`; give the span that has any."""
    first, last = len(levels), 0
    for x in range(len(levels)):
        share = max(np.float32(1) - abs(levels[x] - np.float32(level)), np.float32(0))
        for channel in range(4):
            shares[4 * x + channel] = share
        if share > 0:
            first, last = min(first, x), x + 1
    # Whole vectors are quicker than a ragged end.
    return first // 8 * 8, min((last + 7) // 8 * 8, len(levels))


@kernel
def _add_layer(
    sums: Floats,
    counts: Integers,
    margin: int,
    levels: Floats,
    starts: Integers,
    rows: Integers,
    columns: Integers,
    weights: Floats,
    reaches: Integers,
    shares: Floats,
    clear: Floats,
    seen: Floats,
) -> None:
    """Add one layer's light to `seen`, and take its shadow off `clear` (row, quarter, column)."""
    height, width = levels.shape
    stride, flat = sums.shape[1], sums.ravel()
    offsets = (rows * stride + columns) * 4
    blurred = np.empty((QUARTERS + 1, 4 * _RUN), np.float32)
    one_level, level_shares = np.empty(4 * _RUN, np.float32), np.empty(4 * _RUN, np.float32)
    for y in range(height):
        for left in range(0, width, _RUN):
            right = min(left + _RUN, width)
            run = levels[y, left:right]
            low, high = int(run.min()), int(run.max()) + 1
            reach = max(reaches[low], reaches[high])
            y0, y1 = y + margin - reach, y + margin + reach + 1
            x0, x1 = left + margin - reach, right + margin + reach
            count = counts[y1, x1] - counts[y0, x1] - counts[y1, x0] + counts[y0, x0]
            darkest, clearest = _extremes(clear[y], left, right)
            if count == 0 or clearest < 1e-4:
                continue
            # An opaque layer with nothing before it looks the same whichever way rays are bundled.
            whole = count == 2 * (y1 - y0) * (x1 - x0) and darkest > 1 - 1e-4
            parts = range(QUARTERS, QUARTERS + 1) if whole else range(QUARTERS)
            for part in parts:
                blurred[part] = 0
            for level in range(low, high + 1):
                first, last = _spread(level, run, level_shares)
                if first >= last:
                    continue
                origin = ((y + margin) * stride + left + first + margin) * 4
                size = 4 * (last - first)
                for part in parts:
                    begin, end = starts[level * 5 + part], starts[level * 5 + part + 1]
                    _convolve(flat, origin, offsets[begin:end], weights[begin:end], one_level, size)
                    total, share = blurred[part, 4 * first :], level_shares[4 * first :]
                    for i in range(size):
                        total[i] += share[i] * one_level[i]
            for part in parts:
                weight = np.float32(1) if whole else shares[part]
                through = clear[y, part % QUARTERS, left:right]
                _composite(blurred[part], weight, through, seen[y, left:right])
            if whole:
                clear[y, :, left:right] = 0


@subroutine
def _extremes(clear: Floats, left: int, right: int) -> tuple[float, float]:
    low = high = clear[0, left]
    for quarter in range(QUARTERS):
        run = clear[quarter, left:right]
        for x in range(len(run)):
            low, high = min(low, run[x]), max(high, run[x])
    return low, high


@subroutine
def _composite(blurred: Floats, weight: np.float32, clear: Floats, seen: Floats) -> None:
    for x in range(len(clear)):
        for channel in range(3):
            seen[x, channel] += weight * clear[x] * blurred[4 * x + channel]
        clear[x] *= np.float32(1) - blurred[4 * x + 3]
