"""The frames behind a result, on its canvas: one at a time, or fused in slabs, for retouching."""

from dataclasses import dataclass, replace

from allsharp.base.pixels import Pixels, quantise
from allsharp.base.progress import Progress
from allsharp.base.workers import Workers
from allsharp.errors import OptionError
from allsharp.fusion.memory import Budget
from allsharp.fusion.protocol import Method
from allsharp.io.frames import Frames
from allsharp.io.orientation import upright
from allsharp.survey import Survey
from allsharp.tiles import Region


@dataclass(frozen=True, eq=False)
class Sources:
    """Pictures lie on `Result.image`, pixel for pixel. Positions count along the focus order.

    They have the frames' values, so those of RAW have yet to be `Frames.developed`.
    """

    frames: Frames
    survey: Survey
    method: Method
    budget: Budget

    def __len__(self) -> int:
        return len(self.survey.alignment.order)

    @property
    def indices(self) -> list[int]:
        """For each position, the frame's index in the original input."""
        return [self.frames[index].index for index in self.survey.alignment.order]

    def frame(self, position: int) -> Pixels:
        """One frame, aligned, repaired and at the stack's exposure."""
        from allsharp.fusion.aligned import AlignedStack

        with Workers(self.budget.threads) as workers:
            part = self._part(position, position + 1)
            stack = AlignedStack.of(self.frames, part, workers)
            pixels = quantise(stack.frame(0).pixels(), self.frames.dtype)
        return self._shown(stack.in_source_order(pixels))

    def slab(self, start: int, stop: int, progress: Progress | None = None) -> Pixels:
        """The frames from `start` up to but not including `stop`, fused."""
        from allsharp.fusion import aligned, driver

        with Workers(self.budget.threads) as workers:
            stack = aligned.AlignedStack.of(self.frames, self._part(start, stop), workers)
            fused, _ = driver.fuse(stack, self.method, self.budget, progress)
        return self._shown(fused.image[Region(0, 0, *self.survey.canvas.shape).slices])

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
