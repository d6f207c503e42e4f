"""A few facts from the head of a picture or RAW file, without decoding or unpacking it."""

import mmap
import re
import struct
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

from PIL.ExifTags import IFD, Base

from allsharp.io.exif import PREFIX
from allsharp.io.jpeg import FRAME_STARTS
from allsharp.io.shooting import marks
from allsharp.io.shooting.directory import Directory

_APP1 = 0xE1
_MOST_SEGMENTS = 1000
_HEAD = 1 << 20
_TIFF = rb"(?=II\*\0|MM\0\*)"
_EMBEDDED = re.compile(rb"(?:Exif\0\0|eXIf)" + _TIFF)
_CANON_BOXES = [re.compile(name + _TIFF) for name in (b"CMT1", b"CMT2", b"CMT3")]
_PANASONIC_RAW = b"IIU\0"  # its maker note is in its preview


class Tags(NamedTuple):
    software: str = ""
    time: float | None = None
    """When it was taken, in seconds on the camera's clock."""
    mark: marks.Mark = marks.Mark()
    shape: tuple[int, int] | None = None
    """Of a JPEG that is laid out in the usual way."""


def read(path: Path) -> Tags:
    """It raises `OSError` for a file that cannot be read, and nothing for damaged tags."""
    with path.open("rb") as file:
        start = file.read(2)
        if start == b"\xff\xd8":
            block, shape = _jpeg_head(file)
            return of_block(block)._replace(shape=shape)
        if not start:
            return Tags()
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:  # tags lie anywhere
            return _of_container(data)


def of_block(block: bytes) -> Tags:
    """From an EXIF block."""
    return _of_tiff(Directory.first(block.removeprefix(PREFIX)))


def thumbnail(path: Path) -> bytes:
    """The small JPEG that a camera puts into the head of a JPEG file, if there is one."""
    with path.open("rb") as file:
        file.seek(2)
        block = _jpeg_head(file)[0].removeprefix(PREFIX)
    second = Directory.first(block).following()
    return block[second.number(Base.JpegIFOffset) :][: second.number(Base.JpegIFByteCount)]


def seconds(when: datetime) -> float:
    return when.replace(tzinfo=UTC).timestamp()


def _jpeg_head(file: BinaryIO) -> tuple[bytes, tuple[int, int] | None]:
    """The EXIF block and the shape."""
    block, shape = b"", None
    with suppress(struct.error):
        for _ in range(_MOST_SEGMENTS):
            lead, marker, length = struct.unpack(">BBH", file.read(4))
            if lead != 0xFF or length < 2:
                break
            content = file.read(length - 2)
            if marker in FRAME_STARTS:
                shape = struct.unpack_from(">HH", content, 1)
                break
            if marker == _APP1 and content.startswith(PREFIX):
                block = block or content
    return block, shape


def _of_container(data: mmap.mmap) -> Tags:
    if data[:2] in (b"II", b"MM") and data[:4] != _PANASONIC_RAW:
        return _of_tiff(Directory.first(data))
    if data[4:12] == b"ftypcrx ":  # CR3 keeps each directory in a box of its own
        boxes = (pattern.search(data, 0, _HEAD) for pattern in _CANON_BOXES)
        main, details, note = (Directory.first(data, b.end() if b else len(data)) for b in boxes)
        return Tags(main.text(Base.Software), _time(details), marks.canon(note))
    found = _EMBEDDED.search(data, 0, _HEAD)
    return _of_tiff(Directory.first(data, found.end())) if found else Tags()


def _of_tiff(main: Directory) -> Tags:
    details = main.below(IFD.Exif)
    mark = marks.read(details, main.text(Base.Make))
    return Tags(main.text(Base.Software), _time(details) or _time(main), mark)


def _time(directory: Directory) -> float | None:
    taken, fraction = map(directory.text, (Base.DateTimeOriginal, Base.SubsecTimeOriginal))
    with suppress(ValueError):
        whole = seconds(datetime.fromisoformat(taken.replace(":", "-", 2)))
        return whole + (float(f"0.{fraction}") if fraction.isdecimal() else 0)
    return None
