"""BMP."""

import struct
from pathlib import Path

import numpy as np
from PIL import BmpImagePlugin

from allsharp.base.pixels import Pixels
from allsharp.io import exif, profiles
from allsharp.io.frames import Frame, check_size
from allsharp.io.guards import check_length
from allsharp.io.metadata import Metadata, gather

_FILE_HEADER, _VERSION_4, _VERSION_5 = 14, 108, 124


def frames(path: Path) -> list[Frame]:
    with BmpImagePlugin.BmpImageFile(path) as image:
        mode = "L" if image.mode in ("1", "L") else "RGBA" if image.mode == "RGBA" else "RGB"
        shape = image.height, image.width
        codec, _, start, layout = image.tile[0]
        check_size(shape, path)
        if codec == "raw" and isinstance(layout, tuple):
            check_length(path, start + layout[1] * image.height)
        else:  # a run covers at most 255 pixels
            check_length(path, image.height * image.width / 255)

    def decode(scale: int) -> Pixels:
        with BmpImagePlugin.BmpImageFile(path) as image:
            return np.asarray(image.convert(mode))

    def metadata() -> Metadata:
        return gather(path, exif.unpack(None), icc=_profile(path, grey=mode == "L"))

    return [Frame(str(path), shape, len(mode), np.dtype(np.uint8), decode, metadata)]


def _profile(path: Path, *, grey: bool) -> bytes | None:
    """The later headers hold one, or primaries as X, Y and Z with a power for each."""
    with path.open("rb") as file:
        file.seek(_FILE_HEADER)
        header = file.read(_VERSION_5)
        size, kind = int.from_bytes(header[:4], "little"), header[56:60][::-1]
        if size >= _VERSION_5 and kind == b"MBED":
            start, length = struct.unpack_from("<II", header, 112)
            file.seek(_FILE_HEADER + start)
            return file.read(min(length, path.stat().st_size))
    if size < _VERSION_4 or kind != bytes(4):
        return None
    *ends, _, power, _ = struct.unpack_from("<9i3I", header, 60)
    corners = np.reshape(ends, (3, 3)) / 2**30
    if corners.sum(axis=1).min() <= 0:
        return None
    points = np.vstack((corners.sum(axis=0), corners))
    gamut = (points[:, :2] / points.sum(axis=1, keepdims=True)).ravel().tolist()
    if np.allclose(corners.sum(axis=1), 1, 0, 0.01):  # many writers give x, y and z, and no white
        gamut[:2] = profiles.SPACES["srgb"].white
    return profiles.from_primaries(gamut, power / 65536 or None, grey=grey)
