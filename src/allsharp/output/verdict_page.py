"""One self-contained page for one stack: its verdict, doubtful regions and coverage over depth."""

import base64
from pathlib import PurePath
from typing import Any

import cv2
import numpy as np

from allsharp import io
from allsharp.base.pages import render
from allsharp.base.pixels import Floats, Pixels, range_of, rescale
from allsharp.output.relief.figures import shrunk

_PICTURE_SIDE, _CROP_SIDE, _MAP_SIDE = 1400, 280, 700


def page(report: dict[str, Any], title: str, image: Pixels, position: Floats) -> bytes:
    """`image` is (H, W, 1 or 3), and `position` is as in `Result`."""
    span, verdict, count = range_of(image), report["verdict"], len(report["alignment"]["order"])
    reasons = [
        {**reason, "crops": [_uri(_middle(image, box), span) for box in reason["regions"][:3]]}
        for reason in (verdict["reasons"] if verdict else ())
    ]
    depth = rescale(shrunk(position, _MAP_SIDE), (0, max(count - 1, 1)), np.uint8)
    text = render(
        "allsharp.output",
        "verdict.html",
        title=title,
        height=image.shape[0],
        width=image.shape[1],
        verdict=verdict,
        reasons=reasons,
        names={frame["index"]: PurePath(frame["name"]).name for frame in report["frames"]},
        notices=report["notices"],
        count=count,
        version=report["allsharp"],
        picture=_uri(shrunk(image, _PICTURE_SIDE), span),
        depth=_uri(cv2.applyColorMap(depth, cv2.COLORMAP_VIRIDIS)[..., ::-1], (0, 255)),
    )
    return text.encode(errors="backslashreplace")


def _middle(image: Pixels, box: dict[str, Any]) -> Pixels:
    top = max(box["top"] + (box["height"] - _CROP_SIDE) // 2, 0)
    left = max(box["left"] + (box["width"] - _CROP_SIDE) // 2, 0)
    return image[top : top + _CROP_SIDE, left : left + _CROP_SIDE]


def _uri(picture: Pixels, span: tuple[float, float]) -> str:
    data = io.encode_picture(rescale(picture, span, np.uint8), ".jpg")
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"
