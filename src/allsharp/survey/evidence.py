"""What the survey saw of each frame, gathered on one grid of cells over the reference frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.survey.align.alignment import Alignment
from allsharp.survey.linking import Linker, Step
from allsharp.survey.screen.sketch import on_reference

_MOVED = 0.7, 1.2  # pixels at reduced size, for each sign of `local.leftover`
_NEAR_FOCUS = 0.6
_FEWEST_MOVING = 5


@dataclass(frozen=True)
class Evidence:
    """Frames are in focus order."""

    detail: Pixels
    """(N, rows, columns, bands): see `Sketch.detail`."""
    moving: Pixels
    """(N - 1, rows, columns): the cells that moved on their own before each later frame."""
    scores: Floats | None
    """(N - 1,): how well each later frame was matched, if frames were aligned."""
    pattern: Pixels
    """(rows, columns): the cells that show the camera's own pattern."""

    @classmethod
    def gather(cls, linker: Linker, steps: Sequence[Step], alignment: Alignment) -> Self:
        def placed(cells: Pixels, index: int, flags: int) -> Floats:
            shapes = linker.frames[index].shape, alignment.shape
            return on_reference(cells, alignment.matrices[index], *shapes, flags)

        detail = [
            placed(linker.sketches[index].detail, index, cv2.INTER_LINEAR).astype(np.float16)
            for index in range(len(linker.frames))
        ]
        amplitudes = np.array(detail)
        mid, moving = amplitudes[..., 1], []
        best = mid.max(axis=0)
        for index, step in enumerate(steps, 1):
            leftover = placed(step.leftover, step.parent, cv2.INTER_NEAREST)
            moving.append(_moving(leftover, mid[[step.parent, index]], best))
        scores = np.array([step.link.score for step in steps], np.float32)
        pattern = np.zeros(best.shape, bool)
        return cls(amplitudes, np.array(moving), scores if linker.aligning else None, pattern)

    def ignoring(self, mask: Pixels, alignment: Alignment) -> Self:
        """Without the cells that a mask, fixed to the frames, passes over."""
        cells = cv2.resize(
            mask.astype(np.float32), self.pattern.shape[::-1], None, 0, 0, cv2.INTER_AREA
        )
        pattern = np.zeros_like(self.pattern)
        for matrix in alignment.matrices:
            shapes = alignment.shape, alignment.shape
            pattern |= on_reference(cells, matrix, *shapes, cv2.INTER_LINEAR) > 0.1
        moving = self.moving & ~pattern
        moving[moving.sum(axis=(1, 2)) < _FEWEST_MOVING] = False
        return replace(self, moving=moving, pattern=pattern)


def _moving(leftover: Floats, detail: Pixels, best: Pixels) -> Pixels:
    """Cells that moved, if there are enough of them together to be a part of the subject.

    Only cells near focus in both frames count: changing blur shifts an outline too, and what is
    blurred gives nothing to the result.
    """
    moved = (leftover > _MOVED).max(axis=2) & (detail > _NEAR_FOCUS * best).min(axis=0)
    company = cv2.blur(moved.astype(np.float32), (3, 3), borderType=cv2.BORDER_CONSTANT) * 9
    moved &= company > 2.5
    return np.asarray(moved & (moved.sum() >= _FEWEST_MOVING))
