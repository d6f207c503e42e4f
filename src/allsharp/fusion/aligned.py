"""The stack as a fusion method sees it: frames on one canvas, at one exposure."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from allsharp import io
from allsharp.base.lanes import LANES, aligned_zeros, whole_lanes
from allsharp.base.pixels import Doubles, Floats, Pixels, interleave, range_of
from allsharp.base.workers import Workers, read_ahead
from allsharp.io.frames import Frames
from allsharp.options import AS_THEY_ARE, Options
from allsharp.survey import Survey, survey
from allsharp.survey.align import geometry, grids, warp
from allsharp.survey.align.treatment import Treatment
from allsharp.survey.screen.signal import Signal
from allsharp.tiles import Region, bounds

_TILE, _PIECE = (64, 512), (1024, 2048)
_NEVER_CLIPS = np.inf
_MOST_OCTAVES = 30
_SPARE = 32  # pixels read around a window, for resampling and repairs


@dataclass(frozen=True, eq=False)
class AlignedFrame:
    """One decoded frame. Regions are in pixels of the stack's canvas."""

    position: int
    shape: tuple[int, int]
    sampler: warp.Sampler
    edges: Doubles
    """Those of the frame's `geometry.edges` that cross the canvas."""
    workers: Workers
    allowed: Floats
    """A grid that is 0 where it must stay out of the picture, and else 1; or an empty one."""
    to_allowed: grids.Placing
    noise: float
    """Over that of the other frames."""

    def read(self, region: Region) -> Floats:
        """(H, W, C) float32 values of a region, on the calling thread."""
        out = np.empty((*region.shape, len(self.sampler.gains)), np.float32)
        self._fill(region, out)
        return out

    def planes(self, region: Region) -> Floats:
        """The same as (C, H, W), with gaps between the rows."""
        planes = aligned_zeros(
            len(self.sampler.gains), region.height, whole_lanes(region.width) + LANES
        )
        warp.sample(self.sampler, *region, planes)
        return planes[..., : region.width]

    def pixels(self) -> Floats:
        """The whole canvas, on all threads."""
        out = np.empty((*self.shape, len(self.sampler.gains)), np.float32)
        strips = Region(0, 0, *self.shape).strips(_TILE[0])
        self.workers.map(lambda strip: self._fill(strip, out[strip.slices]), strips)
        return out

    def coverage(self, region: Region | None = None) -> Pixels | None:
        """Which pixels the frame really shows, or None if it shows all of the canvas."""
        if not len(self.edges):
            return None
        rows, columns = np.ogrid[(region or Region(0, 0, *self.shape)).slices]
        inside: Pixels = np.logical_and.reduce(
            [a * columns >= -c - b * rows for a, b, c in self.edges]
        )
        return inside

    def _fill(self, region: Region, out: Floats) -> None:
        height, width = min(_TILE[0], region.height), min(_TILE[1], region.width)
        planes = aligned_zeros(out.shape[2], height, whole_lanes(width) + LANES)
        for tile in region.tiles(height, width):
            warp.sample(self.sampler, *tile, planes)
            target = out[tile.moved(-region.top, -region.left).slices]
            interleave(planes[:, : tile.height, : tile.width], target)


@dataclass(frozen=True, eq=False)
class AlignedStack:
    """Its frames have the channels that decide focus first."""

    source: Frames
    survey: Survey
    region: Region
    """The canvas, in pixels of the reference frame."""
    workers: Workers
    advance: Callable[[], None] = lambda: None
    """Called after each frame of a pass."""
    wanted: Region | None = None
    """The part of the canvas that will be used, if the rest is only a margin."""

    @classmethod
    def of(cls, frames: Frames, found: Survey, workers: Workers) -> Self:
        return cls(frames, found, found.canvas, workers)

    def __len__(self) -> int:
        return len(self.survey.alignment.order)

    @property
    def shape(self) -> tuple[int, int]:
        return self.region.shape

    @property
    def channels(self) -> int:
        return len(self.source.roles)

    @property
    def colours(self) -> int:
        """How many leading channels decide what is in focus; the rest follow their lead."""
        return len(self.source.focus_channels)

    @property
    def ahead(self) -> int:
        return read_ahead(self.workers.threads)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.source.dtype

    @cached_property
    def signal(self) -> Signal:
        return self.survey.signal.scaled(self.scale)

    @cached_property
    def scale(self) -> float:
        """A factor on all values, which keeps extreme floats within reach of float32."""
        octaves = round(math.log2(self.survey.signal.span))
        return 2.0**-octaves if self.dtype.kind == "f" and abs(octaves) > _MOST_OCTAVES else 1.0

    @property
    def black(self) -> float:
        return self.signal.black

    @property
    def white(self) -> float:
        return self.signal.white

    @property
    def noise(self) -> float:
        """The standard deviation of one value, in the source's units. It is never zero."""
        return self.signal.noise

    @property
    def detail(self) -> int:
        """The size of the finest real detail: 1, 2, 4 or 8 pixels."""
        return self.signal.detail

    def window(self, region: Region) -> Self:
        return replace(self, region=region.moved(self.region.top, self.region.left))

    def in_source_order(self, pixels: Pixels) -> Pixels:
        """(H, W, C) pixels with the source's own order of channels, and its own scale."""
        if self.scale != 1:
            pixels = np.divide(pixels, self.scale, dtype=np.float64).astype(self.dtype)
        return _reordered(pixels, np.argsort(self._channel_order).tolist())

    def frame(self, position: int) -> AlignedFrame:
        """The frame at a position in the focus order. Only what the canvas shows is read."""
        alignment, source = self.survey.alignment, self.source
        index = alignment.order[position]
        whole, box = Region(0, 0, *source[index].shape), self._box(index)
        pixels = self._ordered(index, box)
        gains = (*alignment.gains[index].tolist(), *(1.0,) * (self.channels - source.colours))
        treatment = alignment.treatments.get(index, Treatment())
        white = _NEVER_CLIPS if self.dtype.kind == "f" or treatment.overexposed else self.white
        if white < _NEVER_CLIPS and self.dtype.itemsize > 1 and set(gains) != {1}:
            # The survey saw only a sample.
            white = max(
                range_of(pixels)[1]
                if box == whole and pixels.dtype == self.dtype
                else self._white_of(index),
                white,
            )
        if self.scale != 1:
            pixels = np.multiply(pixels, self.scale, dtype=np.float64).astype(np.float32)
        gains = tuple(gains[channel] for channel in self._channel_order)
        origin = geometry.shift(self.region.left, self.region.top)
        into_box = geometry.shift(-box.left, -box.top) @ alignment.matrices[index]
        matrix, edges = into_box @ origin, alignment.edges(index, whole.shape) @ origin
        crossing = (geometry.corners(self.shape) @ edges[:, :2].T + edges[:, 2]).min(axis=0) < 0
        shading = treatment.shading
        if shading is not None:
            shading = _reordered(shading, self._channel_order[: source.colours])
        field = self._placed(alignment.fields.get(index))
        sampler = warp.sampler(
            pixels, matrix, gains, white, field=field, shading=self._placed(shading)
        )
        allowed = self._placed(treatment.allowed)
        return AlignedFrame(
            position, self.shape, sampler, edges[crossing], self.workers, *allowed, treatment.noise
        )

    def chosen(self, region: Region, step: int) -> Floats | None:
        """1 where some frame must stay out, on a region of the canvas reduced by `step`."""
        if self._chosen is None:
            return None
        origin = self.region.top + region.top * step, self.region.left + region.left * step
        placing = grids.placing(self._chosen, self.survey.alignment.shape, origin, step)
        return grids.sampled(self._chosen, placing, region.shape)

    @cached_property
    def _chosen(self) -> Floats | None:
        treatments = self.survey.alignment.treatments.values()
        masks = [own.allowed for own in treatments if own.allowed is not None]
        if not masks:
            return None
        grid = max(mask.shape[:2] for mask in masks)
        return 1 - reduce(np.minimum, (grids.resized(mask, grid) for mask in masks))

    def covered(self, position: int) -> Region:
        """The part of the canvas that a frame shows, if frames move by whole pixels only."""
        index, down, right = self._shift(position)
        return Region(-down, -right, *self.source[index].shape).grown(
            0, within=Region(0, 0, *self.shape)
        )

    def stored(self, position: int, region: Region) -> Pixels:
        """Part of what is `covered`, with the source's own values and order of channels."""
        index, down, right = self._shift(position)
        return self.source.read(index, region.moved(down, right))

    def frames(self, order: Iterable[int] | None = None) -> Iterator[AlignedFrame]:
        """One pass through the stack, by default in focus order, decoding ahead."""
        positions = range(len(self)) if order is None else order
        for frame in self.workers.stream(self.frame, positions, ahead=self.ahead):
            yield frame
            del frame  # or its pixels would outlive the start of the next decoding
            self.advance()

    @property
    def _channel_order(self) -> list[int]:
        return list(dict.fromkeys((*self.source.focus_channels, *range(self.channels))))

    def _placed(self, grid: Pixels | None) -> tuple[Floats, grids.Placing]:
        if grid is None:
            return warp.NO_GRID
        placing = grids.placing(grid, self.survey.alignment.shape, self.region[:2])
        return np.ascontiguousarray(np.atleast_3d(grid), np.float32), placing

    def _shift(self, position: int) -> tuple[int, int, int]:
        index = self.survey.alignment.order[position]
        right, down = map(round, self.survey.alignment.matrices[index][:2, 2])
        return index, down + self.region.top, right + self.region.left

    def _box(self, index: int) -> Region:
        """The part of a frame that has to be read."""
        alignment, whole = self.survey.alignment, Region(0, 0, *self.source[index].shape)
        if not self.source.cheap_regions or self.region == self.survey.canvas:
            return whole
        corners = geometry.corners(self.shape) + np.array([self.region.left, self.region.top])
        points = geometry.apply(alignment.matrices[index], corners)[:, ::-1]
        inside = points.clip(0, np.subtract(whole.shape, 1)).astype(int).tolist()
        box = bounds(Region(y, x, 1, 1) for y, x in inside)
        moved = 2 * np.abs(alignment.fields.get(index, 0)).max()
        return alignment.blemishes.around(box.grown(_SPARE + int(moved), within=whole))

    def _ordered(self, index: int, box: Region) -> Pixels:
        return _reordered(self._repaired(index, box), self._channel_order)

    def _repaired(self, index: int, box: Region) -> Pixels:
        frame, blemishes = self.source[index], self.survey.alignment.blemishes.within(box)
        pixels = self.survey.correction.read(self.source, index, 1, box)
        return blemishes.repaired(pixels, self.source.colours, in_place=frame.fresh)

    def _white_of(self, index: int) -> float:
        """That of a whole frame, which is read piece by piece."""
        if index not in self.survey.whites:
            pieces = Region(0, 0, *self.source[index].shape).tiles(*_PIECE)
            boxes = map(self.survey.alignment.blemishes.around, pieces)
            self.survey.whites[index] = max(range_of(self._repaired(index, b))[1] for b in boxes)
        return self.survey.whites[index]


@dataclass(frozen=True, eq=False, kw_only=True)
class OneChannel(AlignedStack):
    """Only that channel is read, so a pass costs the same however many there are."""

    channel: int

    @property
    def channels(self) -> int:
        return 1

    @property
    def colours(self) -> int:
        return 1

    @property
    def _channel_order(self) -> list[int]:
        return [self.channel]

    def _ordered(self, index: int, box: Region) -> Pixels:
        pixels = self.survey.correction.read_channel(self.source, index, self.channel, box)
        return self.survey.alignment.blemishes.within(box).repaired(pixels, 1)


def _reordered(pixels: Pixels, channels: list[int]) -> Pixels:
    in_order = channels == list(range(pixels.shape[2]))
    return pixels if in_order else np.take(pixels, channels, axis=2)


def as_they_are(source: io.Source, workers: Workers) -> AlignedStack:
    """Frames that need neither alignment nor exposure matching."""
    frames = io.open_frames(source)
    found = survey(frames, Options(**AS_THEY_ARE), workers)
    return AlignedStack.of(frames, found, workers)
