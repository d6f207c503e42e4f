"""Where each pixel is in focus, to a fraction of a step, in one pass through the stack.

The energy of fine detail is followed in windows of five sizes. A small window decides where its
peak stands well above its own least value, which holds for shot noise too; elsewhere the next
larger one does.

Where no window finds much, the depth is that of the sure places around, so that the planes change
slowly there and draw no islands. `bright_field` places the objects that bend light.
"""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.pixels import Floats, Pixels
from allsharp.fusion.aligned import AlignedFrame, AlignedStack
from allsharp.fusion.methods.bright_field import SUM_LEVEL, BrightField, is_lit, weighted_mean
from allsharp.fusion.methods.focus_scores import (
    ScoredStack,
    fine_energy,
    reduction_for,
    squared_band,
)
from allsharp.fusion.methods.peaks import Peaks
from allsharp.fusion.protocol import Fused, Plan
from allsharp.survey.screen.signal import summarise, take_sample
from allsharp.tiles import Region

# Lengths are in pixels of the picture as it is measured, which for a soft one is reduced.
_LEVELS, _GRID, _MARGIN = 5, 32, 288
_TILE, _TILE_MARGIN = (192, 768), 16
_NOISE_SAMPLE = 640
_RIM = 4  # samples of level 1: a block of JPEG, and the reach of the filters
_RIM_EXCESS = 3  # the most energy there, over that just inside

_FLOOR = 0.02  # of the noise's variance
_MIDDLE_SHARE, _COARSE_SHARE = 0.02, 0.1  # of the two coarser bands, which see fainter texture
_DOUBTFUL, _SURE = 1.0, 2.5  # log(greatest / least energy), in the window of level 1
_STEADINESS = (0.66, 1, 2, 4, 8)  # of that ratio in noise, by level
_HALO = 0.25  # below this share of the energy nearby, a peak may be the rim of another's blur
_ROUNDING = 50.0  # the energy that compressing 8-bit pictures can make up, in levels squared
_DOUBT = 1e-3  # the weight of the middle plane, which is used where nothing near is sure
_FILL = 2.0  # a blur, in samples of the last level
_SUPPORT, _NEAR = 1.5, 1.5  # times the larger window's confidence; steps from its depth
_SAME_SURFACE = 0.7  # steps


@dataclass(frozen=True)
class Height:
    """As a method, it gives maps and a picture without channels."""

    def plan(self, stack: AlignedStack) -> Plan:
        reduction = reduction_for(stack.detail)
        middle = _middle(stack)
        return Plan(
            partial(_estimate, reduction, _noises(stack, middle), is_lit(middle)),
            margin=_MARGIN * reduction,
            grid=_GRID * reduction,
            bytes_per_pixel=bytes_per_pixel(stack.colours, reduction),
            map_step=2 * reduction,
            has_picture=False,
        )


def bytes_per_pixel(colours: int, reduction: int) -> float:
    return (22 + 2.6 * colours) / reduction**2


def _middle(stack: AlignedStack) -> Floats:
    """(C, H, W): the deciding channels, in the middle of the middle plane."""
    canvas = Region(0, 0, *stack.shape)
    centre = Region(canvas.height // 2, canvas.width // 2, 0, 0)
    middle = stack.window(centre.grown(_NOISE_SAMPLE // 2, within=canvas))
    return middle.frame(len(stack) // 2).planes(Region(0, 0, *middle.shape))[: stack.colours]


def _noises(stack: AlignedStack, planes: Floats) -> list[float]:
    """Of each deciding channel. Separate measurements count alike, however bright they are."""
    if len(stack.source.roles) == 1 or stack.source.roles[0] != "independent":
        return [stack.noise * stack.colours**0.5] * stack.colours
    signals = (summarise([take_sample(p[..., None])], stack.dtype) for p in planes)
    return [signal.noise * stack.colours**0.5 for signal in signals]


def _estimate(reduction: int, noises: list[float], lit: bool, stack: AlignedStack) -> Fused:
    sweep = _Sweep(stack, reduction, noises, lit)
    for frame in stack.frames():
        sweep.add(frame)
        del frame
    return Fused(np.empty((*stack.shape, 0), stack.dtype), *sweep.maps())


class _Sweep:
    """Level 0 has half the size of the measured picture, and each next one half of that."""

    def __init__(self, stack: AlignedStack, reduction: int, noises: list[float], lit: bool) -> None:
        self._stack, self._reduction, self._noises = stack, reduction, noises
        self._canvas = Region(0, 0, *stack.shape)
        self._false = _ROUNDING * float(np.mean(np.power(noises, -2.0))) * (stack.dtype == np.uint8)
        """Energy that may not be the subject's, though the noise does not account for it."""
        shapes = [self._canvas.reduced(2 * reduction << level).shape for level in range(_LEVELS)]
        self._levels = [Peaks(*shape, floor=_FLOOR) for shape in shapes]
        self._energy = np.empty(shapes[1], np.float32)
        self._signs = np.empty((3, *shapes[1]), np.float32)
        self._bright_field = BrightField(shapes, _FLOOR, lit=lit)
        self._tiles = list(self._canvas.tiles(*(side * reduction for side in _TILE)))
        self._earlier: dict[tuple[Region, int], tuple[Pixels, Pixels]] = {}
        """For each tile and channel: the last plane's detail, and the sum of all so far."""

    def add(self, frame: AlignedFrame) -> None:
        sums = self._stack.workers.map(partial(self._add_tile, frame), self._tiles)
        if isinstance(self._stack, ScoredStack):
            self._stack.energies[frame.position] += np.sum(sums, axis=0)
        energy = _tamed_rim(self._energy)
        for peaks in self._levels[2:]:
            energy = cv2.pyrDown(energy)
            peaks.add(energy, frame.position)
        self._bright_field.add(self._signs, frame.position)

    def _add_tile(self, frame: AlignedFrame, tile: Region) -> list[float]:
        """It gives each channel's finest energy within the wanted part of the tile."""
        around = tile.grown(_TILE_MARGIN * self._reduction, within=self._canvas)
        channels = zip(frame.planes(around), self._noises, strict=False)
        measured = (self._energies(*channel, (tile, c)) for c, channel in enumerate(channels))
        finest, energies = zip(*measured, strict=True)
        fine, coarse, *more = (sum(rest, first) for first, *rest in zip(*energies, strict=True))
        inner = tile.moved(-around.top, -around.left)
        half, quarter = 2 * self._reduction, 4 * self._reduction
        smooth = cv2.GaussianBlur(fine, (5, 5), 0)[inner.reduced(half).slices]
        self._levels[0].add(smooth, frame.position, tile.reduced(half))
        place, part = tile.reduced(quarter), inner.reduced(quarter).slices
        wider = cv2.pyrDown(fine)[part]
        self._levels[1].add(wider, frame.position, place)
        self._energy[place.slices] = wider + coarse[part]
        self._signs[:, *place.slices] = [each[part] for each in (coarse, *map(cv2.pyrDown, more))]
        wanted = tile.grown(0, within=self._stack.wanted or tile)
        if min(wanted.shape) <= 0:
            return [0.0] * len(finest)
        counted = wanted.moved(-around.top, -around.left).reduced(half).slices
        return [cv2.sumElems(each[counted])[0] for each in finest]

    def _energies(
        self, plane: Pixels, noise: float, key: tuple[Region, int]
    ) -> tuple[Pixels, list[Pixels]]:
        """One channel's finest energy; then fine, coarse, and of its running sum and its change."""
        for _ in range(self._reduction.bit_length() - 1):
            plane = cv2.pyrDown(plane)
        half = cv2.pyrDown(plane)
        fine, middle, coarse = (
            cv2.pyrDown(fine_energy(plane, 1 / noise)),
            cv2.Laplacian(half, -1, scale=1 / noise),
            squared_band(cv2.pyrDown(half), _COARSE_SHARE**0.5 / noise),
        )
        last, before = self._earlier.get(key) or (middle, np.zeros_like(middle))
        self._earlier[key] = middle, (total := before + middle)
        both = cv2.scaleAdd(middle * middle, _MIDDLE_SHARE, fine)
        return fine, [both, coarse, total**2, (middle - last) ** 2]

    def maps(self) -> tuple[Floats, Floats]:
        count, coarser = len(self._stack), self._levels[-1]
        depth, confidence = coarser.positions(count), self._trust(coarser, _LEVELS - 1)
        middle = np.float32(count // 2)
        around = middle + weighted_mean(depth - middle, confidence**2, _FILL, doubt=_DOUBT)
        depth = around + confidence * (depth - around)
        for level in reversed(range(_LEVELS - 1)):
            peaks = self._levels[level]
            depth, confidence, nearby = (
                np.asarray(cv2.pyrUp(values, dstsize=peaks.best.shape[::-1]), np.float32)
                for values in (depth, confidence, coarser.best)
            )
            change = peaks.positions(count) - depth
            expected = np.minimum(_SUPPORT * confidence, 1) / (1 + (change / _NEAR) ** 4)
            trust = self._trust(peaks, level, expected)
            trust *= np.minimum(peaks.best / (_HALO * nearby), 1) ** 2
            depth += trust * change
            confidence = trust + (1 - trust) * confidence * np.float32(0.7)
            if level == 1:
                depth = np.asarray(cv2.medianBlur(depth, 3))
            coarser = peaks
        trust = self._trust(self._levels[SUM_LEVEL], SUM_LEVEL)
        depth = self._bright_field.placed(depth, trust, self._levels[-1].positions(count), count)
        smooth = np.empty_like(depth)
        padded = np.pad(depth, 4, "edge")
        strips = Region(0, 0, *depth.shape).strips(_TILE[0])
        self._stack.workers.map(lambda s: _smooth(padded, smooth, s.top, s.bottom), strips)
        return smooth.clip(0, count - 1, out=smooth), confidence.clip(0, 1, out=confidence)

    def _trust(self, peaks: Peaks, level: int, expected: Floats | float = 0) -> Floats:
        """A faint peak in an 8-bit picture counts only so far as it is `expected`."""
        contrast = np.log(peaks.best / peaks.least) * _STEADINESS[level]
        trust: Floats = ((contrast - _DOUBTFUL) / (_SURE - _DOUBTFUL)).clip(0, 1) ** 2
        if self._false:
            rise = (peaks.best - peaks.least) * _STEADINESS[level] / self._false
            # None at all for a small rise, or it would outweigh the doubt in an empty area.
            trust *= np.maximum((2 * rise - 1).clip(0, 1) ** 2, expected)
        return trust


def _tamed_rim(energy: Pixels) -> Pixels:
    """A sensor's outermost line may be too bright; large windows would spread its false edge."""
    if min(energy.shape) <= 4 * _RIM:
        return energy
    inner = energy[_RIM:-_RIM, _RIM:-_RIM]
    mirrored = cv2.copyMakeBorder(inner, _RIM, _RIM, _RIM, _RIM, cv2.BORDER_REFLECT)
    return np.asarray(np.minimum(energy, _RIM_EXCESS * mirrored))


@kernel
def _smooth(padded: Floats, out: Floats, top: int, bottom: int) -> None:
    """Average each depth with those of the same surface, at every other pixel up to four away."""
    width, one, scale = out.shape[1], np.float32(1), np.float32(1 / _SAME_SURFACE**2)
    sums, weights = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(top, bottom):
        centre = padded[y + 4, 4:]
        sums[:], weights[:] = 0, 0
        for down in range(0, 9, 2):
            for across in range(0, 9, 2):
                others = padded[y + down, across:]
                for x in range(width):
                    difference = others[x] - centre[x]
                    spread = one + difference * difference * scale
                    weight = one / (spread * spread)
                    sums[x] += weight * difference
                    weights[x] += weight
        for x in range(width):
            out[y, x] = centre[x] + sums[x] / weights[x]
