"""Random smooth fields, outlines and hairs: the geometry that scenes are made of."""

import cv2
import numpy as np
from numpy.random import Generator

from allsharp.base.jit import kernel
from allsharp.base.pixels import Doubles, Floats

Size = tuple[int, int]
"""Height and width in pixels."""


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def grid(size: Size) -> tuple[Floats, Floats]:
    """Pixel centres as a column of y and a row of x, which broadcast to `size`."""
    return np.arange(size[0], dtype=np.float32)[:, None], np.arange(size[1], dtype=np.float32)


def smooth_noise(rng: Generator, size: Size, wavelength: float) -> Floats:
    """Noise of sigma about 1 whose bumps are `wavelength` pixels apart."""
    cells = [int(side / wavelength) + 2 for side in size]
    coarse = rng.standard_normal(cells, np.float32)
    return np.asarray(cv2.resize(coarse, size[::-1], interpolation=cv2.INTER_CUBIC))


def fractal_noise(rng: Generator, size: Size, wavelength: float, *, roughness: float) -> Floats:
    """Noise of sigma about 1 with detail from `wavelength` down to a pixel or two.

    Each octave is `roughness` times as strong as the coarser one before it.
    """
    octaves = max(int(np.log2(wavelength)), 1)
    total = np.zeros((1, 1), np.float32)
    for octave in range(octaves):
        rows, columns = (int(side * 2**octave / wavelength) + 2 for side in size)
        total = np.asarray(cv2.resize(total, (columns, rows), interpolation=cv2.INTER_CUBIC))
        total += roughness**octave * rng.standard_normal((rows, columns), np.float32)
    total /= sum(roughness ** (2 * octave) for octave in range(octaves)) ** 0.5
    return np.asarray(cv2.resize(total, size[::-1], interpolation=cv2.INTER_CUBIC))


def stretch(field: Floats, low: float, high: float) -> Floats:
    """`field` mapped linearly so that it runs from `low` to `high`."""
    least, most = float(field.min()), float(field.max())
    return (field - least) * np.float32((high - low) / max(most - least, 1e-6)) + np.float32(low)


def terrain(rng: Generator, size: Size, near: float, far: float) -> Floats:
    """A depth map from `near` to `far`: a slope, with swells on it."""
    y, x = grid(size)
    down, across = (rng.standard_normal(2) * 3 / max(size)).astype(np.float32)
    swells = smooth_noise(rng, size, max(size) * rng.uniform(0.4, 0.9))
    return stretch(swells * rng.uniform(0.1, 0.7) + down * y + across * x, near, far)


def inside(field: Floats) -> Floats:
    """Coverage of the region where a smooth `field` is positive, with an edge one pixel wide."""
    slope = cv2.magnitude(*(cv2.Sobel(field, -1, *d, scale=1 / 8) for d in ((1, 0), (0, 1))))
    cover: Floats = (field / (slope + np.float32(1e-9)) + 0.5).clip(0, 1).astype(np.float32)
    return cover


def outline(rng: Generator, size: Size, share: float) -> Floats:
    """Coverage of random shapes, rounded, ragged or straight-edged, over about `share` of it."""
    side, style = max(size), rng.random()
    if style < 0.3:
        field = _polygons(rng, size)
    else:
        field = smooth_noise(rng, size, side * rng.uniform(0.15, 0.6))
        if style < 0.65:
            field += rng.uniform(0.03, 0.2) * smooth_noise(rng, size, log_uniform(rng, 4, 20))
        elif style < 0.75:
            field, share = -np.abs(field), share / 2  # winding bands, like stems
    step = max(min(size) // 16, 1)
    sample = np.sort(field[::step, ::step], axis=None)
    return inside(field - sample[int((1 - share) * (len(sample) - 1))])


def _polygons(rng: Generator, size: Size) -> Floats:
    y, x = grid(size)
    field = np.full(size, -np.inf, np.float32)
    for _ in range(rng.integers(1, 4)):
        down, across = y - rng.uniform(0, size[0]), x - rng.uniform(0, size[1])
        sides = int(rng.integers(3, 6))
        angles = (np.arange(sides) + rng.uniform(-0.2, 0.2, sides)) * 2 * np.pi / sides
        distance = np.zeros(size, np.float32)
        for normal in np.exp(1j * (angles + rng.uniform(0, 7))) * rng.uniform(0.4, 1.6, sides):
            np.maximum(
                distance, float(normal.real) * across + float(normal.imag) * down, out=distance
            )
        np.maximum(field, -distance, out=field)
    return field


def cells(rng: Generator, size: Size, spacing: float) -> Floats:
    """Three (H, W) maps of a mosaic whose cells are about `spacing` pixels across.

    They are the distance to the cell's centre and to its wall, in spacings, and a random number
    from 0 to 1 for each cell.
    """
    seeds = rng.random((int(size[0] / spacing) + 3, int(size[1] / spacing) + 3, 3), np.float32)
    maps = np.empty((3, *size), np.float32)
    _cells(seeds, float(spacing), maps)
    return maps


@kernel
def _cells(seeds: Floats, spacing: float, maps: Floats) -> None:
    for y in range(maps.shape[1]):
        for x in range(maps.shape[2]):
            down, across = y / spacing + 1, x / spacing + 1
            nearest = second = np.inf
            for row in range(int(down) - 1, int(down) + 2):
                for column in range(int(across) - 1, int(across) + 2):
                    squared = (row + seeds[row, column, 0] - down) ** 2
                    squared += (column + seeds[row, column, 1] - across) ** 2
                    second = min(second, max(squared, nearest))
                    if squared < nearest:
                        nearest, maps[2, y, x] = squared, seeds[row, column, 2]
            maps[0, y, x] = np.sqrt(nearest)
            maps[1, y, x] = np.sqrt(second) - np.sqrt(nearest)


def draw_hairs(
    light: Floats, roots: Doubles, spans: Doubles, bends: Doubles, widths: Doubles, colours: Doubles
) -> None:
    """Paint tapering, antialiased hairs over an (H, W, 4) layer.

    Each runs from its root (x, y) to root + span, and its tip is pushed sideways by `bend` times
    its length. Widths are in pixels at the root, and colours in linear light.
    """
    arrays = (np.ascontiguousarray(a, np.float64) for a in (roots, spans, bends, widths, colours))
    _draw_hairs(light, *arrays)


@kernel
def _draw_hairs(
    light: Floats, roots: Doubles, spans: Doubles, bends: Doubles, widths: Doubles, colours: Doubles
) -> None:
    for hair in range(len(roots)):
        root_x, root_y, span_x, span_y = (
            roots[hair, 0],
            roots[hair, 1],
            spans[hair, 0],
            spans[hair, 1],
        )
        length = max(np.hypot(span_x, span_y), 1e-6)
        cos, sin, bend = span_x / length, span_y / length, bends[hair]
        slack = abs(bend) * length + widths[hair] + 1
        top, bottom = root_y + min(span_y, 0) - slack, root_y + max(span_y, 0) + slack
        left, right = root_x + min(span_x, 0) - slack, root_x + max(span_x, 0) + slack
        for y in range(max(int(top), 0), min(int(bottom) + 1, light.shape[0])):
            for x in range(max(int(left), 0), min(int(right) + 1, light.shape[1])):
                along = ((x - root_x) * cos + (y - root_y) * sin) / length
                aside = abs((y - root_y) * cos - (x - root_x) * sin - bend * length * along**2)
                if aside > 2 * widths[hair] + 2 or not -1 < along * length < length:
                    continue
                aside /= np.sqrt(1 + (2 * bend * along) ** 2)
                half = widths[hair] / 2 * (1 - 0.75 * along**2)
                # The part of this pixel's width that the hair overlaps, faded in at both ends.
                cover = max(min(aside + 0.5, half) - max(aside - 0.5, -half), 0.0)
                cover *= min(along * length + 1, (1 - along) * length / 2, 1.0)
                for channel in range(3):
                    light[y, x, channel] += cover * (colours[hair, channel] - light[y, x, channel])
                light[y, x, 3] += cover * (1 - light[y, x, 3])
