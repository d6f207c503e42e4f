"""A smooth field of local shifts on top of a frame's transform, and resampling through both.

A field is (rows, columns, 2) shifts (x, y) in pixels of the reference frame. Its nodes are evenly
spaced, from the first pixel of that frame to the last. Pixel p shows `matrix @ (p + field(p))`.
"""

import base64
from typing import Any

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels, quantise
from allsharp.survey.align import geometry
from allsharp.tiles import Region

_TILE = 256, 1024  # OpenCV cannot remap pictures of any size
_SPARE = 20  # pixels: for the filter, and for bulges between the points that are looked at
_REMAPPED = (np.uint8, np.uint16, np.int16, np.float32)


def nodes(field: Floats, shape: geometry.Shape) -> Doubles:
    """(rows, columns, 2): x and y of each node."""
    y, x = (
        np.linspace(0, side - 1, count) for side, count in zip(shape, field.shape, strict=False)
    )
    return np.stack(np.meshgrid(x, y), axis=-1)


def source_points(matrix: Doubles, field: Floats, shape: geometry.Shape, region: Region) -> Doubles:
    """(H, W, 2): where each pixel of a region of the reference lies in the frame."""
    y, x = np.arange(region.top, region.bottom), np.arange(region.left, region.right)
    # Interpolation keeps ramps, so the nodes' own places can go along with their shifts.
    moved = nodes(field, shape) + field
    rows = _interpolated(moved.swapaxes(0, 1), x, shape[1]).swapaxes(0, 1)
    points = _interpolated(np.ascontiguousarray(rows), y, shape[0])
    return np.asarray(cv2.perspectiveTransform(points, matrix))


def _interpolated(values: Doubles, at: Pixels, side: int) -> Doubles:
    place = at * ((len(values) - 1) / max(side - 1, 1))
    before = np.minimum(place.astype(int), len(values) - 2)
    between: Doubles = np.diff(values, axis=0)[before]
    between *= (place - before)[:, None, None]
    between += values[before]
    return between


def resample(
    pixels: Pixels, matrix: Doubles, field: Floats, shape: geometry.Shape, region: Region
) -> Pixels:
    """A region of the reference frame, whose size is `shape`, as the frame `pixels` shows it."""
    out = np.empty((*region.shape, pixels.shape[2]), pixels.dtype)
    last = np.array(pixels.shape[1::-1]) - 1
    for tile in region.tiles(*_TILE):
        points = source_points(matrix, field, shape, tile)
        rim = np.vstack(
            (
                points[0],
                points[-1],
                points[::8, ::8].reshape(-1, 2),
                *points.swapaxes(0, 1)[[0, -1]],
            )
        )
        left, top = (rim.min(axis=0) - _SPARE).clip(0, last).astype(int)
        right, bottom = (rim.max(axis=0) + _SPARE).clip(0, last).astype(int) + 1
        # Rounded as OpenCV would, but before the tile's origin can have a say in it.
        places = (np.rint(points * 32) / 32 - (left, top)).astype(np.float32)
        target = out[tile.moved(-region.top, -region.left).slices]
        for first in range(0, pixels.shape[2], 4):
            patch = pixels[top:bottom, left:right, first : first + 4]
            patch = patch if patch.dtype in _REMAPPED else patch.astype(np.float32)
            moved = cv2.remap(patch, places, None, cv2.INTER_LANCZOS4, None, cv2.BORDER_REPLICATE)
            target[..., first : first + 4] = quantise(np.atleast_3d(moved), pixels.dtype)
    return out


def tightened(edges: Doubles, field: Floats, shape: geometry.Shape) -> Doubles:
    """A frame's `geometry.edges`, moved in past every node that the field takes outside."""
    points = nodes(field, shape).reshape(-1, 2)
    spacing = max(np.divide(shape, np.subtract(field.shape[:2], 1)))
    pushes = field.reshape(-1, 2) @ edges[:, :2].T
    near = points @ edges[:, :2].T + edges[:, 2] + pushes < spacing
    inward = edges.copy()
    inward[:, 2] += np.minimum(pushes * near, 0).min(axis=0)
    return inward


def to_dict(field: Floats) -> dict[str, Any]:
    packed = base64.b64encode(field.astype("<f2").tobytes()).decode()
    return {"rows": field.shape[0], "columns": field.shape[1], "shifts": packed}


def from_dict(saved: dict[str, Any]) -> Floats:
    shifts = np.frombuffer(base64.b64decode(saved["shifts"]), "<f2").astype(np.float32)
    return shifts.reshape(saved["rows"], saved["columns"], 2)
