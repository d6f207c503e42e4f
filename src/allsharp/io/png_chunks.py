"""The chunks of a PNG, and the metadata in them."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from allsharp.io import exif, iptc, profiles
from allsharp.io.ifd import decoded
from allsharp.io.metadata import Metadata, gather
from allsharp.io.xmp import Packet

Chunks = dict[bytes, bytes]
"""By their type or, for text, by their keyword."""

_SIGNATURE_SIZE, _LARGEST = 8, 16 << 20
_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
_XMP = b"XML:com.adobe.xmp"
_AS_XMP = {b"Title": "dc:title", b"Author": "dc:creator", b"Description": "dc:description",
           b"Copyright": "dc:rights"}  # fmt: skip
_RAW_PROFILE = b"Raw profile type "  # how ImageMagick and Exiv2 keep the blocks of other formats
_KEYWORDS = {
    _XMP,
    *_AS_XMP,
    *(_RAW_PROFILE + n for n in (b"exif", b"APP1", b"iptc", b"8bim", b"xmp")),
}
_METRE, _IN_A_METRE = 1, {exif.INCH: 1 / 0.0254, exif.CENTIMETRE: 100}


def read(path: Path) -> Chunks:
    """All but the pixels. Text is unpacked, and is UTF-8."""
    found: Chunks = {}
    with path.open("rb") as file:
        file.seek(_SIGNATURE_SIZE)
        while len(head := file.read(12)) == 12:  # the smallest chunk, with its checksum
            size, kind = struct.unpack_from(">I4s", head)
            if kind == b"IEND":
                return found
            start = file.tell() - 4
            if kind not in (b"IDAT", b"fdAT"):
                file.seek(start)
                data = file.read(min(size, _LARGEST))
                found.update(_text(kind, data) if kind in _TEXTS else [(kind, data)])
            file.seek(start + size + 4)
    raise ValueError("the file ends early")


def tags(chunks: Chunks) -> exif.Tags:
    """With PNG's own resolution, which comes before that of EXIF."""
    block = chunks.get(b"eXIf") or _raw_profile(chunks, b"exif") or _raw_profile(chunks, b"APP1")
    found = exif.unpack(block)
    across, down, unit = struct.unpack_from(">IIB", chunks.get(b"pHYs", b"").ljust(9, b"\0"))
    if unit != _METRE:
        return found
    dots = [value / _IN_A_METRE[exif.INCH] for value in (across, down)]
    if all(abs(value - round(value)) < 0.0254 / 2 and value < 10_000 for value in dots):
        return exif.with_density(
            found, (round(dots[0]), round(dots[1]), exif.INCH)
        )  # as it was set
    return exif.with_density(found, (across / 100, down / 100, exif.CENTIMETRE))


def metadata(path: Path, *, grey: bool) -> Metadata:
    chunks = read(path)
    texts = {name: [decoded(chunks[key])] for key, name in _AS_XMP.items() if key in chunks}
    packet = Packet.of(texts) | Packet.parse(chunks.get(_XMP) or _raw_profile(chunks, b"xmp"))
    iim = _raw_profile(chunks, b"iptc") or _raw_profile(chunks, b"8bim")
    iim, icc = iptc.in_resources(iim) or iim, _profile(chunks, grey=grey)
    return gather(path, tags(chunks), icc=icc, grey=grey, xmp=packet, iim=iim)


def encode(stated: Metadata) -> bytes:
    chunks = []
    if stated.icc:
        if codes := profiles.code_points(stated.icc):
            chunks.append((b"cICP", codes))
        chunks.append((b"iCCP", b"ICC profile\0\0" + zlib.compress(stated.icc)))
    result = exif.for_result(stated.exif)
    if density := exif.density(result):
        counts = [round(value * _IN_A_METRE[density[2]]) for value in density[:2]]
        if min(counts) > 0 and max(counts) < 2**31:
            chunks.append((b"pHYs", struct.pack(">IIB", *counts, _METRE)))
    chunks.append((b"eXIf", exif.pack(result).removeprefix(exif.PREFIX)))
    if stated.xmp:
        chunks.append((b"iTXt", _XMP + bytes(5) + stated.xmp))
    return b"".join(
        len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)
        for kind, data in chunks
    )


def _profile(chunks: Chunks, *, grey: bool) -> bytes | None:
    """In the order of precedence of PNG's third edition."""
    codes = chunks.get(b"cICP", b"")
    if len(codes) == 4 and (icc := profiles.from_code_points(codes[0], codes[1], grey=grey)):
        return icc
    if icc := _inflated(chunks.get(b"iCCP", b"").partition(b"\0")[2][1:]):
        return icc
    if b"sRGB" in chunks:
        return profiles.profile("srgb", grey=grey)
    gamma, points = int.from_bytes(chunks.get(b"gAMA", b"")[:4]), chunks.get(b"cHRM", b"")
    gamut = [value / 1e5 for value in struct.unpack(">8I", points)] if len(points) == 32 else None
    return profiles.from_primaries(gamut, 1e5 / gamma if gamma else None, grey=grey)


def _text(kind: bytes, data: bytes) -> Iterator[tuple[bytes, bytes]]:
    keyword, _, rest = data.partition(b"\0")
    if keyword not in _KEYWORDS:
        return
    if kind == b"iTXt":
        text = rest[2:].split(b"\0", 2)[-1]  # after the language and the translated keyword
        yield keyword, _inflated(text) if rest.startswith(b"\1") else text
    else:
        yield keyword, decoded(_inflated(rest[1:]) if kind == b"zTXt" else rest).encode()


def _raw_profile(chunks: Chunks, name: bytes) -> bytes:
    """Its text is a name, a length and hexadecimal digits."""
    with suppress(ValueError):
        return bytes.fromhex(b"".join(chunks.get(_RAW_PROFILE + name, b"").split()[2:]).decode())
    return b""


def _inflated(data: bytes) -> bytes:
    with suppress(zlib.error):
        return zlib.decompressobj().decompress(data, _LARGEST)
    return b""
