"""Dtypes and value ranges. This is the only place that rounds and clips pixel values."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

Pixels = NDArray[Any]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

LUMA = (0.298936021293775, 0.587043074451121, 0.114020904255103)
_SENSOR_BITS = (8, 10, 12, 14, 16)


def quantise(values: Pixels, dtype: DTypeLike) -> Pixels:
    """`values` in `dtype`, on the same scale: rounded and clipped for integers, never wrapped."""
    target = np.dtype(dtype)
    if target.kind == "f" or target == values.dtype:
        return values.astype(target, copy=False)
    limits = np.iinfo(target.name)
    # float32 cannot hold the limits of the wider integers.
    rounded = np.rint(values, dtype=np.float64 if target.itemsize > 2 else None)
    converted: Pixels = rounded.clip(limits.min, limits.max, out=rounded).astype(target)
    return converted


def interleave(planes: Iterable[Pixels], out: Pixels) -> None:
    """Copy (C, H, W) planes into (H, W, C). A plane at a time is several times quicker."""
    for channel, plane in enumerate(planes):
        out[..., channel] = plane


def block_means(pixels: Pixels, scale: int) -> Pixels:
    """(H // scale, W // scale[, C]) means of whole blocks, in their `mean_type`."""
    height, width = pixels.shape[0] // scale, pixels.shape[1] // scale
    whole_blocks = pixels[: height * scale, : width * scale]
    if scale == 1 or not whole_blocks.size:
        return pixels[:height, :width]
    whole_blocks = whole_blocks.astype(mean_type(pixels.dtype), copy=False)
    small = cv2.resize(whole_blocks, (width, height), interpolation=cv2.INTER_AREA)
    return small.reshape(height, width, *pixels.shape[2:])


def mean_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Means of 8 and 16 bits are rounded, doubles keep their range, and all others are floats."""
    return dtype if dtype in (np.uint8, np.uint16, np.float64) else np.dtype(np.float32)


def value_range(dtype: DTypeLike, low: float, high: float) -> tuple[float, float]:
    """Black and white for data of `dtype` whose extremes are `low` and `high`.

    The range comes from the data: uint16 that holds 12-bit values has its white at 4095, and
    floats run from 0 to 1 only if they fit there.
    """
    if np.dtype(dtype).kind == "f":
        unit = low > -0.25 and 0.02 < high < 1.25  # with room for noise and overshoot
        return (0.0, 1.0) if unit else (min(low, 0.0), high if high > min(low, 0) else 1.0)
    whites = (2**bits - 1 for bits in _SENSOR_BITS)
    return min(low, 0.0), float(next((white for white in whites if high <= white), high))


def range_of(*pictures: Pixels) -> tuple[float, float]:
    """The common black and white of some pictures of one dtype."""
    low = min(float(picture.min()) for picture in pictures)
    high = max(float(picture.max()) for picture in pictures)
    return value_range(pictures[0].dtype, low, high)


def rescale(picture: Pixels, source: tuple[float, float], dtype: DTypeLike) -> Pixels:
    """Map `source` (black, white) onto all of an integer `dtype`, or onto 0..1 for a float."""
    black, white = source
    top = 1.0 if np.dtype(dtype).kind == "f" else np.iinfo(np.dtype(dtype).name).max
    scaled = picture.astype(np.float32)
    scaled -= black
    scaled *= top / (white - black)
    return quantise(scaled, dtype)


def to_linear(encoded: Floats) -> Floats:
    """sRGB values (0..1) as linear light."""
    curve = ((np.maximum(encoded, 0.04045) + 0.055) / 1.055) ** 2.4
    return np.where(encoded <= 0.04045, encoded / 12.92, curve).astype(np.float32, copy=False)


def to_srgb(linear: Floats) -> Floats:
    """Linear light (0..1) as sRGB values."""
    curve = 1.055 * np.maximum(linear, 0.0031308) ** (1 / 2.4) - 0.055
    return np.where(linear <= 0.0031308, linear * 12.92, curve).astype(np.float32, copy=False)
