"""PNG. imagecodecs handles the pixels, since Pillow narrows 16-bit colour; it has no metadata."""

import logging
import struct
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np

from allsharp.base.pixels import Pixels, rescale
from allsharp.io import exif, png_chunks
from allsharp.io.frames import Frame, check_size
from allsharp.io.guards import check_length
from allsharp.io.metadata import Metadata, pixel_size
from allsharp.options import Encoding

_HEADER_END = 33
_CHANNELS = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}
_BEST_PACKING = 1032  # that Deflate can reach
_NARROW_RANGE = 16, 235  # of video, at 8 bits

# libpng warns of harmless things, such as every interlaced file.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def frames(path: Path) -> list[Frame]:
    chunks = png_chunks.read(path)
    width, height, bits, colour_type = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    check_size((height, width), path)
    check_length(path, height * width * bits / 8 / _BEST_PACKING)
    channels = _CHANNELS[colour_type] + (b"tRNS" in chunks and colour_type < 4)
    tags, is_narrow = png_chunks.tags(chunks), chunks.get(b"cICP", b"")[3:] == b"\0"
    orientation, is_result = exif.summary(tags)
    dtype, grey = np.dtype(np.uint16 if bits == 16 else np.uint8), channels < 3

    def decode(scale: int) -> Pixels:
        pixels = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
        if is_narrow:
            colours, step = pixels[..., : 1 if grey else 3], 256 ** (dtype.itemsize - 1)
            colours[:] = rescale(colours, (step * _NARROW_RANGE[0], step * _NARROW_RANGE[1]), dtype)
        return pixels

    return [
        Frame(
            str(path),
            (height, width),
            channels,
            dtype,
            decode,
            partial(png_chunks.metadata, path, grey=grey),
            orientation=orientation,
            is_result=is_result,
            packed=True,
            fresh=True,
            pixel_size=pixel_size(exif.density(tags)),
        )
    ]


def encode(picture: Pixels, metadata: Metadata | None, encoding: Encoding) -> bytes:
    # On photographs, runs after the "up" filter pack as well as a full search, and far sooner.
    data = imagecodecs.png_encode(
        np.ascontiguousarray(picture[..., 0] if picture.shape[2] == 1 else picture),
        level=1,
        strategy=imagecodecs.PNG.STRATEGY.RLE,
        filter=imagecodecs.PNG.FILTER.UP,
    )
    chunks = png_chunks.encode(metadata) if metadata else b""
    return b"".join((data[:_HEADER_END], chunks, memoryview(data)[_HEADER_END:]))
