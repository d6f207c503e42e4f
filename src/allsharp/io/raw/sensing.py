"""From the numbers in one RAW file to the values of a frame, without its margins."""

from typing import Any

import numpy as np
from PIL.ExifTags import Base

from allsharp.base.pixels import Floats, Pixels, quantise
from allsharp.io import ifd
from allsharp.io.raw import libraw, opcodes
from allsharp.io.raw.development import FOOT, TOP, Development, encoded
from allsharp.tiles import Region

_FULL = 0.985  # of the stated limit; sensors fill up unevenly
_CROP = (Base.DefaultCropOrigin, Base.DefaultCropSize)


def shown_area(sizes: Any, tags: ifd.Directory) -> Region:
    """The part of LibRaw's visible area that the camera calls the picture."""
    visible = Region(0, 0, sizes.height, sizes.width)
    origin, size = (tags.get(code, ifd.ABSENT).numbers for code in _CROP)
    if len(size) != 2:
        return visible
    # It is counted from the active area, whose corner LibRaw moves to an even pixel.
    top, left = (*tags.get(Base.ActiveArea, ifd.ABSENT).numbers, 0, 0)[:2]
    across, down = (*origin, 0, 0)[:2]
    corner = round(top + down) - sizes.top_margin, round(left + across) - sizes.left_margin
    area = Region(*corner, round(size[1]), round(size[0])).grown(0, within=visible)
    return area if min(area.shape) >= 2 else visible


def mosaic(
    raw: Any, cell: Pixels, tags: ifd.Directory, development: Development
) -> tuple[Pixels, Pixels]:
    """The samples of a Bayer sensor, and the colours of the first 2 x 2 of them."""
    sensed, sizes, (black, white) = raw.raw_image, raw.sizes, libraw.levels(raw)
    from allsharp.io.raw import kernels  # numba loads while other threads unpack

    area = shown_area(sizes, tags)
    moved = np.roll(cell, (-area.top, -area.left), (0, 1))
    colours, columns = libraw.colours_of(moved), np.arange(area.width) % 2
    blacks, limits = black[moved][:, columns], development.limits[colours][:, columns]
    scales = limits / (white - blacks)
    if maps := opcodes.gain_maps(tags, is_mosaic=True):
        factors = np.ones((sizes.height, sizes.width), np.float32)
        opcodes.apply(maps, factors, libraw.colours_of(cell))
        factors = factors[area.slices]
        factors[0::2] *= scales[0]
        factors[1::2] *= scales[1]
        scales = factors
    out = np.empty(area.shape, np.uint16)
    corner = sizes.top_margin + area.top, sizes.left_margin + area.left
    kernels.encode(sensed, *corner, *_tables(blacks, scales, limits), FOOT, out)
    kernels.whiten(out, colours, _full(development))
    return out, colours


def pixels(raw: Any, tags: ifd.Directory, development: Development) -> Pixels:
    """(H, W, 3) from any other sensor of three colours, which LibRaw demosaics."""
    from allsharp.io.raw import kernels

    sizes, is_mosaic = raw.sizes, raw.raw_pattern is not None
    linear = libraw.demosaiced(raw, development.gains)
    area, maps = Region(0, 0, *linear.shape[:2]), []
    if area.shape == (sizes.height, sizes.width):  # or it was stretched or turned
        area = shown_area(sizes, tags)
        maps = opcodes.gain_maps(tags, is_mosaic=is_mosaic)
    limits = np.tile(development.limits, (1, area.width))
    scales: Pixels = np.full_like(limits, 1 / TOP)
    if maps:
        factors = np.full(linear.shape, 1 / TOP, np.float32)
        opcodes.apply(maps, factors, None)
        scales = factors[area.slices].reshape(area.height, -1)
    out = np.empty((*area.shape, 3), np.uint16)
    tables = _tables(np.zeros_like(limits), scales, limits)
    rows, target = linear.reshape(len(linear), -1), out.reshape(area.height, -1)
    kernels.encode(rows, area.top, 3 * area.left, *tables, FOOT, target)
    for strip in area.moved(-area.top, -area.left).strips(256):
        _whiten(out[strip.slices], _full(development))
    return out


def _tables(blacks: Pixels, scales: Pixels, limits: Pixels) -> tuple[Floats, Floats, Floats]:
    first, second, third = (np.ascontiguousarray(t, np.float32) for t in (blacks, scales, limits))
    return first, second, third


def _full(development: Development) -> Pixels:
    return quantise(encoded(_FULL * development.limits), np.uint16)


def _whiten(pixels: Pixels, full: Pixels) -> None:
    """As `kernels.whiten` does for a mosaic."""
    is_full = pixels >= full
    blown = is_full[..., 0] | is_full[..., 1] | is_full[..., 2]
    values, is_full = pixels[blown], is_full[blown]
    least = np.where(is_full, TOP, values).min(axis=1, keepdims=True)
    pixels[blown] = np.maximum(values, least)
