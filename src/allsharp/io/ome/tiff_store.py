"""OME-TIFF. Planes come in any order, so they wait beside the output until all are there."""

import math
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import tifffile

from allsharp.base.pixels import Pixels
from allsharp.base.workers import Workers
from allsharp.io import exif, ifd, tiff_writing
from allsharp.io.ome import acquisition
from allsharp.io.ome.layout import LARGE, TILE, Image, printable
from allsharp.io.spill import read_stored, write_stored
from allsharp.tiles import Region


class TiffStore:
    def __init__(self, path: Path, images: Sequence[Image], compression: str) -> None:
        self._path, self._images, self._compression = path, images, compression
        self._starts: dict[tuple[int, int], int] = {}
        """By image and level: where its pages begin."""
        self._size = 0
        for which, image in enumerate(images):
            for level in range(len(image.shapes)):
                self._starts[which, level] = self._size
                self._size += _page_count(image) * _page_bytes(image, level)
        self._waiting = tempfile.TemporaryFile(buffering=0, dir=path.parent)  # noqa: SIM115

    def write(self, image: int, level: int, time: int, region: Region, pixels: Pixels) -> None:
        count, width = _pages_each(self._images[image]), self._images[image].shapes[level][1]
        for page, part in enumerate(np.split(pixels, count, axis=2), time * count):
            write_stored(self._waiting, self._start(image, level, page), width, part, region)

    def read(self, image: int, level: int, time: int, region: Region) -> Pixels:
        count = _pages_each(self._images[image])
        pages = range(time * count, (time + 1) * count)
        return np.dstack([self._read_page(image, level, page, region) for page in pages])

    def finish(self) -> None:
        big, firsts, pages = self._size > tiff_writing.CLASSIC_BYTES, [], 0
        with self._path.open("w+b") as file:
            with tifffile.TiffWriter(file, bigtiff=big, byteorder="<", ome=True) as writer:
                for which, image in enumerate(self._images):
                    for level in range(len(image.shapes)):
                        self._write_level(writer, which, level)
                    firsts.append((pages, image.described))
                    pages += _page_count(image)
            self._name_objectives(file)
            tiff_writing.attach(file, firsts)

    def close(self) -> None:
        self._waiting.close()

    def _name_objectives(self, file: IO[bytes]) -> None:
        file.seek(0)
        with tifffile.TiffFile(file, is_ome=False) as tiff:
            tag = tiff.pages.first.tags["ImageDescription"]
            if (xml := acquisition.with_objectives(tag.value, self._images)) != tag.value:
                tag.overwrite(xml.encode())

    def _start(self, image: int, level: int, page: int) -> int:
        return self._starts[image, level] + page * _page_bytes(self._images[image], level)

    def _read_page(self, which: int, level: int, page: int, region: Region) -> Pixels:
        image = self._images[which]
        start, row = self._start(which, level, page), _page_shape(image, level)[1:]
        return read_stored(self._waiting, start, row, image.plane.dtype, region)

    def _write_level(self, writer: tifffile.TiffWriter, which: int, level: int) -> None:
        image = self._images[which]
        plane, times, shape = image.plane, len(image.numbers), image.shapes[level]
        count, tile = len(plane.channels), TILE if max(plane.shape) > LARGE else 0
        packing = tiff_writing.Packing(
            _page_shape(image, level), plane.dtype, self._compression, tile
        )

        def segments() -> Iterator[bytes]:
            for page in range(_page_count(image)):
                read = partial(self._read_page, which, level, page)
                yield from packing.segments(read, Workers(1))

        settings = tiff_writing.described(image.described)
        caption = settings.pop("description")  # OME's own notes take its place
        if level:
            del settings["extratags"]
        if density := settings["resolution"]:
            settings["resolution"] = tuple(value / 2**level for value in density)
        writer.write(
            segments(),
            shape=(times, *shape, count) if plane.is_colour else (times, count, *shape),
            dtype=plane.dtype,
            photometric="rgb" if plane.is_colour else "minisblack",
            planarconfig="contig" if plane.is_colour else None,
            extrasamples=["unassalpha"] if plane.is_colour and count == 4 else None,
            subifds=None if level else len(image.shapes) - 1,
            subfiletype=1 if level else 0,
            metadata=None if level else _description(image, caption),
            **packing.settings,
            **settings,
        )


create = TiffStore


def _pages_each(image: Image) -> int:
    return 1 if image.plane.is_colour else len(image.plane.channels)


def _page_count(image: Image) -> int:
    return len(image.numbers) * _pages_each(image)


def _page_shape(image: Image, level: int) -> tuple[int, int, int]:
    return (*image.shapes[level], len(image.plane.channels) // _pages_each(image))


def _page_bytes(image: Image, level: int) -> int:
    return math.prod(_page_shape(image, level)) * image.plane.dtype.itemsize


def _description(image: Image, caption: bytes | None) -> dict[str, Any]:
    plane, calibration = image.plane, image.plane.calibration
    notes: dict[str, Any] = {
        "axes": "TYXS" if plane.is_colour else "TCYX",
        "Name": image.name,
        "Creator": exif.SOFTWARE,
        "UUID": uuid.uuid4().urn,  # tifffile's own would hold the machine's network address
    }
    if caption:
        notes["Description"] = printable(ifd.decoded(caption))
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
            | acquisition.of_channel(channel)
            for channel in plane.channels
        ]
    return notes | acquisition.of_image(image)


def _packed(colour: tuple[int, int, int]) -> int:
    return int.from_bytes(bytes((*colour, 255)), signed=True)
