"""One pass over the frames at reduced size: transforms and gains between neighbours, chained."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels, value_range
from allsharp.base.progress import Progress, Stage
from allsharp.base.workers import Workers
from allsharp.io.frames import Frames
from allsharp.options import Options
from allsharp.survey.align import chain, geometry, grids, pair
from allsharp.survey.align.alignment import Alignment
from allsharp.survey.motion.signs import signs
from allsharp.survey.screen import borders, exposure, shading, sketch
from allsharp.survey.screen.correction import Correction
from allsharp.tiles import Region

_SURVEY_SIDE = 1100
_THUMBNAIL_SIDE = 128
_KEPT_FRAMES, _DECODED_BYTES = 6, 40e6
_BLOWN = 0.96
_MOST_COLOURS = 4  # more are a microscope's channels, and more than OpenCV takes at once
_DOUBTFUL_STEP = 0.015  # in the log of exposure
_BRIDGES = 2  # how many frames further back to try when a frame does not match its neighbour


@dataclass(frozen=True)
class Look:
    view: pair.View | None
    thumbnail: Pixels
    reduction: int
    """Of the thumbnail, from the view."""


@dataclass(frozen=True)
class Step:
    """How a frame hangs on an earlier one."""

    parent: int
    link: pair.Link
    log_gain: Doubles
    signs: Pixels
    """Of motion."""
    uneven: Floats
    """Like `log_gain`, for each of a few cells."""
    is_uneven: bool


@dataclass(frozen=True)
class Linker:
    """Frames are counted as `frames` has them, which is taken to be the focus order."""

    frames: Frames
    options: Options
    white: float
    """See `usual_white`."""
    correction: Correction
    reference: int
    ignored: Pixels | None = None
    """A mask, at reduced size, of what must not sway the alignment."""
    bordered: bool = False
    """Whether that mask holds borders, which must not sway the exposure either."""
    sketches: dict[int, sketch.Sketch] = field(default_factory=dict, init=False)
    greys: dict[int, Floats] = field(default_factory=dict, init=False)
    """A few frames at reduced size, spread over the stack, each with a mean of 1."""
    insides: dict[int, Region] = field(default_factory=dict, init=False)
    """At reduced size, of the frames that have black borders."""
    blown: dict[int, float] = field(default_factory=dict, init=False)
    """The share of each frame that is white."""
    _decoded: dict[int, Pixels] = field(default_factory=dict, init=False)

    @property
    def aligning(self) -> bool:
        return self.options.align != "none"

    @property
    def scale(self) -> int:
        fine = self.aligning or self.options.screen == "on"
        return _halvings(self.frames.shape, _SURVEY_SIDE if fine else 2 * _THUMBNAIL_SIDE)

    @property
    def grid(self) -> geometry.Shape:
        height, width = self.frames.shape
        return sketch.grid_for((height // self.scale, width // self.scale))

    def unmoved(self) -> Alignment:
        count, shape = len(self.frames), self.frames[self.reference].shape
        return Alignment(
            np.tile(np.eye(3), (count, 1, 1)),
            (None,) * count,
            np.ones((count, self.frames.colours)),
            self.reference,
            "none",
            shape,
        )

    def steps(self, workers: Workers, progress: Progress | None) -> list[Step]:
        """The pass itself. Step i places frame i + 1."""
        stage = Stage(progress, "aligning" if self.aligning else "metering", len(self.frames) - 1)
        looks = workers.stream(self._first_look, range(len(self.frames)), ahead=workers.threads)
        neighbours = enumerate(pairwise(looks))
        steps: list[Step] = []
        for step in workers.stream(
            lambda n: self.step(n[0], *n[1]), neighbours, ahead=workers.threads
        ):
            steps.append(self._bridge(step, steps) if self.aligning else step)
            stage.advance()
        return self._remetered(steps, workers)

    def chained(self, steps: Sequence[Step]) -> Alignment:
        log_gains = [np.zeros(self.frames.colours)]
        for step in steps:
            log_gains.append(log_gains[step.parent] + step.log_gain)
        matched = replace(self.unmoved(), gains=exposure.gains(np.array(log_gains)))
        if not self.aligning:
            return self._shaded(matched, steps)
        matrices, model = chain.transforms(
            [(step.parent, step.link) for step in steps],
            model=self.options.align,
            reference=self.reference,
            shape=matched.shape,
            scale=self.scale,
        )
        if model == "none" and len({frame.shape for frame in self.frames}) > 1:
            model = "translation"  # so that the result is cropped to the smallest frame
        scores = tuple(round(step.link.score, 4) for step in (steps[0], *steps))
        notices = self._doubts(steps)
        moved = replace(matched, matrices=matrices, model=model, scores=scores, notices=notices)
        return self._shaded(moved, steps)

    def evened(self, index: int, alignment: Alignment) -> tuple[Floats, Floats]:
        """A frame in colour and in grey, at the stack's exposure."""
        gains: Pixels = np.asarray(alignment.gains[index], np.float32)
        if (own := alignment.treatments.get(index)) and own.shading is not None:
            height, width = self.frames[index].shape
            gains = gains * grids.resized(own.shading, (height // self.scale, width // self.scale))
        return self._read(index, gains)

    def _shaded(self, alignment: Alignment, steps: Sequence[Step]) -> Alignment:
        """If the light changes unevenly anywhere, every step is taken cell by cell."""
        shapes = {step.uneven.shape for step in steps}
        if not any(step.is_uneven for step in steps) or len(shapes) > 1:
            return alignment
        logs = [np.zeros(shapes.pop(), np.float32)]
        for step in steps:
            size = self.frames[step.parent].shape
            matrix, flags = alignment.matrices[step.parent], cv2.INTER_LINEAR
            placed = sketch.on_reference(step.uneven, matrix, size, alignment.shape, flags)
            logs.append(logs[step.parent] + placed.reshape(step.uneven.shape))
        gains = grids.as_stored(shading.gains(np.array(logs)))
        level = replace(alignment, gains=np.ones_like(alignment.gains))
        return level.treated(dict(enumerate(gains)), "shading")

    def look(self, index: int) -> Look:
        return self._look(*self._read(index))

    def step(self, parent: int, fixed: Look, moving: Look) -> Step:
        link = (
            pair.link(fixed.view, moving.view) if fixed.view and moving.view else pair.Link(None, 0)
        )
        colours = self.frames.colours
        log_gain, uneven, is_uneven = (
            np.zeros(colours),
            np.zeros((2, 2, colours), np.float32),
            False,
        )
        changes = np.zeros((2, 2), np.float32)
        if fixed.reduction == moving.reduction and colours > _MOST_COLOURS:
            log_gain = self._metered(fixed, moving, link) * (self.options.exposure != "none")
        elif fixed.reduction == moving.reduction:
            metered = self._metered(fixed, moving, link)
            matrix = geometry.rescaled(link.matrix("similarity"), 1 / fixed.reduction)
            first, second = shading.cells(fixed.thumbnail, moving.thumbnail, matrix)
            smooth, clear = shading.log_ratio(first, second)
            evened = second * np.exp(smooth if clear else np.float32(metered))
            changes = cv2.blur(np.nan_to_num((first - evened.clip(None, 1)).mean(axis=2)), (4, 4))
            if self.options.exposure != "none":
                log_gain, uneven, is_uneven = (
                    metered,
                    smooth + (not smooth.any()) * metered.astype(np.float32),
                    clear,
                )
        found = np.zeros((*self.grid, 2), np.float32)
        if fixed.view and link.usable:
            height, width = fixed.view.levels[0].shape
            found = signs(link, changes, (height, width), self.grid)
        link, found = replace(link, matches={}), found.astype(np.float16)
        return Step(parent, link, log_gain, found, uneven, is_uneven)

    def _metered(self, fixed: Look, moving: Look, link: pair.Link) -> Doubles:
        matrix = geometry.rescaled(link.matrix("similarity"), 1 / fixed.reduction)
        size = self.scale * fixed.reduction
        return exposure.log_ratio(fixed.thumbnail, moving.thumbnail, matrix, size)

    def _remetered(self, steps: list[Step], workers: Workers) -> list[Step]:
        """Contrast too fine for the survey darkens a frame as it comes into focus.

        So the largest step in exposure is measured on larger frames, and if it fails, all are.
        """
        sizes = [np.abs(step.log_gain).max() for step in steps]
        if self.scale == 1 or max(sizes) < _DOUBTFUL_STEP:
            return steps
        scale = max(self.scale // 4, 1) if self.frames.cheap_regions else 1

        @lru_cache(4)
        def closely(index: int) -> Look:
            pixels = self.correction.read(self.frames, index, scale)[..., : self.frames.colours]
            height, width = self.frames[index].shape
            reduction = _halvings((height // self.scale, width // self.scale), 2 * _THUMBNAIL_SIDE)
            blocks = reduction * self.scale // scale
            return Look(None, exposure.thumbnail(pixels, blocks, self.white), reduction)

        def again(place: int) -> Step:
            step = steps[place]
            if not sizes[place]:
                return step
            fixed, moving = workers.map(closely, (step.parent, place + 1))
            return replace(step, log_gain=self._metered(fixed, moving, step.link))

        largest = int(np.argmax(sizes))
        if np.abs(again(largest).log_gain).max() > sizes[largest] / 2:
            return steps
        return [again(place) for place in range(len(steps))]

    def _bridge(self, step: Step, earlier: Sequence[Step]) -> Step:
        """If the frame before is the odd one, reach over it to one that was placed well."""
        index = step.parent + 1
        for parent in range(index - 2, max(index - 2 - _BRIDGES, -1), -1):
            if step.link.usable or earlier[parent].link.usable:
                break
            if parent == 0 or earlier[parent - 1].link.usable:
                other = self.step(parent, self.look(parent), self.look(index))
                step = other if other.link.usable else step
        return step

    def _first_look(self, index: int) -> Look:
        picture, grey = self._read(index)
        if self.options.screen == "on" and (inside := borders.inside(grey)):
            self.insides[index] = inside
        self.blown[index] = float(np.mean(grey[::2, ::2] > _BLOWN))
        self.sketches[index] = drawn = sketch.Sketch.of(grey, self.grid)
        kept = np.linspace(0, len(self.frames) - 1, _KEPT_FRAMES).round()
        if self.options.screen == "on" and self.aligning and index in kept:
            self.greys[index] = grey / np.float32(drawn.mean)
        return self._look(picture, grey)

    def _read(self, index: int, gains: Pixels | None = None) -> tuple[Floats, Floats]:
        """The frame in colour and in grey, with white at 1."""
        if (small := self._decoded.get(index)) is None:
            small = self.correction.read(self.frames, index, self.scale)[..., : self.frames.colours]
            if self.scale > 1 and small.nbytes * len(self.frames) <= _DECODED_BYTES:
                self._decoded[index] = small  # following motion looks at them again
        picture = np.multiply(small, 1 / self.white, dtype=np.result_type(small, np.float32))
        picture = picture.astype(np.float32, copy=False)
        if gains is not None:
            picture *= gains
        shares, focus = np.zeros(picture.shape[2], np.float32), self.frames.focus_channels
        shares[list(focus)] = 1 / len(focus)
        return picture, picture @ shares

    def _look(self, picture: Floats, grey: Floats) -> Look:
        reduction = _halvings((grey.shape[0], grey.shape[1]), 2 * _THUMBNAIL_SIDE)
        view = pair.View.of(grey, self.ignored) if self.aligning else None
        if self.bordered and self.ignored is not None:
            picture = np.where(np.atleast_3d(self.ignored), np.float32(np.nan), picture)
        return Look(view, exposure.thumbnail(picture, reduction), reduction)

    def _doubts(self, steps: Sequence[Step]) -> tuple[str, ...]:
        return tuple(
            f"{self.frames[index].name}: could not be matched with {self.frames[step.parent].name} "
            f"(score {step.link.score:.2f}), so it is taken not to have moved from there"
            for index, step in enumerate(steps, 1)
            if not step.link.usable
        )


def usual_white(frames: Frames, correction: Correction) -> float:
    """That of the values' format, by a small view in which a few bright pixels do not count."""
    if frames.dtype == np.uint8:
        return 255.0
    scale = _halvings(frames.shape, 2 * _THUMBNAIL_SIDE)
    for index in dict.fromkeys((len(frames) // 2, 0, len(frames) - 1)):
        small = correction.read(frames, index, scale)[..., : frames.colours]
        low, high = np.quantile(small.astype(np.float64), (0.001, 0.999)).tolist()
        if high > low:  # or it may be a black frame
            break
    black, white = value_range(frames.dtype, low, high)
    return max(white, -black)


def _halvings(shape: tuple[int, int], longest: int) -> int:
    """The power of two that brings the longer side down to `longest`, if the shorter allows."""
    scale = 1
    while max(shape) > longest * scale and min(shape) >= 64 * scale:
        scale *= 2
    return scale
