"""EXIF orientations, and stacks whose frames disagree about them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Pixels
from allsharp.io.frames import Frame
from allsharp.tiles import Region

# For each tag: transpose first, then step through the rows and the columns in these directions.
_MOVES = {1: (False, 1, 1), 2: (False, 1, -1), 3: (False, -1, -1), 4: (False, -1, 1),
          5: (True, 1, 1), 6: (True, 1, -1), 7: (True, -1, -1), 8: (True, -1, 1)}  # fmt: skip
_INVERSES = {6: 8, 8: 6}

Matrix = Doubles
"""It takes a stored point, as a row (x, y), to where it is shown."""


def of_matrix(matrix: Matrix) -> int:
    """The orientation that is nearest."""

    def likeness(orientation: int) -> float:
        transposed, rows, columns = _MOVES[orientation]
        return float(np.vdot(np.diag((columns, rows))[:: -1 if transposed else 1], matrix))

    return max(_MOVES, key=likeness)


def upright(stored: Pixels, orientation: int) -> Pixels:
    transposed, rows, columns = _MOVES[orientation]
    turned = stored.swapaxes(0, 1) if transposed else stored
    return np.ascontiguousarray(turned[::rows, ::columns])


def stored(shown: Pixels, orientation: int) -> Pixels:
    return upright(shown, _INVERSES.get(orientation, orientation))


def upright_shape(stored: tuple[int, int], orientation: int) -> tuple[int, int]:
    return stored[::-1] if _MOVES[orientation][0] else stored


def stored_region(region: Region, shape: tuple[int, int], orientation: int) -> Region:
    """Where a region of an upright picture of this shape is stored."""
    transposed, rows, columns = _MOVES[orientation]
    top = region.top if rows > 0 else shape[0] - region.bottom
    left = region.left if columns > 0 else shape[1] - region.right
    if transposed:
        return Region(left, top, region.width, region.height)
    return Region(top, left, *region.shape)


def upright_region(region: Region, shape: tuple[int, int], orientation: int) -> Region:
    """Where a region of a stored picture of this shape is shown."""
    return stored_region(region, shape, _INVERSES.get(orientation, orientation))


def agree(frames: Sequence[Frame]) -> tuple[list[Frame], int]:
    """The frames all lying one way, and the orientation that turns that way upright.

    A frame with an unusual tag may really be stored turned. But a camera that points straight
    down changes its tag while the pixels stay put, so the pictures decide.
    """
    usual = Counter(frame.orientation for frame in frames).most_common(1)[0][0]
    models = [index for index, frame in enumerate(frames) if frame.orientation == usual]
    settled = list(frames)
    for index, frame in enumerate(frames):
        if frame.orientation != usual:
            model = frames[min(models, key=lambda other: abs(other - index))]
            settled[index] = _most_like(model, (frame, _turned(frame, usual)))
    return settled, usual


def _turned(frame: Frame, usual: int) -> Frame:
    def decode(scale: int) -> Pixels:
        return stored(upright(frame.decode(1), frame.orientation), usual)

    swapped = _MOVES[frame.orientation][0] != _MOVES[usual][0]
    shape = frame.shape[::-1] if swapped else frame.shape
    return replace(frame, decode=decode, crop=None, shape=shape)


def _most_like(model: Frame, readings: tuple[Frame, Frame]) -> Frame:
    misfits = [np.abs(np.subtract(reading.shape, model.shape)).sum() for reading in readings]
    if abs(misfits[0] - misfits[1]) > 0.05 * max(model.shape):
        return readings[int(np.argmin(misfits))]
    wanted = _thumbnail(model)
    return max(readings, key=lambda reading: float(np.vdot(_thumbnail(reading), wanted)))


def _thumbnail(frame: Frame) -> Pixels:
    grey = frame.read(8 if min(frame.shape) >= 256 else 1).mean(axis=2, dtype=np.float32)
    small = cv2.resize(grey, (32, 32), interpolation=cv2.INTER_AREA)
    centred: Pixels = small - small.mean()
    return centred
