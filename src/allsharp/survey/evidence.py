"""What the survey saw of each frame, gathered on one grid of cells over the reference frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.survey.align import geometry
from allsharp.survey.align.alignment import Alignment
from allsharp.survey.linking import Linker, Step
from allsharp.survey.motion.signs import CHANGED, SHIFTED
from allsharp.survey.screen.sketch import on_reference

_NEAR_FOCUS, _BLURRED = 0.6, 0.1
_FEWEST_MOVING, _CONVINCING = 5, 25  # cells; cells times the strength of their signs
_SUSPECT, _ZONE_REACH = 0.6, 5  # of a clear sign of motion; cells
_FRAMES_FOR_TWO, _SAMPLED_PLACES = 6, 12  # each frame that is sampled is decoded once more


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
    unrest: Floats
    """(rows, columns): the strongest sign of motion between any two frames."""
    scale: int
    """By which the frames were reduced."""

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
        best, unrest = mid.max(axis=0), np.zeros(mid.shape[1:], np.float32)
        for index, step in enumerate(steps, 1):
            found = placed(step.signs, step.parent, cv2.INTER_NEAREST)
            moving.append(_moving(found, mid[[step.parent, index]], best))
            np.maximum(unrest, found.max(axis=2), out=unrest)
        scores = np.array([step.link.score for step in steps], np.float32)
        pattern = np.zeros(best.shape, bool)
        return cls(
            amplitudes,
            np.array(moving),
            scores if linker.aligning else None,
            pattern,
            unrest,
            linker.scale,
        )

    def ignoring(self, mask: Pixels, alignment: Alignment, reach: int = 0) -> Self:
        """Without the cells that a mask, fixed to the frames, passes over."""
        cells = cv2.resize(
            mask.astype(np.float32), self.pattern.shape[::-1], None, 0, 0, cv2.INTER_AREA
        )
        pattern = np.zeros_like(self.pattern)
        for matrix in alignment.matrices:
            shapes = alignment.shape, alignment.shape
            pattern |= on_reference(cells, matrix, *shapes, cv2.INTER_LINEAR) > 0.1
        near = cv2.dilate(pattern.astype(np.uint8), np.ones((2 * reach + 1,) * 2))
        moving = self.moving & (near == 0)
        moving[moving.sum(axis=(1, 2)) < _FEWEST_MOVING] = False
        return replace(self, moving=moving, pattern=pattern | self.pattern)

    def zone(self) -> Floats:
        """1 around the cells that moved, and around the suspect ones that adjoin them."""
        reach = np.ones((_ZONE_REACH, _ZONE_REACH), np.uint8)
        suspect = cv2.dilate(np.asarray(self.unrest > _SUSPECT, np.uint8), reach)
        parts = cv2.connectedComponents(suspect)[1].astype(np.intp)
        # Taking each place from one frame has its price, so one slight twitch is not enough. Nor
        # is a backdrop that is blurred in every frame, since blur has no outlines to double.
        best = self.detail[..., 0].max(axis=0).astype(np.float32)
        signs = self.moving.sum(axis=0) * self.unrest
        sharp = best > _BLURRED * np.quantile(best, 0.9)
        total, proof = (np.bincount(parts.ravel(), s.ravel()) for s in (signs, signs * sharp))
        least = min(_CONVINCING, _FEWEST_MOVING * len(self.moving))  # more frames, more chances
        return np.asarray((proof >= np.maximum(least, total / 4))[parts], np.float32)

    def sharpest(self, alignment: Alignment) -> dict[int, Pixels]:
        """The frames that hold most of what is in focus, and the best places in each.

        The most blurred frame comes too, since it shows the noise alone.
        """
        fine = self.detail[..., 0].astype(np.float32)
        gain, winners = fine.max(axis=0) - fine.min(axis=0), fine.argmax(axis=0)
        totals = np.bincount(winners.ravel(), gain.ravel() ** 2, len(fine))
        chosen = {}
        ranking = np.argsort(-totals, kind="stable")[: 1 + (len(fine) >= _FRAMES_FOR_TWO)]
        blurred = np.quantile(fine.reshape(len(fine), -1), 0.25, axis=1).argmin()
        for index in sorted({*ranking.tolist(), int(blurred)}):
            ranked = np.argsort(-gain * (winners == index), axis=None, kind="stable")
            cells = np.column_stack(np.unravel_index(ranked[:_SAMPLED_PLACES], gain.shape))
            points = ((cells + 0.5) * np.divide(alignment.shape, gain.shape))[:, ::-1]
            chosen[index] = geometry.apply(alignment.matrices[index], points)[:, ::-1]
        return chosen


def _moving(found: Floats, detail: Pixels, best: Pixels) -> Pixels:
    """Cells that moved, if there are enough of them together to be a part of the subject.

    A small shift counts only near focus in both frames, since what is blurred gives nothing to
    the result.
    """
    near_focus = (detail > _NEAR_FOCUS * best).min(axis=0)
    moved = (found[..., SHIFTED] > 1) & near_focus | (found[..., CHANGED] > 1)
    company = cv2.blur(moved.astype(np.float32), (3, 3), borderType=cv2.BORDER_CONSTANT) * 9
    moved &= company > 2.5
    return np.asarray(moved & (moved.sum() >= _FEWEST_MOVING))
