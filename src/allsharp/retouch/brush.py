"""What one stroke does to the pixels: how much it covers, and how its brightness is matched."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.retouch.strokes import Stroke
from allsharp.survey.screen.signal import Signal
from allsharp.tiles import Region

Reader = Callable[[Region], Pixels]
"""Gives the (H, W, C) pixels of a region of the upright result's canvas."""

TILE = 256

_SMALLEST_CELL, _NARROWEST_RIM = 8, 6.0
_MOST_GAIN = 2.0
_PEDESTAL = 0.02  # of the range, so that noise near black asks for no gain


def distances(stroke: Stroke, reach: float, canvas: Region) -> Iterator[tuple[Region, Floats]]:
    """The tiles near the path, each with its pixels' distances from it, up to `reach`."""
    points = np.array(stroke.points)
    starts, ends = (points[:-1], points[1:]) if len(points) > 1 else (points, points)
    low = np.floor(np.minimum(starts, ends) - reach).astype(int)
    high = np.ceil(np.maximum(starts, ends) + reach).astype(int)
    left, top = np.maximum(low.min(axis=0), 0) // TILE * TILE
    right, bottom = high.max(axis=0) // TILE * TILE + TILE
    area = Region(*map(int, (top, left, bottom - top, right - left))).grown(0, within=canvas)
    for tile in area.tiles(TILE, TILE):
        corner, size = (tile.left, tile.top), (tile.width, tile.height)
        first, last = (low - corner).clip(0, size), (high - corner).clip(0, size)
        squares = np.full(tile.shape, reach**2, np.float32)
        for line in np.flatnonzero((first < last).all(axis=1)):
            (x0, y0), (x1, y1) = first[line], last[line]
            x = (np.arange(x0, x1) + (tile.left + 0.5 - starts[line, 0])).astype(np.float32)
            y = (np.arange(y0, y1) + (tile.top + 0.5 - starts[line, 1])).astype(np.float32)[:, None]
            dx, dy = (ends[line] - starts[line]).tolist()
            along = ((x * dx + y * dy) / max(dx * dx + dy * dy, 1e-9)).clip(0, 1)
            part = squares[y0:y1, x0:x1]
            np.minimum(part, (x - along * dx) ** 2 + (y - along * dy) ** 2, out=part)
        if squares.min() < np.float32(reach**2):
            yield tile, np.sqrt(squares)


def opacities(stroke: Stroke, canvas: Region) -> Iterator[tuple[Region, Floats]]:
    """The tiles that the stroke covers, each with how far it covers them, from 0 to 1."""
    edge = stroke.size / 2 + 0.5
    feather = (1 - stroke.hardness) * stroke.size / 2 + 1  # a hard edge is still antialiased
    for tile, distance in distances(stroke, edge + 0.25, canvas):
        ramp = ((edge - distance) / feather).clip(0, 1)
        yield tile, ramp * ramp * (3 - 2 * ramp)


@dataclass(frozen=True, eq=False)
class Match:
    """Smooth gains that make a source as bright as the result along the rim of a stroke.

    What lies under the brush has no say: it is the halo or the ghost that is being painted out.
    """

    gains: Floats
    cells: Region
    cell: int
    signal: Signal

    @classmethod
    def measure(
        cls, stroke: Stroke, source: Reader, result: Reader, canvas: Region, signal: Signal
    ) -> Self | None:
        """None where the stroke covers the whole picture, or none of it."""
        radius = stroke.size / 2
        reach = radius + max(radius / 2, _NARROWEST_RIM)
        cell = min(max(2 ** int(math.log2(stroke.size) - 2), _SMALLEST_CELL), TILE)
        area = stroke.bounds.grown(math.ceil(reach - radius) + 2 * TILE, within=canvas)
        cells, sums = area.reduced(cell), None
        for tile, distance in distances(stroke, reach + 1, canvas):
            rim = ((distance > radius) & (distance < reach))[..., None]
            if rim.any():
                pair = np.dstack([_lifted(read(tile), signal) for read in (result, source)]) * rim
                sums = np.zeros((*cells.shape, pair.shape[2]), np.float32) if sums is None else sums
                sums[tile.reduced(cell).moved(-cells.top, -cells.left).slices] = _sums(pair, cell)
        if sums is None:
            return None
        # Where no rim is near, as inside a scribble, the mean of the whole rim takes over.
        smooth: Pixels = cv2.GaussianBlur(sums, (0, 0), max(stroke.size / cell, 2))
        smooth += 1e-3 * sums[sums.any(axis=2)].mean(axis=0)
        wanted, given = np.split(smooth, 2, axis=2)
        gains = (wanted / given).clip(1 / _MOST_GAIN, _MOST_GAIN).astype(np.float32)
        return cls(gains, cells, cell, signal)

    def applied(self, pixels: Pixels, tile: Region) -> Floats:
        """A tile of the source, matched."""
        corner = (np.array([tile.left, tile.top]) + 0.5) / self.cell - 0.5
        matrix = np.c_[np.eye(2) / self.cell, corner - (self.cells.left, self.cells.top)]
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, tile.shape[::-1]
        gains = np.dstack(
            [
                cv2.warpAffine(plane, matrix, size, None, flags, cv2.BORDER_REPLICATE)
                for plane in np.moveaxis(self.gains, 2, 0)
            ]
        )
        matched = pixels + _lifted(pixels, self.signal) * (gains - 1)
        # A 12-bit picture in a 16-bit file must not grow a thirteenth bit.
        return np.asarray(np.minimum(matched, np.maximum(pixels, self.signal.white)), np.float32)


def _lifted(pixels: Pixels, signal: Signal) -> Floats:
    above_black = np.maximum(pixels.astype(np.float32) - signal.black, 0)
    return np.asarray(above_black + _PEDESTAL * (signal.white - signal.black), np.float32)


def _sums(values: Floats, cell: int) -> Floats:
    for axis in (0, 1):
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], cell), axis=axis)
    return values
