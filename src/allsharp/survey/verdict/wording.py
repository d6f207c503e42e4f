"""A fault as a reason: where it is in the upright picture, and what to do about it."""

from pathlib import PurePath
from typing import Any

import cv2
import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.io.frames import Frames
from allsharp.io.orientation import upright
from allsharp.survey import Survey
from allsharp.survey.verdict.faults import Fault
from allsharp.tiles import Region

_MOST_REGIONS = 6
_PLACES = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)
_TEXTS = {
    "short": "the sweep ends at {0}, before {share} of the subject ({where}) is sharp; "
    "extend it by about {frames} at that end",
    "gap": "focus skips {share} of the subject ({where}) between {0} and {1}; "
    "add about {frames} there",
    "step": "the steps are so long that {share} of the subject ({where}) stays soft; "
    "{shorten}, or close the aperture",
    "focus": "nothing comes into focus in any frame; move the sweep to where the subject is",
    "alignment": "{1} could not be aligned with {0}; keep the camera and the subject still",
    "motion": "part of the subject ({where}) moved between {0} and {1}, and is doubled or soft; "
    "retouch it from one frame, or shoot when it is still",
    "softer": "the result is softer than the best frame over {share} of the subject ({where}); "
    "try another method, or retouch it",
}


def describe(fault: Fault, used: Frames, found: Survey, share: float) -> dict[str, Any]:
    regions = [_turned(box, found, used.orientation) for box in _boxes(fault.cells, found)]
    height, width = _turned(Region(0, 0, *found.canvas.shape), found, used.orientation).shape
    where = "all over"
    if regions and (largest := regions[0]).height * largest.width < 0.6 * height * width:
        row = 3 * (largest.top + largest.height // 2) // height
        where = _PLACES[row][3 * (largest.left + largest.width // 2) // width]
    text = _TEXTS[fault.kind].format(
        *(PurePath(used[position].name).name for position in fault.positions),
        share=f"{share:.0%}",
        where=where,
        frames=f"{fault.amount} frame{'s' * (fault.amount != 1)}",
        shorten="halve the step" if fault.amount <= 2 else f"divide the step by {fault.amount}",
    )
    return {
        "kind": "gap" if fault.kind == "step" else fault.kind,
        "text": text,
        "frames": [used[position].index for position in fault.positions],
        "share": round(share, 4),
        "regions": [region._asdict() for region in regions],
    }


def _boxes(cells: Pixels, found: Survey) -> list[Region]:
    """Around the largest clusters of cells, in pixels of the canvas."""
    # Stray cells would join all clusters into one.
    density = cv2.blur(cells.astype(np.float32), (3, 3)) * cells
    dense = (density > 0.6 * density.max()).astype(np.uint8)
    labels: Pixels = cv2.connectedComponents(dense)[1]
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
