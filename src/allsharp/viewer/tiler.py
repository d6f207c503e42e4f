"""A result and everything that can be shown in its place, as tiles."""

import math
import secrets
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.errors import OptionError
from allsharp.io.orientation import stored_region, upright, upright_shape
from allsharp.output.layers import gathered
from allsharp.output.result import Result
from allsharp.retouch.brush import Reader
from allsharp.retouch.canvas import Canvas
from allsharp.retouch.palette import Palette
from allsharp.retouch.strokes import ORIGINAL, Source
from allsharp.tiles import Region
from allsharp.viewer.background import Busy
from allsharp.viewer.display import Display, heat_map, resized
from allsharp.viewer.look import Look

TILE, OVERLAP = 512, 1

_MAPS = {"depth": cv2.COLORMAP_VIRIDIS, "confidence": cv2.COLORMAP_INFERNO}
_SMALLEST_DECODING = _OVERVIEW = 8
_PREFETCH_PAUSE = 0.1  # seconds, so that the tiles on the screen go first
_STRIP_PIXELS = 4_000_000
_RELIEF_SIDE = 250  # so that 16 bits can number the vertices


class Tiler:
    """The layers are "result", "depth", "confidence", and every `Source` by its name."""

    def __init__(self, result: Result, order: Sequence[int], look: Look) -> None:
        """`order` is that of the project."""
        self.result, self.look = result, look
        self.palette = Palette(result.sources, order=order)
        self.canvas = Canvas(result, self.palette.reader)
        self.name = secrets.token_hex(4)
        """It is in every tile's address, so that the browser may keep tiles."""
        region = self.canvas.region
        self._display = Display(look, result.sources.frames, result.metadata)
        self._levels = max(math.ceil(math.log2(max(region.shape) / TILE)), 0) + 1
        frames, small = result.sources.frames, region.reduced(_OVERVIEW)
        self._overview = np.empty((*small.shape, len(frames.roles)), frames.dtype)
        self._refreshing = threading.Lock()
        self._ahead, self._latest = ThreadPoolExecutor(1), (-1, 0)

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "width": self.canvas.region.width,
            "height": self.canvas.region.height,
            "tile": TILE,
            "overlap": OVERLAP,
            "levels": self._levels,
            "order": self.result.sources.indices,
            "kind": self.result.sources.frames.kind,
            "verdict": self.result.verdict,
            "look": self.look.describe(),
            "hasScale": bool(self.result.sources.frames.upright_pixel_size),
        }

    def tile(self, layer: str, level: int, column: int, row: int) -> bytes:
        """JPEG. Level 0 is one tile, and the last level is the full size."""
        if not 0 <= level < self._levels:
            raise LookupError(level)
        scale = 2 ** (self._levels - 1 - level)
        whole = self.canvas.region.reduced(scale)
        if not (0 <= row * TILE < whole.height and 0 <= column * TILE < whole.width):
            raise LookupError(column, row)
        region = Region(row * TILE, column * TILE, TILE, TILE).grown(OVERLAP, within=whole)
        pixels = self._shrunk(*self._reader(layer, scale), region, scale)
        return heat_map(pixels, _MAPS[layer]) if layer in _MAPS else self._display.jpeg(pixels)

    def sharpest(self, x: int, y: int) -> dict[str, Any]:
        """The frame that is in focus at a pixel, by its original index."""
        if not (0 <= y < self.canvas.region.height and 0 <= x < self.canvas.region.width):
            raise OptionError(f"({x}, {y}) is outside the picture; choose a point in it")
        layers, pixel = self.result.layers, Region(y, x, 1, 1)
        return {"frame": layers.index(pixel).item(), "confidence": layers.confidence(pixel).item()}

    def relief(self) -> dict[str, Any]:
        """A coarse grid of depths, from 0 at the first frame to 1 at the last."""
        whole = self.canvas.region
        grid = gathered(partial(self._map, "depth"), whole, -(-max(whole.shape) // _RELIEF_SIDE))
        grid = cv2.GaussianBlur(grid[..., 0], (0, 0), 1)
        depths = grid.astype(float).round(4).ravel().tolist()
        return {"rows": grid.shape[0], "columns": grid.shape[1], "depths": depths}

    def _reader(self, layer: str, scale: int) -> tuple[Reader, int]:
        """With how many times smaller than the result its pixels already are."""
        if layer == "result":
            if scale >= _OVERVIEW:
                return self._from_overview, _OVERVIEW
            return partial(self._retouched, scale), scale
        if layer in _MAPS:
            return partial(self._map, layer), 1
        source = Source.parse(layer)
        if source == ORIGINAL:
            return self.canvas.original, 1
        if not (span := self.palette.span(source)):
            raise LookupError(layer)
        if source.kind == "frame":
            scale = min(scale, _SMALLEST_DECODING, min(self.result.sources.frames.shape))
            scale = 1 << scale.bit_length() - 1
            return partial(self._frame, span[0], scale), scale
        if not self.palette.is_ready(source) or not (reader := self.palette.reader(source)):
            raise Busy(f"{source} has not been fused yet; choose it as the source first")
        return reader, 1

    def _retouched(self, scale: int, region: Region) -> Pixels:
        """Shrunk before it is turned, since turning is slow and this follows every stroke."""
        turn = self.result.sources.frames.orientation
        stored = stored_region(self._enlarged(region, scale), self.canvas.region.shape, turn)
        pixels = self.result.layers.fused.image[stored.slices]
        return upright(resized(pixels, upright_shape(region.shape, turn)), turn)

    def _from_overview(self, region: Region) -> Pixels:
        """Or each stroke would have the whole picture shrunk again, for the smallest levels."""
        with self._refreshing:
            while self.canvas.changed:
                part = self.canvas.changed.pop().reduced(_OVERVIEW)
                self._overview[part.slices] = self._retouched(_OVERVIEW, part)
            return self._overview[region.slices].copy()

    def _frame(self, position: int, scale: int, region: Region) -> Pixels:
        pixels = self.palette.frame(position, scale, region)
        if position != self._latest[0] or scale < self._latest[1]:
            self._latest = position, scale
            self._ahead.submit(self._prefetch, position, scale)
        return pixels

    def _prefetch(self, position: int, scale: int) -> None:
        for step in (1, -1):
            if self._latest == (position, scale):
                time.sleep(_PREFETCH_PAUSE)
                self.palette.prefetch(position + step, scale)

    def _shrunk(self, read: Reader, read_scale: int, region: Region, scale: int) -> Pixels:
        """In strips, since one small tile may stand for the whole picture."""
        rows = max(_STRIP_PIXELS // (region.width * scale**2), 1)
        return np.vstack(
            [
                resized(read(self._enlarged(strip, scale).reduced(read_scale)), strip.shape)
                for strip in region.strips(rows)
            ]
        )

    def _enlarged(self, region: Region, scale: int) -> Region:
        return Region(*(side * scale for side in region)).grown(0, within=self.canvas.region)

    def _map(self, name: str, region: Region) -> Floats:
        """(H, W, 1) from 0 to 1."""
        layers = self.result.layers
        if name == "confidence":
            return layers.confidence(region)[..., None]
        return layers.position(region)[..., None] / np.float32(max(len(layers.sources) - 1, 1))
