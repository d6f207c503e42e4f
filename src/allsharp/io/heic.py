"""HEIC, through libheif."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from allsharp.base.pixels import Pixels, rescale
from allsharp.errors import import_extra
from allsharp.io import exif, orientation, profiles
from allsharp.io.boxes import Box, check_boxes
from allsharp.io.frames import Frame
from allsharp.io.metadata import Metadata, gather
from allsharp.io.xmp import Packet

_QUARTER_TURN = np.array([[0, -1], [1, 0]])  # anticlockwise


def frames(path: Path) -> list[Frame]:
    check_boxes(path)
    image = _open(path)
    layout, info = image.mode.partition(";")[0], image.info
    bits, turn = info["bit_depth"], _orientation(path)
    dtype, grey = np.dtype(np.uint16 if bits > 8 else np.uint8), len(layout) < 3

    def decode(scale: int) -> Pixels:
        # libheif always turns it, but frames are compared as their sensor saw them.
        pixels = orientation.stored(np.array(_open(path)), turn)
        return rescale(pixels, (0, 2**bits - 1), dtype) if bits > 8 else pixels

    def metadata() -> Metadata:
        icc = info.get("icc_profile")
        if not icc and (coded := info.get("nclx_profile")):
            codes = coded["color_primaries"], coded["transfer_characteristics"]
            icc = profiles.from_code_points(*codes, grey=grey)
        tags, packet = exif.unpack(info.get("exif")), Packet.parse(info.get("xmp"))
        return gather(path, tags, icc=icc, grey=grey, xmp=packet)

    shape = orientation.upright_shape(image.size[::-1], turn)
    return [Frame(str(path), shape, len(layout), dtype, decode, metadata, orientation=turn)]


def _open(path: Path) -> Any:
    library = import_extra("pi_heif", extra="heic")
    return library.open_heif(path, convert_hdr_to_8bit=False, hdr_to_16bit=False)


def _orientation(path: Path) -> int:
    """By the picture's properties, in their order. In HEIF, the tag of EXIF counts for nothing."""
    matrix = np.eye(2)
    with path.open("rb") as file:
        for box in _properties(next(Box.whole(file).find(b"meta")).after(4)):
            if box.kind == b"irot":
                matrix = matrix @ np.linalg.matrix_power(_QUARTER_TURN, box.read()[0] & 3)
            elif box.kind == b"imir":
                matrix = matrix @ np.diag((-1, 1) if box.read()[0] & 1 else (1, -1))
    return orientation.of_matrix(matrix)


def _properties(meta: Box) -> Iterator[Box]:
    """Those of the primary picture."""
    primary = int.from_bytes(meta.content(b"pitm")[4:])
    every = [box for held in meta.find(b"iprp", b"ipco") for box in held.children()]
    table = meta.content(b"iprp", b"ipma")
    item_size, index_size, position = 4 if table[0] else 2, 1 + (table[3] & 1), 8
    while position + item_size < len(table):
        item = int.from_bytes(table[position : position + item_size])
        start = position + item_size + 1
        position = start + table[start - 1] * index_size
        for at in range(start, position, index_size) if item == primary else ():
            # Its top bit is a flag, and 0 stands for no property.
            if index := int.from_bytes(table[at : at + index_size]) % 2 ** (8 * index_size - 1):
                yield every[index - 1]
