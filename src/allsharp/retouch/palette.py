"""The pictures that can be painted from, region by region, within a fixed amount of memory."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from allsharp.base.pixels import Pixels, quantise
from allsharp.base.progress import Progress
from allsharp.base.workers import Workers
from allsharp.fusion.aligned import AlignedFrame, AlignedStack
from allsharp.fusion.methods import table
from allsharp.fusion.methods.source import Source as Copying
from allsharp.fusion.methods.source import corrected
from allsharp.io.frames import Frame, Frames
from allsharp.io.orientation import stored_region, upright, upright_shape
from allsharp.io.spill import Spill
from allsharp.output.sources import Sources
from allsharp.retouch import ordering
from allsharp.retouch.brush import Reader
from allsharp.retouch.cache import Cache
from allsharp.retouch.strokes import Source
from allsharp.survey import Survey
from allsharp.survey.align import geometry
from allsharp.survey.align.alignment import Alignment
from allsharp.tiles import Region

FRAME_BYTES = 480e6
"""For decoded frames: a frame and both its neighbours at 50 megapixels."""
_FUSIONS = 12  # slabs and other methods' results, each in a temporary file


class Palette:
    """Regions are in pixels of the upright result."""

    def __init__(
        self, sources: Sources, progress: Progress | None = None, *, order: Sequence[int] = ()
    ) -> None:
        """`order` is that of a `Project`."""
        self.sources, self._progress = sources, progress
        self.span = cache(partial(ordering.span, now=sources.indices, order=order))
        """The positions, along the focus order, of a source's frames. There may be none."""
        found = sources.survey
        self._stack = AlignedStack.of(sources.frames, found, Workers(1))
        self._exact = isinstance(sources.method, Copying)
        self._stored_stack = corrected(self._stack)
        self._frames: Cache[AlignedFrame] = Cache(FRAME_BYTES)
        self._fusions: Cache[Reader] = Cache(_FUSIONS)

    def is_ready(self, source: Source) -> bool:
        """Whether reading it needs no fusing first."""
        return source.kind in ("frame", "original") or source in self._fusions

    def reader(self, source: Source, progress: Progress | None = None) -> Reader | None:
        """None if the source's frames were left out. This is where a slab is fused."""
        span = self.span(source)
        if not span:
            return None
        if source.kind == "frame":
            return partial(self.frame, span[0], 1)
        fuse = partial(self._fuse, source, span, progress or self._progress)
        return self._fusions.get(source, 1, fuse)

    def frame(self, position: int, scale: int, region: Region) -> Pixels:
        """Part of an aligned frame. `region` is in pixels that are `scale` times as large."""
        frames = self.sources.frames
        whole, part = self._stored(scale), self._stored(scale, region)
        inside = Region(*(side // scale for side in part.moved(-whole.top, -whole.left)))
        if scale == 1 and frames.cheap_regions:
            if self._exact and inside.grown(0, within=self._stack.covered(position)) == inside:
                return upright(self._stored_stack.stored(position, inside), frames.orientation)
            pixels = self._stack.window(inside).frame(position).read(Region(0, 0, *inside.shape))
        else:
            pixels = self._aligned(position, scale).read(inside)
        pixels = self._stack.in_source_order(quantise(pixels, frames.dtype))
        return upright(pixels, frames.orientation)

    def prefetch(self, position: int, scale: int) -> None:
        """Decode a frame before it is asked for, unless that would push out the one in use."""
        needless = scale == 1 and self.sources.frames.cheap_regions
        if (
            0 <= position < len(self.sources)
            and 3 * self._bytes(scale) <= FRAME_BYTES
            and not needless
        ):
            self._aligned(position, scale)

    def release(self) -> None:
        """Make room for fusing."""
        self._frames.clear()

    def _fuse(self, source: Source, span: range, progress: Progress | None) -> Reader:
        self.release()
        sources = self.sources
        if source.kind == "method":
            values = "source" if self._exact else "blend"
            sources = replace(sources, method=table.create(source.method, values=values))
        return Spill().store(np.atleast_3d(sources.slab(span.start, span.stop, progress)))

    def _bytes(self, scale: int) -> float:
        frames = self.sources.frames
        return math.prod(frames.shape) * len(frames.roles) * frames.dtype.itemsize / scale**2

    def _stored(self, scale: int, region: Region | None = None) -> Region:
        """In the reference frame. By default the canvas, filled up to whole large pixels."""
        canvas, turn = self.sources.survey.canvas, self.sources.frames.orientation
        shape = upright_shape(canvas.shape, turn)
        region = region or Region(0, 0, *shape).reduced(scale)
        stored = stored_region(Region(*(side * scale for side in region)), shape, turn)
        return stored.moved(canvas.top, canvas.left)

    def _aligned(self, position: int, scale: int) -> AlignedFrame:
        def decode() -> AlignedFrame:
            stack = self._stack
            if scale > 1:
                frames, small = (
                    reduced(stack.source, scale, stack.survey),
                    self._reduced_survey(scale),
                )
                stack = replace(stack, source=frames, survey=small, region=small.canvas)
            return stack.frame(position)

        return self._frames.get((position, scale), self._bytes(scale), decode)

    def _reduced_survey(self, scale: int) -> Survey:
        found, canvas = self.sources.survey, self._stored(scale)
        full = found.alignment
        # The canvas need not start on a large pixel, so the transforms take up the rest.
        rest = geometry.shift(canvas.left % scale, canvas.top % scale)
        alignment = Alignment(
            geometry.rescaled(full.matrices @ rest, 1 / scale),
            full.scores,
            full.gains,
            full.reference,
            full.model,
            (full.shape[0] // scale, full.shape[1] // scale),
            order=full.order,
            fields={i: f / np.float32(scale) for i, f in full.fields.items()},
        ).treated({i: own.shading for i, own in full.treatments.items()}, "shading")
        return Survey(alignment, found.signal, Region(*(side // scale for side in canvas)))


def reduced(frames: Frames, scale: int, found: Survey | None = None) -> Frames:
    """The frames `scale` times smaller, each decoded once. A survey gives dark and flat frames."""

    def small(index: int, frame: Frame) -> Frame:
        @cache
        def decoded() -> Pixels:
            read = found.correction.read(frames, index, scale) if found else frame.read(scale)
            return quantise(read, frame.dtype)

        shape = frame.shape[0] // scale, frame.shape[1] // scale
        return replace(frame, shape=shape, decode=lambda _: decoded(), crop=None, fresh=False)

    return frames.replaced([small(index, frame) for index, frame in enumerate(frames)])
