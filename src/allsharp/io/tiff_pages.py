"""Finding the pages of a TIFF, and reading just a region of one."""

import logging
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import numpy as np
import tifffile

from allsharp.base.pixels import Pixels
from allsharp.errors import InputError
from allsharp.io.frames import MAX_PIXELS
from allsharp.io.spill import read_stored
from allsharp.tiles import Region

MAX_PAGES = 1_000_000

_SMALL_SEGMENT = 1 << 24  # pixels
_FIRST_PRIVATE_TAG = 32768  # from here on, wrong offsets are common in whole files
_NEEDED_TAGS = (34675, 50839)  # the ICC profile and ImageJ's notes

# tifffile logs the damage that it meets, and the errors raised here say so in one line.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def page_offsets(file: tifffile.TiffFile) -> list[int]:
    """Where each page starts. tifffile stops quietly at a cut, and would lose the last frames."""
    handle, layout = file.filehandle, file.tiff
    offsets: dict[int, None] = {}
    offset = file.pages.first.offset
    try:
        while offset:
            if offset in offsets:
                raise ValueError("its pages run in a circle")
            if len(offsets) == MAX_PAGES:
                raise InputError(f"{handle.path}: has over {MAX_PAGES:,} pages; split it")
            offsets[offset] = None
            handle.seek(offset)
            (tags,) = struct.unpack(layout.tagnoformat, handle.read(layout.tagnosize))
            handle.seek(offset + layout.tagnosize + tags * layout.tagsize)
            (offset,) = struct.unpack(layout.offsetformat, handle.read(layout.offsetsize))
    except struct.error as error:
        raise ValueError("the file ends early") from error
    handle.seek(next(reversed(offsets)))
    last = tifffile.TiffPage(file, index=0)
    # tifffile drops a tag whose value lies past the end.
    values_end = max(_values_end(file, page.offset) for page in (file.pages.first, last))
    if max(data_end(last), values_end) > handle.size:
        raise ValueError("the file ends early")
    return list(offsets)


def data_end(page: tifffile.TiffPage | tifffile.TiffFrame) -> int:
    return max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)), default=0)


@contextmanager
def page_at(path: Path, offset: int) -> Iterator[tifffile.TiffPage]:
    """Going straight to a page spares a walk through all those before it."""
    with tifffile.TiffFile(path, is_lsm=False, is_scanimage=False) as file:
        file.filehandle.seek(offset)
        yield tifffile.TiffPage(file, index=0)


def has_cheap_regions(page: tifffile.TiffPage) -> bool:
    return page.is_final or math.prod(_segment_shape(page)) <= _SMALL_SEGMENT


def read_region(page: tifffile.TiffPage, region: Region) -> Pixels:
    """The stored values of a region, (h, w, samples), from only the bytes that hold it."""
    separate, _, height, width, together = page.shaped
    handle, dtype = page.parent.filehandle, np.dtype(page.dtype)
    if page.is_final:
        stored = dtype.newbyteorder(page.parent.byteorder)
        size = height * width * together * dtype.itemsize
        starts = (page.dataoffsets[0] + plane * size for plane in range(separate))
        file = cast(IO[bytes], handle)
        planes = [read_stored(file, start, (width, together), stored, region) for start in starts]
        return planes[0] if separate == 1 else np.dstack(planes)
    rows, columns = _segment_shape(page)
    down, across = -(-height // rows), -(-width // columns)
    if len(page.dataoffsets) < separate * down * across or rows * columns > MAX_PIXELS:
        raise ValueError("its pixels do not match its header")
    pixels = np.zeros((*region.shape, separate * together), dtype)
    for plane in range(separate):
        for number, place, part in segments_met(region, rows, columns, across):
            if (segment := _segment(page, plane * down * across + number)) is not None:
                target = pixels[part.moved(-region.top, -region.left).slices]
                inside = part.moved(-place.top, -place.left)
                target[..., plane : plane + together] = segment[inside.slices]
    return pixels


def segments_met(
    region: Region, rows: int, columns: int, across: int
) -> Iterator[tuple[int, Region, Region]]:
    """Each tile or strip that a region meets: its number, its place, and the part in common."""
    for row in range(region.top // rows, -(-region.bottom // rows)):
        for column in range(region.left // columns, -(-region.right // columns)):
            place = Region(row * rows, column * columns, rows, columns)
            yield row * across + column, place, place.grown(0, within=region)


def _segment_shape(page: tifffile.TiffPage) -> tuple[int, int]:
    if page.is_tiled:
        return page.tilelength, page.tilewidth
    return page.rowsperstrip, page.imagewidth


def _segment(page: tifffile.TiffPage, index: int) -> Pixels | None:
    handle = page.parent.filehandle
    offset, count = page.dataoffsets[index], page.databytecounts[index]
    if not count and page.is_tiled:
        return None  # an empty tile is black
    if not count or offset + count > handle.size:
        raise ValueError("part of the picture is missing")
    handle.seek(offset)
    decoded = page.decode(
        handle.read(count), index, jpegtables=page.jpegtables, jpegheader=page.jpegheader
    )[0]
    return None if decoded is None else decoded[0]


def _values_end(file: tifffile.TiffFile, offset: int) -> int:
    handle, layout = file.filehandle, file.tiff
    handle.seek(offset)
    (tags,) = struct.unpack(layout.tagnoformat, handle.read(layout.tagnosize))
    ends = [0]
    for code, kind, count, value in struct.iter_unpack(
        layout.tagheaderformat, handle.read(tags * layout.tagsize)
    ):
        size = count * struct.calcsize(tifffile.TIFF.DATA_FORMATS.get(kind, "x"))
        if size > layout.offsetsize and (code < _FIRST_PRIVATE_TAG or code in _NEEDED_TAGS):
            ends.append(struct.unpack(layout.offsetformat, value)[0] + size)
    return max(ends)
