"""OME-TIFF. tifffile lays out an empty, uncompressed file, which is then filled in place."""

import math
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from allsharp.base.pixels import Pixels
from allsharp.io import exif
from allsharp.io.ome.layout import LARGE, TILE, Image, printable
from allsharp.io.spill import read_stored, write_stored
from allsharp.io.tiff_pages import segments_met
from allsharp.tiles import Region

_CLASSIC_BYTES = 2**31  # leaves room under 4 GB for the pyramid and for partly filled tiles


def create(path: Path, images: Sequence[Image]) -> "TiffStore":
    size = sum(
        math.prod(max(side, TILE) for side in image.plane.shape)
        * len(image.numbers)
        * len(image.plane.channels)
        * image.plane.dtype.itemsize
        for image in images
    )
    with tifffile.TiffWriter(path, bigtiff=size > _CLASSIC_BYTES, byteorder="<", ome=True) as file:
        for image in images:
            _lay_out(file, image)
    return TiffStore(path, images)


class TiffStore:
    def __init__(self, path: Path, images: Sequence[Image]) -> None:
        self._images = images
        with tifffile.TiffFile(path, is_ome=False) as file:
            pages = (page.aspage() for page in file.pages)
            # By image, page and level: where each tile starts.
            self._offsets = [
                [_levels(next(pages)) for _ in range(len(image.numbers) * _pages_each(image))]
                for image in images
            ]
        self._file = path.open("r+b", buffering=0)

    def write(self, image: int, level: int, time: int, region: Region, pixels: Pixels) -> None:
        stored = pixels.dtype.newbyteorder("<")
        for start, width, inside, where in self._pieces(image, level, time, region):
            write_stored(self._file, start, width, pixels[where].astype(stored, copy=False), inside)

    def read(self, image: int, level: int, time: int, region: Region) -> Pixels:
        plane = self._images[image].plane
        pixels = np.empty((*region.shape, len(plane.channels)), plane.dtype)
        stored = plane.dtype.newbyteorder("<")
        for start, width, inside, where in self._pieces(image, level, time, region):
            row = width, pixels[where].shape[2]
            pixels[where] = read_stored(self._file, start, row, stored, inside)
        return pixels

    def finish(self) -> None:
        """The header was complete from the start."""

    def close(self) -> None:
        self._file.close()

    def _pieces(
        self, which: int, level: int, time: int, region: Region
    ) -> Iterator[tuple[int, int, Region, tuple[slice, ...]]]:
        """For each tile met: its first byte, its width, the part met, and where that part goes."""
        image = self._images[which]
        shape, count = image.shapes[level], _pages_each(image)
        rows, columns = (TILE, TILE) if _is_tiled(image) else shape
        across = -(-shape[1] // columns)
        for page in range(count):
            offsets = self._offsets[which][time * count + page][level]
            channels = slice(None) if image.plane.is_colour else slice(page, page + 1)
            for number, tile, part in segments_met(region, rows, columns, across):
                where = part.moved(-region.top, -region.left).slices
                inside = part.moved(-tile.top, -tile.left)
                yield offsets[number], columns, inside, (*where, channels)


def _levels(page: tifffile.TiffPage) -> list[tuple[int, ...]]:
    return [level.dataoffsets for level in (page, *(page.pages or ()))]


def _is_tiled(image: Image) -> bool:
    return max(image.plane.shape) > LARGE


def _pages_each(image: Image) -> int:
    return 1 if image.plane.is_colour else len(image.plane.channels)


def _lay_out(file: tifffile.TiffWriter, image: Image) -> None:
    plane, times = image.plane, len(image.numbers)
    count, size = len(plane.channels), plane.calibration.pixel_size
    for level, shape in enumerate(image.shapes):
        file.write(
            shape=(times, *shape, count) if plane.is_colour else (times, count, *shape),
            dtype=plane.dtype,
            photometric="rgb" if plane.is_colour else "minisblack",
            planarconfig="contig" if plane.is_colour else None,
            extrasamples=["unassalpha"] if plane.is_colour and count == 4 else None,
            tile=(TILE, TILE) if _is_tiled(image) else None,
            subifds=None if level else len(image.shapes) - 1,
            subfiletype=1 if level else 0,
            resolution=size and (1e4 / size[1] / 2**level, 1e4 / size[0] / 2**level),
            resolutionunit="centimeter" if size else None,
            iccprofile=plane.icc,
            software=exif.SOFTWARE,
            metadata=None if level else _description(image),
        )


def _description(image: Image) -> dict[str, Any]:
    plane, calibration = image.plane, image.plane.calibration
    notes: dict[str, Any] = {
        "axes": "TYXS" if plane.is_colour else "TCYX",
        "Name": image.name,
        "Creator": exif.SOFTWARE,
        "UUID": uuid.uuid4().urn,  # tifffile's own would hold the machine's network address
    }
    if calibration.pixel_size:
        for axis, size in zip("YX", calibration.pixel_size, strict=True):
            notes |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": "\u00b5m"}
    if calibration.time_step:
        notes |= {"TimeIncrement": calibration.time_step, "TimeIncrementUnit": "s"}
    if not plane.is_colour:
        notes["Channel"] = [
            {"Name": printable(channel.name)}
            | ({"Color": _packed(channel.colour)} if channel.colour else {})
            | ({"IlluminationType": "Transmitted"} if channel.transmitted else {})
            for channel in plane.channels
        ]
    return notes


def _packed(colour: tuple[int, int, int]) -> int:
    return int.from_bytes(bytes((*colour, 255)), signed=True)
