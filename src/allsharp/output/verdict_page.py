"""One self-contained page for one stack: its verdict, doubtful regions and coverage over depth."""

import base64
import math
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import cv2
import numpy as np

from allsharp import io
from allsharp.base.pages import render
from allsharp.base.pixels import Pixels, rescale
from allsharp.io.orientation import upright
from allsharp.output.layers import Layers, Read, gathered
from allsharp.tiles import Region

_PICTURE_SIDE, _CROP_SIDE, _MAP_SIDE = 1400, 280, 700


def page(
    report: dict[str, Any], title: str, layers: Layers, shown: Callable[[Pixels, Pixels], Pixels]
) -> bytes:
    """A batch writes one for every stack, so it never holds the whole picture.

    `shown` is `Result.shown`.
    """
    whole, frames = layers.whole, layers.sources.frames
    picture = _reduced(layers.picture, whole, _PICTURE_SIDE)
    verdict, count = report["verdict"], len(report["alignment"]["order"])

    def crop(box: dict[str, int]) -> str:
        return _uri(shown(layers.picture(_middle(Region(**box), whole)), picture))

    reasons = [
        {**reason, "crops": list(map(crop, reason["regions"][:3]))}
        for reason in (verdict["reasons"] if verdict else ())
    ]
    stored = layers.fused.depth
    position = _reduced(lambda part: stored[part.slices], Region(0, 0, *stored.shape), _MAP_SIDE)
    depth = rescale(upright(position, frames.orientation), (0, max(count - 1, 1)), np.uint8)
    text = render(
        "allsharp.output",
        "verdict.html",
        title=title,
        height=whole.height,
        width=whole.width,
        verdict=verdict,
        reasons=reasons,
        names={frame["index"]: PurePath(frame["name"]).name for frame in report["frames"]},
        notices=report["notices"],
        count=count,
        version=report["allsharp"],
        picture=_uri(shown(picture, picture)),
        depth=_uri(cv2.applyColorMap(depth, cv2.COLORMAP_VIRIDIS)[..., ::-1]),
    )
    return text.encode(errors="backslashreplace")


def _reduced(read: Read, whole: Region, side: int) -> Pixels:
    return gathered(read, whole, math.ceil(max(whole.shape) / side))


def _middle(box: Region, whole: Region) -> Region:
    top = max(box.top + (box.height - _CROP_SIDE) // 2, 0)
    left = max(box.left + (box.width - _CROP_SIDE) // 2, 0)
    return Region(top, left, _CROP_SIDE, _CROP_SIDE).grown(0, within=whole)


def _uri(picture: Pixels) -> str:
    data = io.encode_picture(picture, ".jpg")
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"
