"""Grids over the reference frame. Their nodes run evenly from its first pixel to its last."""

import base64
import zlib
from typing import Any

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels
from allsharp.survey.align.geometry import Shape

Placing = tuple[float, float, float, float]
"""Row y of a picture is at `[0] * y + [1]` on a grid, and column x at `[2] * x + [3]`."""


def nodes(grid: Shape, shape: Shape) -> Doubles:
    """(rows, columns, 2): x and y of each node, over a frame of this `shape`."""
    y, x = (np.linspace(0, side - 1, count) for side, count in zip(shape, grid, strict=True))
    return np.stack(np.meshgrid(x, y), axis=-1)


def placing(grid: Pixels, shape: Shape, origin: Shape = (0, 0), step: int = 1) -> Placing:
    """For a picture that starts at `origin` of the frame, and has every `step`-th pixel."""
    down, across = ((grid.shape[axis] - 1) / max(shape[axis] - 1, 1) for axis in (0, 1))
    return down * step, down * origin[0], across * step, across * origin[1]


def resized(values: Pixels, grid: Shape) -> Floats:
    """The same grid with another number of nodes."""
    down, across = ((values.shape[axis] - 1) / max(grid[axis] - 1, 1) for axis in (0, 1))
    return sampled(values, (down, 0, across, 0), grid)


def sampled(values: Pixels, placed: Placing, shape: Shape) -> Floats:
    """A grid's values at the pixels of a picture."""
    down, first_row, across, first_column = placed
    matrix = np.array([[across, 0, first_column], [0, down, first_row]], float)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(
        np.asarray(values, np.float32), matrix, shape[::-1], None, flags, cv2.BORDER_REPLICATE
    )
    return np.asarray(moved, np.float32).reshape(*shape, *values.shape[2:])


def as_stored(values: Pixels) -> Floats:
    """Rounded as a saved alignment will have them."""
    return values.astype(np.float16).astype(np.float32)


def to_dict(values: Pixels, key: str) -> dict[str, Any]:
    is_mask = values.dtype == bool
    data = (
        zlib.compress(np.packbits(values).tobytes()) if is_mask else values.astype("<f2").tobytes()
    )
    return {"rows": len(values), "columns": values.shape[1], key: base64.b64encode(data).decode()}


def from_dict(saved: dict[str, Any], key: str) -> Floats:
    values = np.frombuffer(base64.b64decode(saved[key]), "<f2").astype(np.float32)
    return values.reshape(saved["rows"], saved["columns"], -1)


def mask_from_dict(saved: dict[str, Any], key: str) -> Pixels:
    count = saved["rows"] * saved["columns"]
    data = zlib.decompressobj().decompress(base64.b64decode(saved[key]), min(count, 1 << 24))
    bits = np.unpackbits(np.frombuffer(data, np.uint8))[:count]
    return bits.astype(bool).reshape(saved["rows"], saved["columns"])
