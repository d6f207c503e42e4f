"""The running sums of a Laplacian pyramid over the frames, and the picture that they make.

Each band is a weighted mean over the frames. A frame's weight is the eighth power of its local
energy, summed over the colours and the finer bands, plus a floor set by the noise. So detail is
taken from the frame that has it, and where none has any the frames are averaged.
"""

import threading
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from allsharp.base.lanes import LANES, aligned_zeros, whole_lanes
from allsharp.base.pixels import Floats, Pixels, interleave, quantise
from allsharp.base.process import release_freed
from allsharp.fusion.aligned import AlignedFrame, AlignedStack
from allsharp.fusion.methods import bands
from allsharp.fusion.methods.focus_map import FocusMap
from allsharp.fusion.methods.shares import Share
from allsharp.survey.align.warp import Sampler
from allsharp.tiles import Region

LEVELS = 5
"""For detail of one pixel; softer pictures get more."""

_NOISE_FLOOR = 3.0
_NOISE_SURGES, _NOISE_IN_NEXT_BAND = 1.7, 0.1  # local energy over the usual; in the weighed sum
# Coarse bands count for less than the finest real detail, or blurred edges would win as halos.
_COARSER_SHARE = 1 / 3
_ENVELOPE_SPANS = 8  # values over twice as far from the usual ones are left to the pyramid
_REACH = 10  # of a band and its energy, in pixels of their level
_TILE = 172, 352  # with its margin: whole lanes, and planes that do not share cache lines

Job = Callable[[], None]
Rebuild = Callable[[int, Floats, Region], Floats]
"""Given a level and the planes of the one above, the (C, H, W) planes of a region."""


def bytes_per_pixel(channels: int, map_step: int, kept_from: int | None = None) -> float:
    """Sums at every level, one frame's coarser levels, the focus peaks, and what else is kept."""
    kept = 0 if kept_from is None else (6 * channels + bands.PICTURES) * 4 / 3 * 0.25**kept_from
    return (channels + 1) * 4 * (4 / 3 + 1 / 3) + 28 / map_step**2 + kept


class Blend:
    """Level 0 is the finest. The focus peaks are tracked on level `peak_level`.

    From level `kept_from` on, the frames' envelope and means are kept too.
    """

    def __init__(self, stack: AlignedStack, peak_level: int, kept_from: int | None = None) -> None:
        self.stack, self.peak_level = stack, peak_level
        self.finest = stack.detail.bit_length() - 1
        # A power of two, which is exact, brings any range of values near that of 16 bits or less.
        octaves = round(np.log2(stack.signal.span))
        self.unit = 1.0 if 4 <= octaves <= 16 else 2.0 ** (8 - octaves)
        self._count = LEVELS + self.finest
        first_kept = self._count if kept_from is None else kept_from
        self.levels = [self._level(depth, depth >= first_kept) for depth in range(self._count)]
        self.peak = FocusMap(self.canvas(peak_level), max(8 << self.finest >> peak_level, 1))
        order, reference = stack.survey.alignment.order, stack.survey.alignment.reference
        self._last_resort = order.index(reference) if reference in order else len(order) // 2
        self._local = threading.local()
        self._only_picture: Pixels | None = None

    def canvas(self, depth: int) -> Region:
        return Region(0, 0, *self.stack.shape).reduced(2**depth)

    def add_frames(self) -> None:
        """A frame's small levels go along with the next one's large ones, so that no core waits."""
        third: list[Job] = []
        rest: list[Job] = []
        for frame in self.stack.frames():
            self._run(third + self._jobs(frame, 0))
            self._run([partial(_in_turn, rest), *self._jobs(frame, 1)])
            third = self._jobs(frame, 2)
            rest = [job for depth in range(3, self._count) for job in self._jobs(frame, depth)]
            self._note_if_identical(frame)
            del frame
        self._run(third)
        _in_turn(rest)
        self._run(
            [
                partial(bands.finish_means, level, top)
                for level in self.levels
                for top in range(0, 2 * len(level.means), bands.TILE_HEIGHT)
            ]
        )
        release_freed()

    def band(self, depth: int, region: Region) -> Floats:
        sums = untiled(self.levels[depth].sums, region)
        return _mean(sums)

    def rebuild(self, depth: int, coarse: Floats, region: Region) -> Floats:
        planes = self.band(depth, region)
        planes += enlarged(coarse, region)
        return planes

    def collapse(self, rebuild: Rebuild | None = None, down_to: int = 0) -> Pixels:
        """The picture. If `rebuild` is given, it makes the levels from the top `down_to` one."""
        stack, top = self.stack, len(self.levels)
        if self._only_picture is not None:
            return self._only_picture.copy()
        means = self.levels[-1].means[..., : self.canvas(top).width].swapaxes(0, 1)
        self.picture(top)[...] = means[bands.PICTURES :][: stack.channels]

        def make(depth: int, source: Rebuild, image: Pixels, region: Region) -> None:
            values = source(depth, self.picture(depth + 1), region)
            if depth:  # the last frame's picture at this level is spent, so its memory is free
                self.picture(depth)[:, *region.slices] = values
            else:
                _put(values, self.unit, image[region.slices])

        for depth in reversed(range(top)):
            if rebuild and depth + 1 < top:
                self._forget_envelope(depth + 1)  # the picture takes its room
            image = np.empty((*stack.shape, stack.channels if depth == 0 else 0), stack.dtype)
            source = rebuild if rebuild and depth >= down_to else self.rebuild
            stack.workers.map(partial(make, depth, source, image), self.canvas(depth).tiles(*_TILE))
        return image

    def picture(self, depth: int) -> Floats:
        """The planes of level 1 or above: the last frame's, then the result's once collapsed."""
        return self.levels[depth - 1].coarse[:-1, :, : self.canvas(depth).width]

    def _forget_envelope(self, depth: int) -> None:
        self.levels[depth] = self.levels[depth]._replace(envelope=np.empty((0,) * 4, np.uint16))

    def _level(self, depth: int, kept: bool) -> bands.Level:
        (height, width), half = self.canvas(depth).shape, self.canvas(depth + 1)
        planes, colours = self.stack.channels + 1, self.stack.colours
        share = _COARSER_SHARE ** max(depth - self.finest, 0)
        signal, tiles = self.stack.signal, -(-width // bands.TILE_WIDTH)
        reach = min(signal.white - signal.black, _ENVELOPE_SPANS * signal.span) * self.unit
        has_means = kept or depth == self._count - 1  # the top's is the base of the pyramid
        mean_planes = bands.PICTURES + 2 * self.stack.channels
        envelope = (tiles * kept, height, 2 * colours, bands.TILE_WIDTH)
        return bands.Level(
            height,
            width,
            colours,
            sums=aligned_zeros(tiles, height, planes, bands.TILE_WIDTH),
            coarse=aligned_zeros(planes, half.height, whole_lanes(half.width) + LANES),
            envelope=np.zeros(envelope, np.uint16),
            envelope_scale=float(2 ** (14 - np.ceil(np.log2(reach)))),
            envelope_zero=signal.low * self.unit,
            means=aligned_zeros(
                half.height * has_means, mean_planes, whole_lanes(half.width) + LANES
            ),
            gain=share / (colours * (self.stack.noise * self.unit) ** 2),
            floor=_NOISE_FLOOR * share,
        )

    def _jobs(self, frame: AlignedFrame, depth: int) -> list[Job]:
        """Those that add a frame to one level. They read only what the level before passed on."""
        source, finer = frame.sampler, np.empty((0, 0, 0), np.float32)
        if depth:  # only its type matters, and its pixels may go
            pixels = source.pixels[:1, :1].copy()
            pixels.flags.writeable = False
            source, finer = source._replace(pixels=pixels), self.levels[depth - 1].coarse
        elif self.unit != 1:
            source = source._replace(gains=tuple(g * self.unit for g in source.gains), white=np.inf)
        level = self.levels[depth]
        add = partial(self._add_strip, level, self._share(frame, depth), source, finer)
        jobs: list[Job] = [partial(add, top) for top in range(0, level.height, bands.TILE_HEIGHT)]
        if depth == self.peak_level:
            return self.peak.additions(finer[-1], frame.position) + jobs
        return jobs

    def _share(self, frame: AlignedFrame, depth: int) -> Share:
        down, first_row, across, first_column = frame.to_allowed
        return Share(
            frame.position,
            frame.edges * (2**depth, 2**depth, 1),
            frame.allowed,
            (down * 2**depth, first_row, across * 2**depth, first_column),
            excess=(frame.noise**2 - 1) * _NOISE_SURGES * _NOISE_IN_NEXT_BAND**depth,
            say=frame.noise**-2,
            least=bands.LAST_RESORT * (frame.position == self._last_resort),
            reach=_REACH << (self._count - 1 - depth),
        )

    def _run(self, jobs: list[Job]) -> None:
        self.stack.workers.map(lambda job: job(), jobs)

    def _note_if_identical(self, frame: AlignedFrame) -> None:
        """Identical frames come back exactly. Rounding sees to that only for narrow integers."""
        dtype, sampler = self.stack.dtype, frame.sampler
        if (dtype.itemsize <= 2 and dtype.kind != "f") or (
            frame.position and self._only_picture is None
        ):
            return
        left, top = sampler.matrix[:2, 2].astype(int)
        pixels = sampler.pixels[Region(top, left, *frame.shape).slices].astype(dtype, copy=False)
        untouched = (
            sampler.whole_pixels
            and set(sampler.gains) == {1}
            and not len(frame.edges) + len(sampler.shading)
        )
        same = self._only_picture is None or np.array_equal(pixels, self._only_picture)
        self._only_picture = pixels if untouched and same else None

    def _add_strip(
        self, level: bands.Level, share: Share, source: Sampler, finer: Floats, top: int
    ) -> None:
        if not hasattr(self._local, "tile"):
            self._local.tile = bands.scratch(self.stack.channels)
        bands.add_strip(level, self._local.tile, share, source, finer, top)


def _in_turn(jobs: list[Job]) -> None:
    for job in jobs:
        job()


def _put(planes: Floats, unit: float, image: Pixels) -> None:
    values = planes if unit == 1 else planes / np.float64(unit)
    interleave(quantise(values, image.dtype), image)


def _mean(sums: Pixels) -> Floats:
    mean: Floats = sums[:-1] / sums[-1]
    return mean


def untiled(tiled: Pixels, region: Region) -> Pixels:
    """(planes, H, W) from an array of (tiles across, rows, planes, tile width)."""
    first, start = divmod(region.left, bands.TILE_WIDTH)
    part = tiled[first : -(-region.right // bands.TILE_WIDTH), region.top : region.bottom]
    rows = part.transpose(2, 1, 0, 3).reshape(part.shape[2], region.height, -1)
    return rows[..., start : start + region.width]


def enlarged(coarse: Floats, region: Region) -> Floats:
    """A region, which starts on even pixels, of (C, H, W) planes at twice their size."""
    half = region.reduced(2)
    around = half.grown(1, within=Region(0, 0, *coarse.shape[1:]))
    missing = (around.top - half.top + 1, half.bottom + 1 - around.bottom,
               around.left - half.left + 1, half.right + 1 - around.right)  # fmt: skip
    out = np.empty((len(coarse), 2 * half.height + 4, 2 * half.width + 4), np.float32)
    for plane, target in zip(coarse, out, strict=True):
        cv2.pyrUp(cv2.copyMakeBorder(plane[around.slices], *missing, cv2.BORDER_REPLICATE), target)
    return out[:, 2 : 2 + region.height, 2 : 2 + region.width]
