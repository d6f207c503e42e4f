"""Whether the user will be unhappy with the picture: `pass`, `review` or `reshoot`, and why."""

from typing import Any

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.io.frames import Frames
from allsharp.survey import Survey
from allsharp.survey.verdict import faults
from allsharp.survey.verdict.coverage import Coverage
from allsharp.survey.verdict.probes import Probes, Read
from allsharp.survey.verdict.scan import Scan, holds_specks
from allsharp.survey.verdict.wording import describe
from allsharp.tiles import Region

GRADES = ("pass", "review", "reshoot")

# Frames that are missing must be shot. What is lost at an end may be meant, so it takes more.
_RESHOOT_FROM = {"gap": 0.3, "step": 0.5, "alignment": 0.2, "short": 0.5, "focus": 0.5}
_SOFT_KINDS = ("gap", "step", "short", "focus")
_MOST_REASONS = 12
_TILE = 512, 512


class Judge:
    """It is shown each frame as fusing reads it, and then the result, so it decodes nothing."""

    def __init__(self, frames: Frames, found: Survey, *, scanning: bool) -> None:
        """Where the survey left no evidence, there is a verdict only with `scanning`."""
        self._used, self._found = frames.take(found.alignment.order), found
        self._canvas = Region(0, 0, *found.canvas.shape)
        self._coverage: Coverage | None = None
        self.probes: Probes | None = None
        self.scan: Scan | None = None
        size = found.signal.detail
        if (evidence := found.evidence) is not None:
            centres = _centres(found, evidence.pattern.shape)
            inside = np.asarray(((centres > 0) & (centres < self._canvas.shape)).all(axis=2))
            seen = np.logical_and(inside, ~evidence.pattern)
            finest = int(size > evidence.scale)
            self._coverage = Coverage.of(evidence.detail[..., finest : finest + 3], seen)
            self.probes = Probes(self._coverage, evidence, centres, self._canvas, size)
        elif scanning and len(self._used) > 1:
            self.scan = Scan(len(self._used), self._canvas.shape, min(size, 2))

    def verdict(self, result: Read, noise: float) -> dict[str, Any] | None:
        """As JSON data. Frames go by original index, and regions by the result's pixels.

        `result` gives the deciding channels of the picture, on the scale of the frames shown.
        """
        coverage, found = self._coverage, self._found
        if self.scan and self.scan.detail.size:
            detail = self.scan.detail / max(self.scan.detail.max(), np.finfo("f4").tiny)
            coverage = Coverage.of(detail, detail.max(axis=(0, 3)) > 0)
        if coverage is None:
            return None
        matrices = found.alignment.matrices[list(found.alignment.order), :2, :2]
        magnifications = np.sqrt(np.abs(np.linalg.det(matrices)))
        scores = found.evidence.scores if found.evidence else None
        is_clear = bool(self.scan and self.scan.bends_light(coverage.subject))
        known = faults.find(coverage, scores, magnifications, is_clear=is_clear)
        is_empty = self.scan and any(fault.kind == "focus" for fault in known)
        if is_empty and any(holds_specks(result(tile)) for tile in self._canvas.tiles(*_TILE)):
            return None  # the patches missed all that there is
        known += self.probes.faults(result, noise) if self.probes else ()
        reasons, lost, soft = [], 0.0, np.zeros_like(coverage.subject)
        for fault in known:
            share = coverage.share(fault.cells)
            reasons.append(describe(fault, self._used, found, share))
            lost += share / _RESHOOT_FROM.get(fault.kind, np.inf)
            soft |= fault.cells & (fault.kind in _SOFT_KINDS)
        reasons.sort(key=lambda reason: -reason["share"])
        counts = zip(self._used, coverage.over_depth(~soft), coverage.over_depth(soft), strict=True)
        return {
            "grade": GRADES[2 if lost > 1 else bool(reasons)],
            "reasons": reasons[:_MOST_REASONS],
            "coverage": [
                {"frame": frame.index, "sharp": sharp, "soft": blurred}
                for frame, sharp, blurred in counts
            ],
        }


def headline(verdict: dict[str, Any]) -> str:
    texts = [reason["text"] for reason in verdict["reasons"]]
    if not texts:
        return "verdict: pass"
    more = f" ({len(texts) - 2} more in the report)" if len(texts) > 2 else ""
    return f"verdict: {verdict['grade']}: {'. Also, '.join(texts[:2])}{more}"


def _centres(found: Survey, grid: tuple[int, ...]) -> Pixels:
    """(rows, columns, 2): where on the canvas each cell of the reference frame lies."""
    cells = np.moveaxis(np.indices(grid), 0, 2) + 0.5
    return np.asarray(cells * np.divide(found.alignment.shape, grid) - found.canvas[:2])
