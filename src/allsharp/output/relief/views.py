"""The surface seen from a little to one side: a stereo pair, and an animation that rocks."""

import math
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from allsharp.base.jit import kernel
from allsharp.base.pixels import Floats, Pixels

ANIMATIONS = {".gif": "GIF", ".webp": "WEBP", ".png": "PNG"}

_EYE_ANGLE, _ROCKING_ANGLE = math.radians(3), math.radians(6)
_VIEWS, _MILLISECONDS = 24, 60


def view(picture: Pixels, nearness: Floats, angle: float) -> Pixels:
    """The picture from `angle` radians to the right. `nearness` is in pixels, towards the viewer.

    What was hidden behind a near part is stretched in from its sides.
    """
    columns = np.empty(nearness.shape, np.float32)
    level = float(np.median(nearness[::4, ::4]))
    _trace(np.ascontiguousarray(nearness, np.float32), level, -math.tan(angle), columns)
    rows = np.empty_like(columns)
    rows[:] = np.arange(len(rows))[:, None]
    return cv2.remap(picture, columns, rows, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)


def stereo_pair(picture: Pixels, nearness: Floats) -> Pixels:
    """The left eye's view on the left, and the right eye's beside it."""
    return np.hstack([view(picture, nearness, angle) for angle in (-_EYE_ANGLE, _EYE_ANGLE)])


def rocking(picture: Pixels, nearness: Floats, suffix: str) -> bytes:
    """An endless animation, in the one of `ANIMATIONS` that `suffix` names."""
    angles = -_ROCKING_ANGLE * np.cos(np.linspace(0, math.pi, _VIEWS // 2 + 1))
    views = [Image.fromarray(view(picture, nearness, angle)) for angle in angles]
    kind, stream = ANIMATIONS[suffix.lower()], BytesIO()
    if kind == "GIF":  # one palette, or the colours would flicker
        palette = Image.fromarray(picture).quantize()
        views = [each.quantize(palette=palette, dither=Image.Dither.NONE) for each in views]
    first, *rest = views + views[-2:0:-1]
    first.save(stream, kind, save_all=True, append_images=rest, duration=_MILLISECONDS, loop=0)
    return stream.getvalue()


@kernel
def _trace(nearness: Floats, level: float, slope: float, columns: Floats) -> None:
    """For each pixel of the view, the column of the picture that it shows."""
    height, width = nearness.shape
    for y in range(height):
        for x in range(width):  # stands only at the ends, past the picture's edges
            columns[y, x] = x - slope * (nearness[y, 0 if 2 * x < width else width - 1] - level)
        for step in range(width - 1):
            # Painting towards the side that near things come from leaves them on top.
            x = step if slope < 0 else width - 2 - step
            start = x + slope * (nearness[y, x] - level)
            end = x + 1 + slope * (nearness[y, x + 1] - level)
            for target in range(max(math.ceil(start), 0), min(math.ceil(end), width)):
                columns[y, target] = x + (target - start) / (end - start)
