"""Resampling a frame, a tile at a time, with a six-tap spline.

A projective transform takes an output row to a straight line in the source. So a row is made in
two one-dimensional steps: down each source column to that line, then along the line. Where the
transform is near the identity, neighbouring outputs use neighbouring inputs, and both steps run
on whole lanes without gathering.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from allsharp.base.jit import kernel, subroutine
from allsharp.base.lanes import LANES, load, load_pixels, maximum, prefetch, ramp, store
from allsharp.base.pixels import Doubles, Floats, Pixels

_REACH = 4  # of the spline, with a pixel to spare for rounding
_KNEE = 4.0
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


def sampler(pixels: Pixels, matrix: Doubles, gains: tuple[float, ...], white: float) -> Sampler:
    # Kernels are compiled once for each kind of array, so they are all made the same kind.
    dtype = np.float32 if pixels.dtype == np.float16 else pixels.dtype
    source = np.ascontiguousarray(pixels, dtype).view()
    source.flags.writeable = False
    shift = np.eye(3)
    shift[:2, 2] = np.rint(matrix[:2, 2])
    return Sampler(source, matrix, gains, white, bool(np.array_equal(matrix, shift)))


@subroutine
def _unpack(frame: Sampler, top: int, left: int, height: int, width: int, planes: Floats) -> None:
    """Source pixels as float planes, with gains applied and the edges repeated outwards."""
    pixels, gains = frame.pixels, frame.gains
    rows, columns = pixels.shape[0], pixels.shape[1]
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
        for c in range(len(gains)):
            if gains[c] != 1:
                gain, knee = gains[c], frame.white * (_KNEE - 1)
                for x in range(0, width, LANES):
                    value = load(planes, (c, y, x))
                    store(planes, (c, y, x), maximum(value * gain, value * _KNEE - knee))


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
    frame: Sampler, patch: Floats, line: Floats, m: Doubles, height: int, width: int, planes: Floats
) -> None:
    """`m` maps the tile's pixels to the patch's."""
    du, dv, dw = m[0, 0], m[1, 0], m[2, 0]
    for y in range(height):
        u0, v0, w0 = m[0, 1] * y + m[0, 2], m[1, 1] * y + m[1, 2], m[2, 1] * y + m[2, 2]
        stretch, reciprocal = du * w0 - u0 * dw, 1 / w0
        tilt = (dv * w0 - v0 * dw) / stretch
        last = (u0 + du * (width - 1)) / (w0 + dw * (width - 1))
        start = (v0 - tilt * u0) * reciprocal
        _down_columns(frame, patch, line, int(u0 * reciprocal) - 2, int(last) + 4, start, tilt)
        first = 0
        while first < width:
            if dw:  # under perspective the step changes along the row, so runs are short
                reciprocal = 1 / (w0 + dw * first)
            along, slope = (u0 + du * first) * reciprocal, stretch * reciprocal * reciprocal - 1
            offset = int(along) - first
            count = _run_length(along - int(along), slope, LANES if dw else width - first)
            bend = -(slope + 1) * reciprocal * dw
            fraction = (ramp() * bend + slope) * ramp() + (along - int(along))
            for x in range(first, first + count, LANES):
                a, b, c, d, e, f = _spline(fraction)
                fraction, u = fraction + slope * LANES, x + offset
                for k in range(len(frame.gains)):
                    near = c * load(line, (k, u)) + d * load(line, (k, u + 1))
                    near = near + b * load(line, (k, u - 1)) + e * load(line, (k, u + 2))
                    far = a * load(line, (k, u - 2)) + f * load(line, (k, u + 3))
                    store(planes, (k, y, x), near + far)
            first += count


@kernel
def sample(frame: Sampler, top: int, left: int, height: int, width: int, planes: Floats) -> None:
    """Fill `planes[:, :height, :width]`, which has spare lanes, with a tile of the frame."""
    m = np.empty((3, 3))
    for i in range(3):
        m[i, 0], m[i, 1] = frame.matrix[i, 0], frame.matrix[i, 1]
        m[i, 2] = frame.matrix[i, 2] + m[i, 0] * left + m[i, 1] * top
    patch, line = planes, planes[0]
    first_row, first_column, rows, columns = int(m[1, 2]), int(m[0, 2]), height, width
    if not frame.whole_pixels:
        u_low, u_high, v_low, v_high = math.inf, -math.inf, math.inf, -math.inf
        for corner in range(4):
            # The line is made a little past both ends of each row.
            x = width + _REACH if corner % 2 else -_REACH
            y = height - 1 if corner // 2 else 0
            w = m[2, 0] * x + m[2, 1] * y + m[2, 2]
            u, v = (
                (m[0, 0] * x + m[0, 1] * y + m[0, 2]) / w,
                (m[1, 0] * x + m[1, 1] * y + m[1, 2]) / w,
            )
            u_low, u_high, v_low, v_high = (
                min(u_low, u),
                max(u_high, u),
                min(v_low, v),
                max(v_high, v),
            )
        first_row, first_column = math.floor(v_low) - _REACH, math.floor(u_low) - _REACH
        rows, columns = int(v_high - first_row) + _REACH + 1, int(u_high - first_column) + _REACH
        stride = (columns // LANES + 2) * LANES
        size = len(frame.gains) * rows * stride
        memory = np.empty(size + (len(frame.gains) + 1) * stride, np.float32)
        memory = memory[LANES - np.int64(memory.ctypes.data) // 4 % LANES :]
        patch = memory[:size].reshape(len(frame.gains), rows, stride)
        line = memory[size : size + len(frame.gains) * stride].reshape(len(frame.gains), stride)
        for i in range(3):
            m[0, i] -= first_column * m[2, i]
            m[1, i] -= first_row * m[2, i]
    _unpack(frame, first_row, first_column, rows, columns, patch)
    if not frame.whole_pixels:
        _resample(frame, patch, line, m, height, width, planes)
