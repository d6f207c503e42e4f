"""Resampling a frame, a tile at a time, with a six-tap spline.

A projective transform takes an output row to a straight line in the source. So a row is made in
two one-dimensional steps: down each source column to that line, then along the line. Where the
transform is near the identity, neighbouring outputs use neighbouring inputs, and both steps run
on whole lanes without gathering. Under a field of local shifts, a row is a chain of short lines.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from allsharp.base.jit import kernel, subroutine
from allsharp.base.lanes import LANES, load, load_pixels, maximum, minimum, prefetch, ramp, store
from allsharp.base.pixels import Doubles, Floats, Pixels
from allsharp.survey.align.grids import Placing

_REACH = 4  # of the spline, with a pixel to spare for rounding
_NEARLY_WHITE = 0.96
_LINK = 32  # pixels of a row that a field leaves straight
_ROWS_AHEAD = 6


class Sampler(NamedTuple):
    """A decoded frame and how to read it."""

    pixels: Pixels
    matrix: Doubles
    """From output pixel centres (x, y, 1) to source pixel centres."""
    gains: tuple[float, ...]
    """One for each channel."""
    white: float
    """The value at which the source clips, which a gain below 1 must not turn grey; or inf."""
    whole_pixels: bool
    """Whether the matrix only shifts by whole pixels, so that nothing needs resampling."""
    field: Floats
    """A grid of shifts that come before the matrix, or an empty one."""
    to_field: Placing
    shading: Floats
    """A grid of factors on the first channels, or an empty one."""
    to_shading: Placing


NO_GRID = np.empty((0, 0, 0), np.float32), (0.0, 0.0, 0.0, 0.0)


def sampler(
    pixels: Pixels,
    matrix: Doubles,
    gains: tuple[float, ...],
    white: float,
    *,
    field: tuple[Floats, Placing] = NO_GRID,
    shading: tuple[Floats, Placing] = NO_GRID,
) -> Sampler:
    # Kernels are compiled once for each kind of array, so they are all made the same kind.
    dtype = np.float32 if pixels.dtype == np.float16 else pixels.dtype
    source = np.ascontiguousarray(pixels, dtype).view()
    source.flags.writeable = False
    shift = np.eye(3)
    shift[:2, 2] = np.rint(matrix[:2, 2])
    whole_pixels = bool(np.array_equal(matrix, shift)) and not len(field[0])
    return Sampler(source, matrix, gains, white, whole_pixels, *field, *shading)


@subroutine
def _blown(frame: Sampler, planes: Floats, y: int, x: int) -> Any:
    """1 where all channels are white. One share for all of them keeps the colour."""
    darkest = load(planes, (0, y, x))
    for c in range(1, len(frame.gains)):
        darkest = minimum(darkest, load(planes, (c, y, x)))
    share = (darkest * (1 / frame.white) - _NEARLY_WHITE) * (1.2 / (1 - _NEARLY_WHITE))
    return minimum(maximum(share, 0), 1)


@subroutine
def _scale(planes: Floats, c: int, y: int, x: int, gain: Any, blown: Any) -> None:
    """What is blown stays white."""
    store(planes, (c, y, x), load(planes, (c, y, x)) * (blown * maximum(1 - gain, 0) + gain))


@subroutine
def _unpack(frame: Sampler, top: int, left: int, height: int, width: int, planes: Floats) -> None:
    """Source pixels as float planes, with gains applied and the edges repeated outwards."""
    pixels, gains = frame.pixels, frame.gains
    rows, columns = pixels.shape[0], pixels.shape[1]
    has_gains = False
    for gain_of_one in gains:
        has_gains |= gain_of_one != 1
    for y in range(height):
        row = min(max(top + y, 0), rows - 1)
        for x in range(0, width, LANES):
            if 0 <= left + x <= columns - LANES:
                prefetch(pixels, (row + _ROWS_AHEAD, left + x, 0))
                channels = load_pixels(pixels, (row, left + x, 0), gains)
                for c in range(len(gains)):
                    store(planes, (c, y, x), channels[c])
            else:
                for lane in range(x, x + LANES):
                    column = min(max(left + lane, 0), columns - 1)
                    for c in range(len(gains)):
                        planes[c, y, lane] = pixels[row, column, c]
        for x in range(0, width if has_gains else 0, LANES):
            blown = _blown(frame, planes, y, x)
            for c in range(len(gains)):
                _scale(planes, c, y, x, gains[c], blown)


@subroutine
def _spline(t: Any) -> tuple[Any, Any, Any, Any, Any, Any]:
    """Weights of the samples at -2 to 3, for a point at t in 0..1 ("Spline36")."""
    s = 1 - t
    bow = t * s  # the six cubics are all made of the outer two, which saves a third of the work
    first, last = bow * (t * (-19 / 209) + 26 / 209), bow * (t * (19 / 209) + 7 / 209)
    return first, first * -6, s + first * 9 - last * 4, t + last * 9 - first * 4, last * -6, last


@subroutine
def _run_length(fraction: float, slope: float, most: int) -> int:
    """For how many pixels a fraction that changes by `slope` at each stays within 0..1."""
    if 0 <= fraction + slope * (most - 1) <= 1:
        return most
    return int(((1 if slope > 0 else 0) - fraction) / slope) + 1


@subroutine
def _down_columns(
    frame: Sampler, patch: Floats, line: Floats, first: int, end: int, start: float, tilt: float
) -> None:
    """Sample each column u of the patch at the row `start + tilt * u`."""
    while first < end:
        v = start + tilt * first
        row = int(v)
        # A short first run brings the loads back onto cache lines.
        count = _run_length(v - row, tilt, LANES - first % LANES if first % LANES else end - first)
        fraction = ramp() * tilt + (v - row)
        for u in range(first, first + count, LANES):  # what overshoots, the next run makes again
            a, b, c, d, e, f = _spline(fraction)
            fraction = fraction + tilt * LANES
            for k in range(len(frame.gains)):  # known when compiling, so this unrolls
                near = c * load(patch, (k, row, u)) + d * load(patch, (k, row + 1, u))
                near = near + b * load(patch, (k, row - 1, u)) + e * load(patch, (k, row + 2, u))
                far = a * load(patch, (k, row - 2, u)) + f * load(patch, (k, row + 3, u))
                store(line, (k, u), near + far)
        first += count


@subroutine
def _resample(
    frame: Sampler,
    patch: Floats,
    line: Floats,
    m: Doubles,
    y: int,
    first: int,
    end: int,
    planes: Floats,
) -> None:
    """Part of one row. `m` maps the tile's pixels to the patch's."""
    du, dv, dw = m[0, 0], m[1, 0], m[2, 0]
    u0, v0, w0 = m[0, 1] * y + m[0, 2], m[1, 1] * y + m[1, 2], m[2, 1] * y + m[2, 2]
    stretch, reciprocal = du * w0 - u0 * dw, 1 / w0
    tilt = (dv * w0 - v0 * dw) / stretch
    leftmost, last = (
        (u0 + du * first) / (w0 + dw * first),
        (u0 + du * (end - 1)) / (w0 + dw * (end - 1)),
    )
    start = (v0 - tilt * u0) * reciprocal
    _down_columns(frame, patch, line, int(leftmost) - 2, int(last) + 4, start, tilt)
    while first < end:
        if dw:  # under perspective the step changes along the row, so runs are short
            reciprocal = 1 / (w0 + dw * first)
        along, slope = (u0 + du * first) * reciprocal, stretch * reciprocal * reciprocal - 1
        offset = int(along) - first
        count = _run_length(along - int(along), slope, LANES if dw else end - first)
        bend = -(slope + 1) * reciprocal * dw
        fraction = (ramp() * bend + slope) * ramp() + (along - int(along))
        for x in range(first, min(first + count, end), LANES):
            a, b, c, d, e, f = _spline(fraction)
            fraction, u = fraction + slope * LANES, x + offset
            for k in range(len(frame.gains)):
                near = c * load(line, (k, u)) + d * load(line, (k, u + 1))
                near = near + b * load(line, (k, u - 1)) + e * load(line, (k, u + 2))
                far = a * load(line, (k, u - 2)) + f * load(line, (k, u + 3))
                store(planes, (k, y, x), near + far)
        first += count


@subroutine
def on_grid(grid: Floats, to_grid: Placing, y: int, x: int, channel: int) -> float:
    """The value of a (rows, columns, channels) grid at a pixel."""
    v = min(max(to_grid[0] * y + to_grid[1], 0.0), grid.shape[0] - 1.001)
    u = min(max(to_grid[2] * x + to_grid[3], 0.0), grid.shape[1] - 1.001)
    row, column = int(v), int(u)
    upper, lower = grid[row, column, channel], grid[row + 1, column, channel]
    upper += (u - column) * (grid[row, column + 1, channel] - upper)
    lower += (u - column) * (grid[row + 1, column + 1, channel] - lower)
    value: float = upper + (v - row) * (lower - upper)
    return value


@subroutine
def _place_knots(
    frame: Sampler, top: int, left: int, row_step: int, step: int, knots: Doubles
) -> None:
    """Where pixels lie in the source, from (top, left) on and so far apart."""
    m = frame.matrix
    for i in range(knots.shape[0]):
        for j in range(knots.shape[1]):
            row, column = top + i * row_step, left + j * step
            x, y = float(column), float(row)
            if len(frame.field):
                x += on_grid(frame.field, frame.to_field, row, column, 0)
                y += on_grid(frame.field, frame.to_field, row, column, 1)
            scale = 1 / (m[2, 0] * x + m[2, 1] * y + m[2, 2])
            knots[i, j, 0] = (m[0, 0] * x + m[0, 1] * y + m[0, 2]) * scale
            knots[i, j, 1] = (m[1, 0] * x + m[1, 1] * y + m[1, 2]) * scale


@subroutine
def _link(knots: Doubles, y: int, number: int, start: int, m: Doubles) -> None:
    """The transform of one straight link, which begins at column `start`. It may not fold over."""
    du = max((knots[y, number + 1, 0] - knots[y, number, 0]) / _LINK, 0.25)
    dv = min(max((knots[y, number + 1, 1] - knots[y, number, 1]) / _LINK, -du), du)
    m[0, 0], m[0, 1], m[0, 2] = du, 0, knots[y, number, 0] - du * start
    m[1, 0], m[1, 1], m[1, 2] = dv, 0, knots[y, number, 1] - dv * start
    m[2, 0], m[2, 1], m[2, 2] = 0, 0, 1


@subroutine
def _shade(frame: Sampler, top: int, left: int, height: int, width: int, planes: Floats) -> None:
    for y in range(height if len(frame.shading) else 0):
        for x in range(0, width, LANES):
            blown = _blown(frame, planes, y, x)
            for c in range(frame.shading.shape[2]):
                before = on_grid(frame.shading, frame.to_shading, top + y, left + x, c)
                after = on_grid(frame.shading, frame.to_shading, top + y, left + x + LANES, c)
                _scale(planes, c, y, x, ramp() * ((after - before) / LANES) + before, blown)


@kernel
def sample(frame: Sampler, top: int, left: int, height: int, width: int, planes: Floats) -> None:
    """Fill `planes[:, :height, :width]`, which has spare lanes, with a tile of the frame."""
    bent, lead = len(frame.field) > 0, left % _LINK
    links = (lead + width - 1) // _LINK + 1 if bent else 1
    knots = np.empty((height if bent else 2, links + 1, 2))
    if bent:  # on fixed columns, so that tiles agree
        _place_knots(frame, top, left - lead, 1, _LINK, knots)
    else:  # a line is made a little past both of its ends
        _place_knots(frame, top, left - _REACH, height - 1, width + 2 * _REACH, knots)
    patch, line = planes, planes[0]
    first_row, first_column = round(knots[0, 0, 1]), round(knots[0, 0, 0]) + _REACH
    rows, columns = height, width
    if not frame.whole_pixels:
        u_low, u_high, v_low, v_high = math.inf, -math.inf, math.inf, -math.inf
        for i in range(len(knots)):
            for j in range(links + 1):
                u_low, u_high = min(u_low, knots[i, j, 0]), max(u_high, knots[i, j, 0])
                v_low, v_high = min(v_low, knots[i, j, 1]), max(v_high, knots[i, j, 1])
        reach = 3 * _REACH if bent else _REACH
        first_row, first_column = math.floor(v_low) - reach, math.floor(u_low) - _REACH
        rows, columns = int(v_high - first_row) + reach + 1, int(u_high - first_column) + reach
        stride = (columns // LANES + 3) * LANES
        size = len(frame.gains) * rows * stride
        memory = np.empty(size + (len(frame.gains) + 1) * stride, np.float32)
        memory = memory[LANES - np.int64(memory.ctypes.data) // 4 % LANES :]
        patch = memory[:size].reshape(len(frame.gains), rows, stride)
        line = memory[size : size + len(frame.gains) * stride].reshape(len(frame.gains), stride)
    _unpack(frame, first_row, first_column, rows, columns, patch)
    m = np.empty((3, 3))
    for y in range(0 if frame.whole_pixels else height):
        for number in range(links):
            first, end = 0, width
            if bent:
                start = number * _LINK - lead
                first, end = max(start, 0), min(start + _LINK, width)
                _link(knots, y, number, start, m)
            else:
                for i in range(3):
                    m[i, 0], m[i, 1] = frame.matrix[i, 0], frame.matrix[i, 1]
                    m[i, 2] = frame.matrix[i, 2] + m[i, 0] * left + m[i, 1] * top
            for i in range(3):
                m[0, i] -= first_column * m[2, i]
                m[1, i] -= first_row * m[2, i]
            _resample(frame, patch, line, m, y, first, end, planes)
    _shade(frame, top, left, height, width, planes)
