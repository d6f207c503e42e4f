"""Writing TIFF a strip or a tile at a time, with all of its metadata."""

import math
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from io import BytesIO
from typing import IO, Any

import numpy as np
import tifffile
from PIL.ExifTags import IFD, Base
from tifffile import COMPRESSION, PREDICTOR, TIFF

from allsharp.base.pixels import Pixels
from allsharp.base.workers import Workers
from allsharp.io import exif, ifd
from allsharp.io.metadata import Metadata
from allsharp.options import Encoding
from allsharp.tiles import Region

Read = Callable[[Region], Pixels]

CLASSIC_BYTES = 2**31
"""More is written as BigTIFF. It leaves room under 4 GB for a pyramid, or for LZW's worst."""

_CODECS = {"none": COMPRESSION.NONE, "lzw": COMPRESSION.LZW,
           "deflate": COMPRESSION.ADOBE_DEFLATE, "zstd": COMPRESSION.ZSTD}  # fmt: skip
_STRIP_BYTES, _BAND_BYTES = 1 << 18, 1 << 22
_DIRECTORIES = (IFD.Exif, IFD.GPSInfo)
_PLAIN = (ifd.BYTE, ifd.ASCII, ifd.SHORT, ifd.LONG, ifd.UNDEFINED)
_SET_BY_NAME = (Base.ImageDescription, Base.Software, *exif.RESOLUTION)


class Packing:
    """How the pixels of a page are cut up and compressed."""

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], compression: str, tile: int = 0
    ) -> None:
        """`shape` is (H, W, samples)."""
        if compression == "auto":  # on more bits, noise makes LZW slow and its files larger
            compression = "lzw" if dtype.itemsize == 1 else "none"
        self._codec, self._tile = _CODECS[compression], tile
        self._differences = compression != "none" and dtype.kind in "ui" and dtype.itemsize <= 2
        self._whole, self._pixel = Region(0, 0, *shape[:2]), shape[2] * dtype.itemsize
        self._rows = tile or min(max(_STRIP_BYTES // (shape[1] * self._pixel), 1), shape[0])

    @property
    def settings(self) -> dict[str, Any]:
        """For `TiffWriter.write`."""
        cut = {"tile": (self._tile,) * 2} if self._tile else {"rowsperstrip": self._rows}
        return {"compression": self._codec, "predictor": self._differences, **cut}

    def segments(self, read: Read, workers: Workers) -> Iterator[bytes]:
        """`read` gives (h, w[, samples]) pixels, and is asked for a few megabytes at a time."""
        columns = self._tile or self._whole.width
        count = max(_BAND_BYTES // (self._rows * columns * self._pixel), 1)
        band = (self._rows, count * columns) if self._tile else (count * self._rows, columns)
        for region in self._whole.tiles(*band):
            pixels = np.atleast_3d(read(region))
            cells = Region(0, 0, *region.shape).tiles(self._rows, columns)
            yield from workers.map(self._packed, [pixels[cell.slices] for cell in cells])

    def _packed(self, pixels: Pixels) -> bytes:
        if self._tile:
            pixels = np.pad(
                pixels, [(0, self._tile - side) for side in pixels.shape[:2]] + [(0, 0)]
            )
        pixels = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<"))
        if self._codec == COMPRESSION.NONE:
            return pixels.tobytes()
        if self._differences:
            pixels = TIFF.PREDICTORS[PREDICTOR.HORIZONTAL](pixels, axis=1)
        effort = {} if self._codec == COMPRESSION.LZW else {"level": 1}
        return bytes(TIFF.COMPRESSORS[self._codec](pixels, **effort))


def encode(picture: Pixels, metadata: Metadata | None, encoding: Encoding) -> bytes:
    stream = BytesIO()
    read = partial(_part, picture)
    write(stream, read, picture.shape, picture.dtype, metadata, encoding.compression)
    return stream.getvalue()


def write(
    file: IO[bytes],
    read: Read | Sequence[Read],
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    metadata: Metadata | None,
    compression: str,
    *,
    independent: bool = False,
    threads: int | None = 1,
) -> None:
    """A page of (H, W, C) `shape` for each `read`. `independent` channels are not colours."""
    pages = read if isinstance(read, Sequence) else [read]
    channels, packing = shape[2], Packing(shape, dtype, compression)
    big = len(pages) * math.prod(shape) * dtype.itemsize > CLASSIC_BYTES
    with (
        Workers(threads) as workers,
        tifffile.TiffWriter(file, bigtiff=big, byteorder="<", ome=False) as writer,
    ):
        for page in pages:
            writer.write(
                packing.segments(page, workers),
                shape=shape if channels > 1 else shape[:2],
                dtype=dtype,
                photometric="rgb" if channels in (3, 4) and not independent else "minisblack",
                planarconfig="contig" if channels > 1 else None,
                extrasamples=["unassalpha"] if channels in (2, 4) and not independent else None,
                metadata=None,
                **packing.settings,
                **(described(metadata) if metadata else {"software": False}),
            )
    attach(file, [(page, metadata) for page in range(len(pages))] if metadata else [])


def described(metadata: Metadata, more: ifd.Directory | None = None) -> dict[str, Any]:
    """The keywords for `TiffWriter.write`. Once the file is closed, `attach` must follow."""
    tags = exif.for_result(metadata.exif)
    main, density = tags[exif.MAIN], exif.density(tags)
    fields = {code: field for code, field in main.items() if code not in _SET_BY_NAME}
    more = dict(more or {})
    software = more.pop(Base.Software, main[Base.Software]).text
    if metadata.xmp:
        fields[Base.XMLPacket] = ifd.Field(ifd.BYTE, metadata.xmp)
    if iim := metadata.iptc:  # as Photoshop writes it
        fields[Base.IPTCNAA] = ifd.Field(ifd.LONG, iim + b"\0" * (-len(iim) % 4))
    # tifffile refuses pointer tags, so their neighbours in the sort order stand in for them.
    fields |= {code - 1: ifd.whole(ifd.LONG, 0) for code in _DIRECTORIES if tags[code]}
    plain = {code: field for code, field in fields.items() if field.kind in _PLAIN}
    return {
        "iccprofile": metadata.icc,
        "software": software,
        "description": main.get(Base.ImageDescription, ifd.ABSENT).data.partition(b"\0")[0] or None,
        "resolution": density and density[:2],
        "resolutionunit": density and density[2],
        "extratags": extra_tags(plain | more),
    }


def extra_tags(fields: ifd.Directory) -> list[Any]:
    """As tifffile takes them. It would count the bytes of each fraction as two values."""
    return [
        (
            int(code),
            field.kind,
            field.length,
            field.data if field.kind in _PLAIN else field.stored,
            True,
        )
        for code, field in fields.items()
    ]


def attach(file: IO[bytes], pages: Iterable[tuple[int, Metadata]]) -> None:
    """Add the Exif and GPS directories of the pages, by their number, that were `described`."""
    numbered = ((number, exif.for_result(metadata.exif)) for number, metadata in pages)
    wanted = [(n, code, tags[code]) for n, tags in numbered for code in _DIRECTORIES if tags[code]]
    if not wanted:
        return
    file.seek(0)
    with tifffile.TiffFile(file, is_ome=False) as tiff:
        big = tiff.is_bigtiff
        places: Sequence[int] = [
            tiff.pages[number].aspage().tags[code - 1].offset for number, code, _ in wanted
        ]
    for place, (_, code, directory) in zip(places, wanted, strict=True):
        file.write(b"\0" * (file.seek(0, 2) % 2))
        offset = file.tell()
        file.write(ifd.pack(directory, offset, big=big))
        file.seek(place)
        kind = ifd.LONG8 if big else ifd.LONG
        file.write(struct.pack("<HHQQ" if big else "<HHII", code, kind, 1, offset))


def _part(picture: Pixels, region: Region) -> Pixels:
    return picture[region.slices]
