"""From an array to a JPEG, PNG or TIFF file, keeping as much as the format can hold."""

import importlib
from pathlib import Path

import numpy as np

from allsharp.base.files import write_bytes
from allsharp.base.pixels import Pixels, quantise, range_of, rescale
from allsharp.errors import OutputError
from allsharp.io import exif, jpeg
from allsharp.io.frames import Metadata

_FORMATS = {".jpg": "jpeg", ".jpeg": "jpeg", ".png": "png", ".tif": "tiff", ".tiff": "tiff"}


def check_picture_format(path: Path, shape: tuple[int, ...] = (1, 1, 1)) -> str:
    """The format that `path` names, if it can hold a picture of (H, W, C) `shape`."""
    name = _FORMATS.get(path.suffix.lower())
    if name is None:
        raise OutputError(f"{path}: unknown format; end the name in .jpg, .png or .tif")
    if (name != "tiff" and shape[2] > 4) or (name == "jpeg" and max(shape) > jpeg.MAX_SIDE):
        raise OutputError(f"{path}: {name.upper()} cannot hold {shape} pixels; write a .tif")
    return name


def write_picture(path: Path, picture: Pixels) -> None:
    write_bytes(path, encode_for(path, picture))


def encode_picture(picture: Pixels, suffix: str) -> bytes:
    return encode_for(Path(f"picture{suffix}"), picture)


def encode_for(path: Path, picture: Pixels, metadata: Metadata | None = None) -> bytes:
    """(H, W[, C]) pixels in the format that `path` names. `metadata` also marks it as a result."""
    picture = np.atleast_3d(picture)
    name = check_picture_format(path, picture.shape)
    icc = metadata.icc if metadata else None
    if icc and icc[16:20] != (b"RGB " if picture.shape[2] in (3, 4) else b"GRAY"):
        icc = None  # it describes the source's inks, not these channels
    if name == "png" and picture.dtype not in (np.uint8, np.uint16):
        picture = _narrowed(picture, np.uint16, profiled=icc is not None)
    elif name == "jpeg":
        picture = _on_white(_narrowed(picture, np.uint8, profiled=icc is not None))
    tags = exif.for_result(metadata.exif) if metadata else None
    data: bytes = importlib.import_module(f"allsharp.io.{name}").encode(picture, icc, tags)
    return data


def _narrowed(picture: Pixels, dtype: type[np.integer], *, profiled: bool) -> Pixels:
    if picture.dtype == dtype:
        return picture
    # A profile fixes white, however dark the picture; bare data may be 12 bits in a wider type.
    if profiled and picture.dtype.kind == "u":
        return rescale(picture, (0, np.iinfo(picture.dtype).max), dtype)
    return rescale(picture, range_of(picture), dtype)


def _on_white(picture: Pixels) -> Pixels:
    if picture.shape[2] % 2:
        return picture
    opacity = picture[..., -1:] / np.float32(255)
    return quantise(picture[..., :-1] * opacity + 255 * (1 - opacity), np.uint8)
