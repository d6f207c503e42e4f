"""Whether a stack was shot well enough: `pass`, `review` or `reshoot`, and why."""

from pathlib import PurePath
from typing import Any

import cv2
import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.io.frames import Frames
from allsharp.io.orientation import upright
from allsharp.survey import Survey
from allsharp.survey.verdict import faults
from allsharp.survey.verdict.coverage import Coverage
from allsharp.tiles import Region

GRADES = ("pass", "review", "reshoot")

# One over the share of the subject from which a fault calls for another shoot.
_GRAVITY = {"gap": 1 / 0.2, "alignment": 1 / 0.2, "short": 1 / 0.7, "motion": 0}
_MOST_REGIONS, _MOST_REASONS = 6, 12
_PLACES = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)
_TEXTS = {
    "gap": "focus skips {share} of the scene ({where}) between {0} and {1}",
    "short": "the sweep ends at {0}, before {share} of the scene ({where}) is sharp",
    "motion": "part of the scene ({where}) moved on its own between {0} and {1}",
    "alignment": "{1} could not be aligned with {0}",
}


def judge(frames: Frames, found: Survey) -> dict[str, Any] | None:
    """The verdict as JSON data. Frames go by original index, and regions by the result's pixels."""
    if found.evidence is None:
        return None
    used = frames.take(found.alignment.order)
    inside = _cells_in(found.canvas, found.alignment.shape, found.evidence.detail.shape[1:3])
    coverage = Coverage.of(found.evidence, inside)
    reasons, soft = [], np.zeros_like(inside)
    for fault in faults.find(found.evidence, coverage):
        reasons.append(_describe(fault, used, found, coverage.share(fault.cells)))
        soft |= fault.cells & (fault.kind in ("gap", "short"))
    reasons.sort(key=lambda reason: -reason["share"])
    # Frames that are missing must be shot; a backdrop left soft may be meant, and needs a look.
    lost = sum(r["share"] * _GRAVITY[r["kind"]] for r in reasons)
    counts = zip(used, *(coverage.over_depth(c, len(used)) for c in (~soft, soft)), strict=True)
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
    more = f"; and {len(texts) - 2} more in the report" if len(texts) > 2 else ""
    return f"verdict: {verdict['grade']}: {'; '.join(texts[:2])}{more}"


def _cells_in(canvas: Region, shape: tuple[int, int], grid: tuple[int, ...]) -> Pixels:
    y, x = (
        (np.arange(count) + 0.5) * side / count for count, side in zip(grid, shape, strict=True)
    )
    return np.outer((y > canvas.top) & (y < canvas.bottom), (x > canvas.left) & (x < canvas.right))


def _describe(fault: faults.Fault, used: Frames, found: Survey, share: float) -> dict[str, Any]:
    regions = [_turned(box, found, used.orientation) for box in _boxes(fault.cells, found)]
    height, width = _turned(Region(0, 0, *found.canvas.shape), found, used.orientation).shape
    where = "all over"
    if regions and (largest := regions[0]).height * largest.width < 0.6 * height * width:
        row = 3 * (largest.top + largest.height // 2) // height
        where = _PLACES[row][3 * (largest.left + largest.width // 2) // width]
    names = [PurePath(used[position].name).name for position in fault.positions]
    text = _TEXTS[fault.kind].format(*names, share=f"{share:.0%}", where=where)
    if fault.kind == "motion" and found.alignment.fields:
        text += ", and was followed"
    return {
        "kind": fault.kind,
        "text": text,
        "frames": [used[position].index for position in fault.positions],
        "share": round(share, 4),
        "regions": [region._asdict() for region in regions],
    }


def _boxes(cells: Pixels, found: Survey) -> list[Region]:
    """Around the largest clusters of cells, in pixels of the canvas."""
    # Stray cells would join all clusters into one.
    density = cv2.blur(cells.astype(np.float32), (3, 3)) * cells
    labels = cv2.connectedComponents((density > 0.6 * density.max()).astype(np.uint8))[1]
    sizes = np.bincount(labels.ravel())[1:]
    cell, canvas, boxes = np.divide(found.alignment.shape, cells.shape), found.canvas, []
    for label in np.argsort(-sizes, kind="stable")[:_MOST_REGIONS]:
        if sizes[label] >= sizes.max() / 8:
            members = np.argwhere(labels == label + 1)
            start, stop = np.rint([members.min(axis=0) * cell, (members.max(axis=0) + 1) * cell])
            box = Region(*map(int, (*start, *(stop - start)))).grown(0, within=canvas)
            boxes.append(box.moved(-canvas.top, -canvas.left))
    return [box for box in boxes if min(box.shape) > 0]


def _turned(region: Region, found: Survey, orientation: int) -> Region:
    """A region of the canvas, as it lies in the upright picture."""
    # Turning a 3 x 3 table of the parts before, in and after the region turns the region.
    height, width = found.canvas.shape
    heights = region.top, region.height, height - region.bottom
    widths = region.left, region.width, width - region.right
    sizes = upright(np.dstack(np.meshgrid(heights, widths, indexing="ij")), orientation)
    down, across = (1, 0) if orientation > 4 else (0, 1)
    return Region(*map(int, (sizes[0, 0, down], sizes[0, 0, across], *sizes[1, 1, [down, across]])))
