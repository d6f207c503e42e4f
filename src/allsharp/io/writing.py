"""From an array to a JPEG, PNG or TIFF file, keeping as much as the format can hold."""

import importlib
from pathlib import Path
from typing import Any

import numpy as np

from allsharp.base.files import write_bytes
from allsharp.base.pixels import Pixels, quantise, rescale
from allsharp.errors import OutputError
from allsharp.io import jpeg, levels
from allsharp.io.metadata import Metadata
from allsharp.options import Encoding

_FORMATS = {".jpg": "jpeg", ".jpeg": "jpeg", ".png": "png", ".tif": "tiff", ".tiff": "tiff"}
_USUAL = Encoding()


def check_picture_format(path: Path, shape: tuple[int, ...] = (1, 1, 1)) -> str:
    """The format that `path` names, if it can hold a picture of (H, W, C) `shape`."""
    name = _FORMATS.get(path.suffix.lower())
    if name is None:
        raise OutputError(f"{path}: unknown format; end the name in .jpg, .png or .tif")
    if (name != "tiff" and shape[2] > 4) or (name == "jpeg" and max(shape) > jpeg.MAX_SIDE):
        raise OutputError(f"{path}: {name.upper()} cannot hold {shape} pixels; write a .tif")
    return name


def stored_type(path: Path, dtype: np.dtype[Any], bits: int | None = None) -> np.dtype[Any]:
    """What values of `dtype` become in the format that `path` names."""
    name = _FORMATS.get(path.suffix.lower())
    if name == "jpeg" and bits == 16:
        raise OutputError(f"{path}: JPEG cannot hold 16 bits; write a .tif or .png")
    if bits or name == "jpeg":
        return np.dtype(f"uint{bits or 8}")
    return np.dtype(np.uint16) if name == "png" and dtype != np.uint8 else dtype


def converted(pixels: Pixels, span: levels.Span, dtype: np.dtype[Any], *, alpha: bool) -> Pixels:
    """(H, W, C) with `span` filling another type. Alpha is opaque at the top of its own."""
    out = rescale(pixels, span, dtype)
    if alpha:
        out[..., -1] = rescale(pixels[..., -1], levels.of_type(pixels.dtype), dtype)
    return out


def laid_on(picture: Pixels, grey: int) -> Pixels:
    """8-bit pixels with alpha, as they look over a backdrop."""
    opacity = picture[..., -1:] / np.float32(255)
    return quantise(picture[..., :-1] * opacity + grey * (1 - opacity), np.uint8)


def write_picture(path: Path, picture: Pixels) -> None:
    write_bytes(path, encode_for(path, picture))


def encode_picture(picture: Pixels, suffix: str) -> bytes:
    return encode_for(Path(f"picture{suffix}"), picture)


def encode_for(
    path: Path, picture: Pixels, metadata: Metadata | None = None, encoding: Encoding = _USUAL
) -> bytes:
    """(H, W[, C]) pixels in the format that `path` names. `metadata` also marks it as a result.

    Values that the format cannot hold are narrowed by this picture's own black and white.
    """
    picture = np.atleast_3d(picture)
    name, alpha = check_picture_format(path, picture.shape), picture.shape[2] in (2, 4)
    colours = picture.shape[2] - alpha
    metadata = metadata and metadata.fitted(colours)
    if (dtype := stored_type(path, picture.dtype)) != picture.dtype:
        span = levels.of_type(picture.dtype)
        if not (metadata and metadata.icc):
            span = levels.measured([picture[..., :colours]], is_colour=colours == 3)
        picture = converted(picture, span, dtype, alpha=alpha)
    if name == "jpeg" and alpha:
        picture = laid_on(picture, 255)
    module = importlib.import_module(f"allsharp.io.{'tiff_writing' if name == 'tiff' else name}")
    data: bytes = module.encode(picture, metadata, encoding)
    return data
