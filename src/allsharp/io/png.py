"""PNG. imagecodecs handles the pixels, since Pillow narrows 16-bit colour; it has no metadata."""

import logging
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

from allsharp.base.pixels import Pixels
from allsharp.io import exif
from allsharp.io.frames import Frame, Metadata, check_size
from allsharp.io.guards import check_length

_SIGNATURE_SIZE, _HEADER_END = 8, 33
_CHANNELS = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}
_MAX_PROFILE = 16 << 20
_BEST_PACKING = 1032  # that Deflate can reach

# libpng warns of harmless things, such as every interlaced file.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def frames(path: Path) -> list[Frame]:
    chunks = _chunks(path, b"IHDR", b"tRNS", b"eXIf")
    width, height, bits, colour_type = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    check_size((height, width), path)
    check_length(path, height * width * bits / 8 / _BEST_PACKING)
    channels = _CHANNELS[colour_type] + (b"tRNS" in chunks and colour_type < 4)
    orientation, is_result = exif.summary(chunks.get(b"eXIf"))

    def decode(scale: int) -> Pixels:
        return np.asarray(imagecodecs.png_decode(path.read_bytes()))

    def metadata() -> Metadata:
        chunks = _chunks(path, b"iCCP", b"eXIf")
        packed = chunks.get(b"iCCP", b"").partition(b"\0")[2][1:]
        icc = zlib.decompressobj().decompress(packed, _MAX_PROFILE)
        return Metadata(icc or None, exif.camera_block(chunks.get(b"eXIf")))

    dtype = np.dtype(np.uint16 if bits == 16 else np.uint8)
    return [
        Frame(
            str(path),
            (height, width),
            channels,
            dtype,
            decode,
            metadata,
            orientation=orientation,
            is_result=is_result,
            packed=True,
            fresh=True,
        )
    ]


def encode(picture: Pixels, icc: bytes | None, tags: Image.Exif | None) -> bytes:
    # On photographs, runs after the "up" filter pack as well as a full search, and far sooner.
    data = imagecodecs.png_encode(
        np.ascontiguousarray(picture[..., 0] if picture.shape[2] == 1 else picture),
        level=1,
        strategy=imagecodecs.PNG.STRATEGY.RLE,
        filter=imagecodecs.PNG.FILTER.UP,
    )
    chunks = [_chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(icc))] if icc else []
    if tags is not None:
        chunks.append(_chunk(b"eXIf", tags.tobytes().removeprefix(exif.PREFIX)))
    return b"".join((data[:_HEADER_END], *chunks, memoryview(data)[_HEADER_END:]))


def _chunk(kind: bytes, content: bytes) -> bytes:
    return len(content).to_bytes(4) + kind + content + zlib.crc32(kind + content).to_bytes(4)


def _chunks(path: Path, *wanted: bytes) -> dict[bytes, bytes]:
    found: dict[bytes, bytes] = {}
    with path.open("rb") as file:
        file.seek(_SIGNATURE_SIZE)
        while len(head := file.read(12)) == 12:  # the smallest chunk, with its checksum
            size, kind = struct.unpack_from(">I4s", head)
            if kind == b"IEND":
                return found
            start = file.tell() - 4
            if kind in wanted:
                file.seek(start)
                found[kind] = file.read(min(size, _MAX_PROFILE))
            file.seek(start + size + 4)
    raise ValueError("the file ends early")
