"""JPEG."""

import re
import struct
import warnings
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
import simplejpeg
from PIL import Image, JpegImagePlugin

from allsharp.base.pixels import Pixels
from allsharp.io import exif, jpeg_segments
from allsharp.io.cmyk import cmyk_to_rgb
from allsharp.io.frames import Frame, check_size
from allsharp.io.guards import check_length
from allsharp.io.metadata import Metadata, pixel_size
from allsharp.options import Encoding

MAX_SIDE = 65_500
FRAME_STARTS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}

_START_OF_SCAN, _END_OF_IMAGE = 0xDA, b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\xff]")
_PADDING_AT_END = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_HARMLESS = ("Invalid SOS parameters", "unknown JFIF revision")


def frames(path: Path) -> list[Frame]:
    header, shape = _header(path)
    mode, tags = header.mode, jpeg_segments.tags(header.applist)
    orientation, is_result = exif.summary(tags)
    check_size(shape, path)
    check_length(path, shape[0] * shape[1] / 64 / 8)  # a block takes at least a bit

    def decode(scale: int) -> Pixels:
        # Every JPEG is decoded strictly first, since Pillow lets damage pass.
        space = {"L": "GRAY", "RGB": "RGB", "CMYK": "CMYK"}[mode]
        wanted = [-(-side // scale) for side in shape] if scale in (2, 4, 8) else shape
        pixels = _decode(path.read_bytes(), space, *wanted)
        if mode != "CMYK":
            return pixels
        with warnings.catch_warnings(action="ignore"), JpegImagePlugin.JpegImageFile(path) as image:
            return cmyk_to_rgb(image, image.info.get("icc_profile"))

    def metadata() -> Metadata:
        image = _header(path)[0]
        icc = image.info.get("icc_profile")
        return jpeg_segments.read(path, image.applist, icc, grey=mode == "L")

    channels = 1 if mode == "L" else 3
    return [
        Frame(
            str(path),
            shape,
            channels,
            np.dtype(np.uint8),
            decode,
            metadata,
            orientation=orientation,
            is_result=is_result,
            fresh=True,
            pixel_size=pixel_size(exif.density(tags)),
        )
    ]


def encode(picture: Pixels, metadata: Metadata | None, encoding: Encoding) -> bytes:
    space, sampling = ("GRAY", "Gray") if picture.shape[2] == 1 else ("RGB", "444")
    data: bytes = simplejpeg.encode_jpeg(
        np.ascontiguousarray(picture), encoding.quality, space, sampling
    )
    if metadata is None:
        return data
    after_jfif = 4 + int.from_bytes(data[4:6])
    segments = jpeg_segments.encode(metadata, picture.shape)
    return b"".join((data[:2], segments, memoryview(data)[after_jfif:]))


def _header(path: Path) -> tuple[JpegImagePlugin.JpegImageFile, tuple[int, int]]:
    """What Pillow makes of it, with the file closed, and the height and width."""
    with warnings.catch_warnings(action="ignore"):  # about damaged EXIF, or the size
        try:
            with JpegImagePlugin.JpegImageFile(path) as image:
                return image, (image.height, image.width)
        except Image.DecompressionBombError:
            pass
        # Pillow's limit is global and not ours to lift, so it is shown a header of one pixel.
        data = bytearray(path.read_bytes())
        start = next(start for start, _ in _segments(data) if data[start + 1] in FRAME_STARTS)
        shape = struct.unpack_from(">HH", data, start + 5)
        struct.pack_into(">HH", data, start + 5, 1, 1)
        with JpegImagePlugin.JpegImageFile(BytesIO(data)) as image:
            return image, shape


def _decode(data: bytes, space: str, height: int, width: int) -> Pixels:
    """Refuse damage, but not the harmless oddities of some cameras' files."""

    def attempt(stream: bytes, *, strict: bool = True) -> Pixels:
        pixels: Pixels = simplejpeg.decode_jpeg(
            stream, space, min_height=height, min_width=width, strict=strict
        )
        if pixels.shape[:2] != (height, width):  # a tiny picture has this size at several scales
            pixels = simplejpeg.decode_jpeg(stream, space, strict=strict)
        return pixels

    try:
        return attempt(data)
    except ValueError:
        header, scans = _without_gaps(data)
    try:
        return attempt(header + scans + _END_OF_IMAGE)
    except ValueError as error:
        if padding := _PADDING_AT_END.search(str(error)):
            # Damaged data can also end early, but then what is left over looks random.
            count = int(padding[1])
            if len(set(scans[-count:])) == 1:
                return attempt(header + scans[:-count] + _END_OF_IMAGE)
        if "subsampling level" in str(error):  # valid, but not one that simplejpeg has a name for
            with JpegImagePlugin.JpegImageFile(BytesIO(data)) as image:
                return np.array(image)
        if any(warning in str(error) for warning in _HARMLESS):
            return attempt(data, strict=False)
        raise


def _without_gaps(data: bytes) -> tuple[bytes, bytes]:
    """The header's segments with nothing between them, and the scans up to the end marker."""
    kept = [data[:2]]
    for start, stop in _segments(data):
        if data[start + 1] == _START_OF_SCAN and (end := data.find(_END_OF_IMAGE, start)) > 0:
            return b"".join(kept), data[start:end]
        kept.append(data[start:stop])
    raise ValueError("the file ends early")


def _segments(data: bytes | bytearray) -> Iterator[tuple[int, int]]:
    """Where each starts and stops."""
    position = 2
    while marker := _MARKER.search(data, position):
        start = marker.start()
        position = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        yield start, position
