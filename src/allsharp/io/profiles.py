"""The RGB spaces that pictures are developed into, and their ICC profiles."""

from functools import cache
from typing import NamedTuple

import imagecodecs
import numpy as np

from allsharp.base.pixels import to_linear

_D65, _D50 = (0.3127, 0.3290), (0.3457, 0.3585)
_SRGB_CURVE = (2.4, 12.92)
_DATE = slice(24, 36)


class Space(NamedTuple):
    libraw: str
    white: tuple[float, float]
    primaries: tuple[float, ...]
    curve: tuple[float, float]
    """The power, and the slope of the straight toe (0 for none)."""


SPACES = {
    "srgb": Space("sRGB", _D65, (0.64, 0.33, 0.30, 0.60, 0.15, 0.06), _SRGB_CURVE),
    "adobe": Space("Adobe", _D65, (0.64, 0.33, 0.21, 0.71, 0.15, 0.06), (563 / 256, 0)),
    "p3": Space("P3D65", _D65, (0.68, 0.32, 0.265, 0.69, 0.15, 0.06), _SRGB_CURVE),
    "prophoto": Space("ProPhoto", _D50, (0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001), (1.8, 0)),
    "rec2020": Space("Rec2020", _D65, (0.708, 0.292, 0.17, 0.797, 0.131, 0.046), (2.4, 0)),
}


@cache
def profile(name: str, *, grey: bool = False) -> bytes:
    space = SPACES[name]
    power, toe = space.curve
    table = to_linear(np.linspace(0, 1, 1024, dtype=np.float32)) if toe else None
    if (name, grey) == ("srgb", False):
        made = imagecodecs.cms_profile("srgb")
    else:
        made = imagecodecs.cms_profile(
            "gray" if grey else "rgb",
            whitepoint=space.white,
            primaries=None if grey else space.primaries,
            transferfunction=table,
            gamma=None if toe else power,
        )
    dated = bytearray(made)
    dated[_DATE] = np.array([2000, 1, 1, 0, 0, 0], ">u2").tobytes()  # equal runs, equal files
    return bytes(dated)
