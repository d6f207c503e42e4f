"""The frames behind a result, on its canvas: one at a time, or fused in slabs, for retouching."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from allsharp import io
from allsharp.base.pixels import Pixels, quantise
from allsharp.base.progress import Progress, Stage
from allsharp.base.workers import Workers
from allsharp.errors import OptionError, OutputError
from allsharp.fusion.memory import Budget
from allsharp.fusion.protocol import Fused, Method
from allsharp.io.frames import Frames, Metadata
from allsharp.io.orientation import upright
from allsharp.survey import Survey
from allsharp.tiles import Region

_HELD_SHARE = 0.2  # of the room; a larger result is kept on disk


@dataclass(frozen=True, eq=False)
class Sources:
    """Pictures are like `Result.image`, pixel for pixel. Positions count along the focus order."""

    frames: Frames
    survey: Survey
    method: Method
    threads: int | None
    budget: Budget = field(default_factory=Budget)

    def __len__(self) -> int:
        return len(self.survey.alignment.order)

    @property
    def indices(self) -> list[int]:
        """For each position, the frame's index in the original input."""
        return [self.frames[index].index for index in self.survey.alignment.order]

    def frame(self, position: int) -> Pixels:
        """One frame, aligned, repaired and at the stack's exposure."""
        from allsharp.fusion.aligned import AlignedStack

        with Workers(self.threads) as workers:
            part = self._part(position, position + 1)
            stack = AlignedStack(self.frames, part, part.canvas, workers)
            pixels = quantise(stack.frame(0).pixels(), self.frames.dtype)
        return self._shown(stack.in_source_order(pixels))

    def slab(self, start: int, stop: int, progress: Progress | None = None) -> Pixels:
        """The frames from `start` up to but not including `stop`, fused."""
        with Workers(self.threads) as workers:
            part = replace(self, survey=self._part(start, stop))
            fused, _ = part.fused(self.method, workers, progress)
        return self._shown(fused.image[Region(0, 0, *self.survey.canvas.shape).slices])

    def fused(
        self, method: Method, workers: Workers, progress: Progress | None
    ) -> tuple[Fused, int]:
        """All frames through a method, within the budget, and the step of its maps."""
        from allsharp.fusion import regions
        from allsharp.fusion.aligned import AlignedStack
        from allsharp.io.spill import Spill

        stack = AlignedStack(self.frames, self.survey, self.survey.canvas, workers)
        plan, pixels = method.plan(stack), math.prod(stack.shape)
        fixed, each = self.budget.fusing(plan, self.frames)
        picture = (stack.channels * stack.dtype.itemsize + 2) * plan.has_picture
        held = pixels * (picture + 8 / plan.map_step**2)
        room = self.budget.room(fixed + held + pixels * each) - fixed
        in_memory = held <= _HELD_SHARE * room
        window = (room - held * in_memory) / each
        working = min(window * plan.bytes_per_pixel, regions.WORKING_BYTES)
        parts = regions.split(plan, stack.shape, working)
        largest = max(math.prod(regions.window(plan, part, stack.shape).shape) for part in parts)
        self.budget.check(fixed + largest * each, "this method on these frames")
        allocate = np.empty if in_memory and largest <= window else Spill().sheet
        return regions.run(plan, stack, parts, progress, allocate), plan.map_step

    def _part(self, start: int, stop: int) -> Survey:
        if not 0 <= start < stop <= len(self):
            raise OptionError(
                f"there are no frames {start}:{stop}; positions run from 0 to {len(self) - 1}"
            )
        alignment = self.survey.alignment
        return replace(self.survey, alignment=replace(alignment, order=alignment.order[start:stop]))

    def _shown(self, pixels: Pixels) -> Pixels:
        pixels = upright(pixels, self.frames.orientation)
        return pixels[..., 0] if pixels.shape[2] == 1 else pixels


@dataclass(frozen=True)
class Exports:
    """Folders to fill with aligned frames and with slabs. They are made if need be."""

    aligned: Path | None = None
    slabs: Path | None = None
    slab_size: int = 10
    slab_overlap: int = 2
    suffix: str = ".tif"

    def __post_init__(self) -> None:
        if not 0 <= self.slab_overlap < self.slab_size:
            raise OptionError(
                f"slabs of {self.slab_size} frames cannot overlap by {self.slab_overlap}; "
                "give an overlap from 0 to less than the size"
            )

    def spans(self, count: int) -> list[tuple[int, int]]:
        starts = range(0, max(count - self.slab_overlap, 1), self.slab_size - self.slab_overlap)
        return [(start, min(start + self.slab_size, count)) for start in starts]

    def check(self, count: int, *, overwrite: bool, inputs: Sequence[Path]) -> None:
        for folder in filter(None, (self.aligned, self.slabs)):
            if not folder.exists():
                io.check_output(folder, overwrite=overwrite)
            elif not folder.is_dir():
                raise OutputError(f"{folder}: is a file; give a folder")
            elif any(folder.samefile(parent) for parent in {path.parent for path in inputs}):
                raise OutputError(f"{folder}: holds the frames; give a folder of its own")
        for path, _, _ in self._files(count):
            if path.parent.is_dir():
                io.check_output(path, overwrite=overwrite)

    def check_room(self, frames: Frames, budget: Budget) -> None:
        if self.aligned or self.slabs:
            each = len(frames.roles) * (8 + 4 * frames.dtype.itemsize)
            budget.check(math.prod(frames.shape) * each, "writing whole frames or slabs")

    def write(self, sources: Sources, metadata: Metadata, progress: Progress | None) -> list[Path]:
        """Each file appears whole or not at all. Their names sort in focus order."""
        files = list(self._files(len(sources)))
        stage = Stage(progress if files else None, "exporting", len(files))
        for path, start, stop in files:
            picture = sources.slab(start, stop) if stop else sources.frame(start)
            try:
                path.parent.mkdir(exist_ok=True)
            except OSError as error:
                raise OutputError(f"{path.parent}: {error.strerror}; choose another") from error
            io.write_bytes(path, io.encode_for(path, picture, metadata))
            stage.advance()
        return [path for path, _, _ in files]

    def _files(self, count: int) -> Iterator[tuple[Path, int, int | None]]:
        if self.aligned:
            for position in range(count):
                yield self.aligned / f"aligned_{position:04}{self.suffix}", position, None
        if self.slabs:
            for start, stop in self.spans(count):
                yield self.slabs / f"slab_{start:04}-{stop - 1:04}{self.suffix}", start, stop
