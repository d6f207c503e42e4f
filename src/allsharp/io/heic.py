"""HEIC, through libheif, which also turns the picture upright."""

from pathlib import Path
from typing import Any

import numpy as np

from allsharp.base.pixels import Pixels, rescale
from allsharp.errors import import_extra
from allsharp.io import exif, profiles
from allsharp.io.frames import Frame, Metadata
from allsharp.io.guards import check_boxes

_SRGB_TRANSFER, _P3_PRIMARIES = 13, 12  # codes of ITU-T H.273


def frames(path: Path) -> list[Frame]:
    check_boxes(path)
    image = _open(path)
    layout, bits = image.mode.partition(";")[0], image.info["bit_depth"]
    dtype = np.dtype(np.uint16 if bits > 8 else np.uint8)
    icc, coded = image.info.get("icc_profile"), image.info.get("nclx_profile") or {}
    space = (coded.get("color_primaries"), coded.get("transfer_characteristics"))
    if not icc and space == (_P3_PRIMARIES, _SRGB_TRANSFER):
        icc = profiles.profile("p3")
    metadata = Metadata(icc or None, exif.camera_block(image.info.get("exif")))

    def decode(scale: int) -> Pixels:
        pixels = np.array(_open(path))
        return rescale(pixels, (0, 2**bits - 1), dtype) if bits > 8 else pixels

    return [Frame(str(path), image.size[::-1], len(layout), dtype, decode, lambda: metadata)]


def _open(path: Path) -> Any:
    library = import_extra("pi_heif", extra="heic")
    return library.open_heif(path, convert_hdr_to_8bit=False, hdr_to_16bit=False)
