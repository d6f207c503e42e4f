"""The metadata in the application segments of a JPEG."""

import hashlib
import struct
from collections.abc import Sequence
from pathlib import Path

from PIL.ExifTags import IFD, Base

from allsharp.io import exif, ifd, iptc
from allsharp.io.metadata import Metadata, gather
from allsharp.io.xmp import Packet

Segments = Sequence[tuple[str, bytes]]
"""As Pillow lists them, by names such as APP1."""

_JFIF, _ICC, _PHOTOSHOP = b"JFIF\0", b"ICC_PROFILE\0", b"Photoshop 3.0\0"
_XMP, _MORE_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_APP0, _APP1, _APP2, _APP13 = 0xE0, 0xE1, 0xE2, 0xED
_ROOM, _PART = 65_533, 65_400  # in a segment; and for one part of many, beside its heading
_EXTENSION = "xmpNote:HasExtendedXMP"
_JFIF_UNITS = {1: exif.INCH, 2: exif.CENTIMETRE}
_USUAL_DENSITY = 72, 72, exif.INCH  # what Exif says to write where it is unknown


def tags(segments: Segments) -> exif.Tags:
    """With JFIF's resolution, where EXIF has none."""
    found = exif.unpack(b"".join(_contents(segments, exif.PREFIX)))
    jfif = next(iter(_contents(segments, _JFIF)), b"").ljust(7, b"\0")
    unit, across, down = struct.unpack_from(">2xBHH", jfif)
    if exif.density(found) or unit not in _JFIF_UNITS:
        return found
    return exif.with_density(found, (across, down, _JFIF_UNITS[unit]))


def read(path: Path, segments: Segments, icc: bytes | None, *, grey: bool) -> Metadata:
    packet = Packet.parse(next(iter(_contents(segments, _XMP)), None))
    if name := packet.text(_EXTENSION):
        parts = sorted(_contents(segments, _MORE_XMP + name.encode()))  # by length, then offset
        packet = Packet.parse(b"".join(part[8:] for part in parts)) | packet
    iim = iptc.in_resources(b"".join(_contents(segments, _PHOTOSHOP)))
    return gather(path, tags(segments), icc=icc, grey=grey, xmp=packet, iim=iim)


def encode(metadata: Metadata, shape: tuple[int, ...]) -> bytes:
    """All the segments of a result of (H, W, C) `shape`, from JFIF's on."""
    stated = exif.for_result(metadata.exif, is_srgb=metadata.icc is None, always=True)
    segments = [(_APP0, _jfif(exif.density(stated))), (_APP1, _exif(stated, shape))]
    if metadata.xmp:
        segments += [(_APP1, content) for content in _xmp(metadata.xmp)]
    parts = _parts(metadata.icc or b"")
    segments += [(_APP2, _ICC + bytes((n, len(parts))) + part) for n, part in enumerate(parts, 1)]
    if metadata.iptc:
        segments += [(_APP13, _PHOTOSHOP + p) for p in _parts(iptc.as_resources(metadata.iptc))]
    return b"".join(
        bytes((0xFF, marker)) + (len(content) + 2).to_bytes(2) + content
        for marker, content in segments
    )


def _contents(segments: Segments, heading: bytes) -> list[bytes]:
    return [data.removeprefix(heading) for _, data in segments if data.startswith(heading)]


def _parts(data: bytes) -> list[bytes]:
    return [data[start : start + _PART] for start in range(0, len(data), _PART)]


def _jfif(density: exif.Density | None) -> bytes:
    """It has only small whole numbers, and programs that find it do not look at EXIF's."""
    unit, across, down = 0, 1, 1
    if density and all(v < 65535 and abs(v - round(v)) < 0.001 * v for v in density[:2]):
        across, down, unit = round(density[0]), round(density[1]), density[2] - 1
    return _JFIF + struct.pack(">BBBHH2x", 1, 1, unit, across, down)


def _exif(stated: exif.Tags, shape: tuple[int, ...]) -> bytes:
    stated = exif.with_density(stated, exif.density(stated) or _USUAL_DENSITY)
    stated[exif.MAIN][Base.YCbCrPositioning] = ifd.whole(ifd.SHORT, 1)
    stated[IFD.Exif] |= {
        Base.ComponentsConfiguration: ifd.Field(
            ifd.UNDEFINED, b"\1\2\3"[: shape[2]].ljust(4, b"\0")
        ),
        Base.ExifImageHeight: ifd.whole(ifd.SHORT, shape[0]),
        Base.ExifImageWidth: ifd.whole(ifd.SHORT, shape[1]),
    }
    while len(block := exif.pack(stated)) > _ROOM:  # a TIFF's tags have no such limit
        fields = ((len(f.data), key, code) for key in stated for code, f in stated[key].items())
        _, key, code = max(fields)
        del stated[key][code]
    return block


def _xmp(data: bytes) -> list[bytes]:
    """The largest properties of a long packet go into an extension, as XMP's part 3 lays down."""
    if len(data) <= _PART:
        return [_XMP + data]
    packet = Packet.parse(data)
    sizes = {name: len(Packet({name: each}).encode()) for name, each in packet.properties.items()}
    room, kept = _PART - 1000, set()
    for name in sorted(sizes, key=sizes.__getitem__):
        if (room := room - sizes[name]) > 0:
            kept.add(name)
    more = packet.keeping(lambda element: element.tag not in kept).encode(wrapped=False)
    digest = hashlib.md5(more, usedforsecurity=False).hexdigest().upper()
    first = packet.keeping(lambda element: element.tag in kept) | Packet.of({_EXTENSION: [digest]})
    heading = _MORE_XMP + digest.encode() + len(more).to_bytes(4)
    rest = (heading + (n * _PART).to_bytes(4) + part for n, part in enumerate(_parts(more)))
    return [_XMP + first.encode(), *rest]
