"""What LibRaw does not tell about a RAW file: whether it is whole, and its metadata."""

import re
import struct
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import tifffile
from PIL.ExifTags import IFD, Base

from allsharp.io import exif, ifd
from allsharp.io.boxes import check_boxes
from allsharp.io.guards import check_length
from allsharp.io.metadata import Metadata, gather
from allsharp.io.tiff_pages import data_end
from allsharp.io.xmp import Packet

_HEAD = 1 << 20
_PACKET = re.compile(rb"<x:xmpmeta.*?</x:xmpmeta>", re.DOTALL)


def check_whole(path: Path) -> None:
    """LibRaw fills in what is missing from some kinds of cut file."""
    with path.open("rb") as file:
        head = file.read(108)
    if head[4:8] == b"ftyp":
        check_boxes(path)
    elif head.startswith(b"FUJIFILM"):
        check_length(path, sum(struct.unpack_from(">II", head, 100)))
    elif head[:4] in (b"II*\0", b"MM\0*"):
        ends = [0]
        # Makers bend TIFF, so what tifffile cannot follow is left for LibRaw to judge.
        with suppress(Exception), tifffile.TiffFile(path) as tiff:
            for page in tiff.pages:
                ends += [data_end(page), *(page.subifds or ())]
                ends += map(data_end, page.aspage().pages or ())
        check_length(path, max(ends))


def camera(path: Path) -> str:
    """Its maker and model."""
    with path.open("rb") as file:
        main = _own(file)[0][exif.MAIN]
    make, model = (main.get(code, ifd.ABSENT).text for code in (Base.Make, Base.Model))
    named_in_model = model.lower().startswith(make.lower().partition(" ")[0])
    return (model if named_in_model else f"{make} {model}".strip()) or "unnamed"


def settings(raw: Any) -> ifd.Directory:
    """What LibRaw understood of the camera's settings."""
    shot, when = raw.other, raw.other.timestamp
    fractions = {
        Base.ExposureTime: shot.shutter_speed,
        Base.FNumber: shot.aperture,
        Base.FocalLength: shot.focal_length,
    }
    understood: ifd.Directory = {
        code: ifd.rational(value, finest=100_000)
        for code, value in fractions.items()
        if 0 < value < 2**31
    }
    if shot.iso_speed >= 1:
        understood[Base.ISOSpeedRatings] = ifd.whole(ifd.SHORT, int(min(shot.iso_speed, 65535)))
    if raw.lens.model:
        understood[Base.LensModel] = ifd.text(raw.lens.model)
    if when and when.year > 1970:
        understood[Base.DateTimeOriginal] = ifd.text(f"{when:%Y:%m:%d %H:%M:%S}")
    return understood


def metadata(path: Path, understood: ifd.Directory, space: str, icc: bytes) -> Metadata:
    """The file's own tags, with any gaps filled from what LibRaw `understood`."""
    with path.open("rb") as file:
        tags, packet = _own(file)
    details = tags[IFD.Exif] = understood | tags[IFD.Exif]
    # What the file says of colour is true of its preview.
    details.pop(Base.Gamma, None)
    stated = exif.SRGB if space == "srgb" else exif.UNCALIBRATED
    details[Base.ColorSpace] = ifd.whole(ifd.SHORT, stated)
    return gather(path, tags, icc=icc, xmp=packet)


def _own(file: IO[bytes]) -> tuple[exif.Tags, Packet]:
    head = file.read(_HEAD)
    if head[:2] in (b"II", b"MM"):  # TIFF, whatever the maker's magic number
        return exif.read(file), Packet()
    # The other kinds keep both near their start, in boxes or in the header of a preview.
    found = _PACKET.search(head)
    packet = Packet.parse(found and found[0])
    if b"CMT1" not in head:
        return exif.unpack(head.partition(exif.PREFIX)[2]), packet
    tags = exif.unpack(head.partition(b"CMT1")[2])  # CR3 has a box for each directory
    for code, box in (IFD.Exif, b"CMT2"), (IFD.GPSInfo, b"CMT4"):
        tags[code] = exif.lone_directory(head.partition(box)[2])
    return tags, packet
