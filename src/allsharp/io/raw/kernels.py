"""The loops that take a sensor's numbers to the values of frames, and those values onwards."""

import numpy as np

from allsharp.base.jit import kernel, subroutine
from allsharp.base.pixels import Floats, Pixels


@kernel
def encode(
    sensed: Pixels,
    top: int,
    left: int,
    blacks: Floats,
    scales: Floats,
    limits: Floats,
    foot: float,
    out: Pixels,
) -> None:
    """`development.encoded` for the part of (H, W) numbers that starts at `top` and `left`.

    The three tables have a column for each of `out`, and their rows repeat.
    """
    under = np.float32(foot)
    low = np.sqrt(under)
    stretch = np.float32(65535) / (np.sqrt(np.float32(1) + under) - low)
    for y in range(out.shape[0]):
        row, target = sensed[top + y, left:], out[y]
        black, scale = blacks[y % len(blacks)], scales[y % len(scales)]
        limit = limits[y % len(limits)]
        for x in range(len(target)):
            light = min(max((np.float32(row[x]) - black[x]) * scale[x], np.float32(0)), limit[x])
            target[x] = np.int32((np.sqrt(light + under) - low) * stretch + np.float32(0.5))


@subroutine
def _least_beside(mosaic: Pixels, y: int, x: int, cell: Pixels, full: Pixels) -> int:
    """The level of the dimmest other colour that is not full, by its brightest sample nearby."""
    height, width = mosaic.shape
    above, below = abs(y - 1), y + 1 if y + 1 < height else y - 1
    before, after = abs(x - 1), x + 1 if x + 1 < width else x - 1
    across = max(mosaic[y, before], mosaic[y, after])
    upright = max(mosaic[above, x], mosaic[below, x])
    if cell[y & 1, x & 1] == 1:
        first, second = across, upright
        second_colour = cell[above & 1, x & 1]
    else:
        first = max(across, upright)
        upper = max(mosaic[above, before], mosaic[above, after])
        second = max(upper, mosaic[below, before], mosaic[below, after])
        second_colour = cell[above & 1, before & 1]
    least = first if first < full[cell[y & 1, before & 1]] else 65535
    return int(min(least, second) if second < full[second_colour] else least)


@kernel
def whiten(mosaic: Pixels, cell: Pixels, full: Pixels) -> None:
    """Raise each sample that is `full` to the level of the colours beside it that are not.

    Left alone, a blown highlight has the colour of the white balance, which blending would spread.
    """
    lowest = full.min()
    for y in range(mosaic.shape[0]):
        row, brightest = mosaic[y], np.uint16(0)
        for x in range(len(row)):
            brightest = max(brightest, row[x])
        if brightest < lowest:
            continue
        for x in range(len(row)):
            if row[x] >= lowest and row[x] >= full[cell[y & 1, x & 1]]:
                row[x] = max(row[x], _least_beside(mosaic, y, x, cell, full))


@kernel
def reduce(mosaic: Pixels, cell: Pixels, scale: int, out: Pixels) -> None:
    """The mean of each colour's samples in blocks of an even `scale`."""
    width = out.shape[1]
    columns = np.empty((2, width * scale), np.uint32)
    sums = np.empty((width, 3), np.float32)
    share = np.float32(4 / scale**2)
    for y in range(out.shape[0]):
        columns[:] = 0
        for line in range(scale):
            row, total = mosaic[y * scale + line], columns[line & 1]
            for x in range(len(total)):
                total[x] += row[x]
        sums[:] = 0.5
        for site in range(4):
            total, colour = columns[site >> 1], cell[site >> 1, site & 1]
            weight = share / np.float32(2) if colour == 1 else share
            for start in range(site & 1, scale, 2):
                for x in range(width):
                    sums[x, colour] += weight * np.float32(total[np.uint64(x * scale + start)])
        for x in range(width):
            for colour in range(3):
                out[y, x, colour] = min(np.int32(sums[x, colour]), 65535)


@kernel
def develop(pixels: Pixels, tones: Floats, matrix: Floats, curve: Pixels, out: Pixels) -> None:
    """(H, W, 3) through a table, a matrix and another table."""
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            red, green = tones[pixels[y, x, 0]], tones[pixels[y, x, 1]]
            blue = tones[pixels[y, x, 2]]
            for c in range(3):
                light = matrix[c, 0] * red + matrix[c, 1] * green + matrix[c, 2] * blue
                light = min(max(light + np.float32(0.5), np.float32(0)), np.float32(65535))
                out[y, x, c] = curve[np.uint16(light)]


@kernel
def look_up(pixels: Pixels, tables: Pixels, out: Pixels) -> None:
    """(H, W, 3) through a table for each colour."""
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            for c in range(3):
                out[y, x, c] = tables[c, pixels[y, x, c]]
