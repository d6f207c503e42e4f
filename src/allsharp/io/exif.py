"""EXIF tags: those that decide how a frame is used, and those that pass to the result."""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import IO

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from allsharp.io import ifd
from allsharp.io.ifd import Directory, Field
from allsharp.version import __version__

PREFIX = b"Exif\0\0"
SOFTWARE = f"allsharp {__version__}"
MAIN = 0
SRGB, UNCALIBRATED = 1, 0xFFFF
INCH, CENTIMETRE = 2, 3
RESOLUTION = (Base.XResolution, Base.YResolution, Base.ResolutionUnit)

Tags = dict[int, Directory]
"""The `MAIN` directory, and the others by the tag that points at them."""
Density = tuple[float, float, int]
"""Pixels across and down in each unit, and that unit."""

_ORDERS = {b"II": "<", b"MM": ">"}
_RATINGS, _WINDOWS_TEXTS = (0x4746, 0x4749), range(0x9C9B, 0x9CA0)
# The rest of the main directory describes how the source file stored its pixels.
_KEPT = {Base.Make, Base.Model, Base.DateTime, Base.Artist, Base.Copyright, Base.DocumentName,
         Base.ImageDescription, *RESOLUTION, *_RATINGS, *_WINDOWS_TEXTS}  # fmt: skip
_READ = {Base.Orientation, Base.Software, Base.WhitePoint, Base.PrimaryChromaticities,
         Base.TransferFunction, Base.XMLPacket, Base.IPTCNAA, Base.ImageResources, IFD.Exif,
         IFD.GPSInfo, *_KEPT}  # fmt: skip
_SUBJECT_AREA, _PADDING, _COMPOSITE = 0x9214, (0xEA1C, 0xEA1D), range(0xA460, 0xA463)
# These are true of one exposure, of the sensor or of the source's own bytes.
_STALE = {IFD.Interop, Base.ExifImageWidth, Base.ExifImageHeight, Base.ComponentsConfiguration,
          Base.CompressedBitsPerPixel, Base.SubjectLocation, Base.ImageUniqueID, Base.CFAPattern,
          Base.OECF, Base.SpatialFrequencyResponse, Base.DeviceSettingDescription, _SUBJECT_AREA,
          *_PADDING, *_COMPOSITE}  # fmt: skip
_DATES = (Base.DateTime, Base.DateTimeOriginal, Base.DateTimeDigitized)
_UNICODE = b"UNICODE\0"
_ARRAY_LAYOUT = re.compile(r"ImageJ=|SCIFIO=|shape=|<\??\w|\{\s*\"")


def is_own(software: object) -> bool:
    return isinstance(software, str) and software.startswith("allsharp ")


def valid_orientation(tag: object) -> int:
    return int(tag) if isinstance(tag, int) and 1 <= tag <= 8 else 1


def summary(tags: Tags) -> tuple[int, bool]:
    """The orientation, and whether allsharp wrote the file."""
    software = tags[MAIN].get(Base.Software, ifd.ABSENT).text
    return valid_orientation(number(tags[MAIN], Base.Orientation)), is_own(software)


def number(directory: Directory, code: int) -> float:
    """A field's first value, or 0."""
    return (*directory.get(code, ifd.ABSENT).numbers, 0)[0]


def parse(block: bytes | None) -> Image.Exif:
    """As Python values, to look some up."""
    tags = Image.Exif()
    tags.load(block or b"")
    return tags


def unpack(block: bytes | None) -> Tags:
    """Damaged EXIF is common and no reason to refuse good pixels, so this never fails."""
    return read(BytesIO((block or b"").removeprefix(PREFIX)))


def read(file: IO[bytes], offset: int | None = None) -> Tags:
    """From anything with a TIFF's header, whatever its magic number; by default its first page."""
    tags: Tags = {MAIN: {}, IFD.Exif: {}, IFD.GPSInfo: {}, IFD.Interop: {}}
    if not (found := start(file)):
        return tags
    layout, first = found

    def below(parent: int, code: int) -> Directory:
        place = number(tags[parent], code)
        return _directory(file, place, layout) if isinstance(place, int) else {}

    tags[MAIN] = ifd.read(file, offset or first, layout, _READ.__contains__)
    for parent, code in (MAIN, IFD.Exif), (MAIN, IFD.GPSInfo), (IFD.Exif, IFD.Interop):
        tags[code] = below(parent, code)
    return tags


def lone_directory(block: bytes) -> Directory:
    """One that has a TIFF's header to itself."""
    found = start(file := BytesIO(block))
    return _directory(file, found[1], found[0]) if found else {}


def pack(tags: Tags) -> bytes:
    main, below = dict(tags[MAIN]), b""
    others = {code: tags[code] for code in (IFD.Exif, IFD.GPSInfo) if tags[code]}
    main |= dict.fromkeys(others, ifd.whole(ifd.LONG, 0))
    end = 8 + len(ifd.pack(main, 8))
    for code, directory in others.items():
        main[code] = ifd.whole(ifd.LONG, end + len(below))
        below += ifd.pack(directory, end + len(below))
    return PREFIX + b"II*\0\x08\0\0\0" + ifd.pack(main, 8) + below


def lasting(tags: Tags) -> Tags:
    """The tags that stay true of a fused picture."""
    main = {code: field for code, field in tags[MAIN].items() if code in _KEPT}
    if _ARRAY_LAYOUT.match(main.get(Base.ImageDescription, ifd.ABSENT).text):
        del main[Base.ImageDescription]
    details = {code: field for code, field in tags[IFD.Exif].items() if code not in _STALE}
    for directory in (main, details):
        for code in _DATES:  # a camera without a clock leaves them empty, which is not valid
            if code in directory and not directory[code].text:
                del directory[code]
    kept = {MAIN: main, IFD.Exif: details, IFD.GPSInfo: tags[IFD.GPSInfo]}
    return with_density(kept, density(tags))


def density(tags: Tags) -> Density | None:
    across, down, unit = (number(tags[MAIN], code) for code in RESOLUTION)
    return _checked((across, down, int(unit == CENTIMETRE) + INCH) if unit != 1 else None)


def with_density(tags: Tags, stated: Density | None) -> Tags:
    main = {code: field for code, field in tags[MAIN].items() if code not in RESOLUTION}
    if stated := _checked(stated):
        fields = ifd.rational(stated[0]), ifd.rational(stated[1]), ifd.whole(ifd.SHORT, stated[2])
        main |= dict(zip(RESOLUTION, fields, strict=True))
    return {**tags, MAIN: main}


def for_result(block: bytes | None, *, is_srgb: bool = False, always: bool = False) -> Tags:
    """The tags of an upright picture that allsharp made, with those that Exif demands.

    The directory of the camera's settings is left out if there are none, unless `always`.
    `is_srgb` counts only where the tags name no colour space.
    """
    tags = unpack(block)
    main, details, place = tags[MAIN], tags[IFD.Exif], tags[IFD.GPSInfo]
    for code in (IFD.Exif, IFD.GPSInfo):
        main.pop(code, None)
    main |= {Base.Software: ifd.text(SOFTWARE), Base.Orientation: ifd.whole(ifd.SHORT, 1)}
    if details or always:
        details.setdefault(Base.ExifVersion, Field(ifd.UNDEFINED, b"0232"))
        details.setdefault(Base.FlashPixVersion, Field(ifd.UNDEFINED, b"0100"))
        space = number(details, Base.ColorSpace) or (SRGB if is_srgb else UNCALIBRATED)
        details[Base.ColorSpace] = ifd.whole(ifd.SHORT, SRGB if space == SRGB else UNCALIBRATED)
    if place:
        place.setdefault(GPS.GPSVersionID, ifd.whole(ifd.BYTE, 2, 3, 0, 0))
    return tags


@contextmanager
def forgiving() -> Iterator[None]:
    """For `parse`, and the values that it gives."""
    errors = (SyntaxError, ValueError, TypeError, AttributeError, OSError, struct.error)
    with warnings.catch_warnings(action="ignore"), suppress(*errors):
        yield


def _checked(stated: Density | None) -> Density | None:
    return stated if stated and all(1e-6 < value < 2**32 - 1 for value in stated[:2]) else None


def start(file: IO[bytes]) -> tuple[ifd.Layout, int] | None:
    """The layout of anything with a TIFF's header, and the place of its first directory."""
    file.seek(0)
    head = file.read(16).ljust(16, b"\0")
    if not (order := _ORDERS.get(head[:2])):
        return None
    magic, near, far = struct.unpack(f"{order}2xHIQ", head)
    return ifd.Layout(order, magic == 43), far if magic == 43 else near


def _directory(file: IO[bytes], offset: int, layout: ifd.Layout) -> Directory:
    # Maker notes hold offsets into the source file, which would point at nothing.
    found = ifd.read(file, offset, layout, lambda code: code != IFD.MakerNote)
    for code, (kind, data) in found.items():
        if layout.order == ">" and kind == ifd.UNDEFINED and data.startswith(_UNICODE):
            found[code] = Field(kind, _UNICODE + _little_endian(data.removeprefix(_UNICODE)))
    return found


def _little_endian(text: bytes) -> bytes:
    """A comment in UTF-16 follows its file's byte order, though some writers never do."""
    if text.startswith(b"\xff\xfe") or text[1::2].count(0) > text[::2].count(0):
        return text
    return text.decode("utf-16-be", "replace").encode("utf-16-le")
