"""Black and white of pictures whose type does not say, such as 12-bit values in 16 bits."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from allsharp.base.pixels import Pixels, value_range

Span = tuple[float, float]

_SENSOR_BITS = (8, 10, 12, 14, 16)
# Nobody keeps a photograph that stays under a sixteenth of white, but many stay under a quarter.
_BITS_UNLIKE_A_PHOTOGRAPH = (8, 10, 12, 16)
_OVERSHOOT = 1.1  # from an offset, a correction or sharpening


def of_type(dtype: np.dtype[Any]) -> Span:
    return (0, 1) if dtype.kind == "f" else (0, np.iinfo(dtype).max)


def measured(pieces: Iterable[Pixels], *, is_colour: bool, bits: int | None = None) -> Span:
    """From (H, W, C) pieces of one type, of which a sensor is said to fill `bits`, if it is known.

    Pixels that stand alone do not count, so a hot one cannot darken all the rest.
    """
    low, high = 0.0, -np.inf
    for piece in pieces:
        dtype = piece.dtype
        if dtype.kind != "u":
            low = min(low, float(_of_squares(np.maximum, piece).min()))
        high = max(high, float(_of_squares(np.minimum, piece).max()))
        if dtype.kind == "f" or dtype.itemsize > 2:
            continue
        depths: tuple[int, ...] = _BITS_UNLIKE_A_PHOTOGRAPH if is_colour else _SENSOR_BITS
        if bits:
            depths = (bits, *(depth for depth in depths if depth > bits))
        white = next(2**depth - 1 for depth in depths if high <= _OVERSHOOT * (2**depth - 1))
        if dtype.kind == "u" and white >= np.iinfo(dtype).max:
            break  # no later piece can change it
    if dtype.kind == "f" or dtype.itemsize > 2:
        return value_range(dtype, low, high)
    return low, min(white, np.iinfo(dtype).max)


def _of_squares(pick: np.ufunc, piece: Pixels) -> Pixels:
    """The least or the greatest of each 2 x 2 pixels."""
    rows: Pixels = pick(piece[1:], piece[:-1]) if piece.shape[0] > 1 else piece
    return pick(rows[:, 1:], rows[:, :-1]) if rows.shape[1] > 1 else rows
