"""What LibRaw is asked for: sensor data, colours, and the developing that is left to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from allsharp.base.pixels import Doubles, Pixels
from allsharp.errors import InputError, import_extra
from allsharp.io import profiles
from allsharp.io.guards import blaming
from allsharp.options.reading import InputOptions

ORIENTATIONS = {0: 1, 1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}
"""Those of EXIF, from LibRaw's flips."""

# The last two would make each frame's brightness depend on its content.
_ALIKE = {"output_bps": 16, "user_flip": 0, "no_auto_bright": True, "adjust_maximum_thr": 0}
_BAYER = ([0, 1, 1, 2], [1, 0, 2, 1], [1, 2, 0, 1], [2, 1, 1, 0])
_PHASE_ONE = (b"IIII", b"MMMM")


@contextmanager
def open_raw(path: Path) -> Iterator[Any]:
    rawpy = import_extra("rawpy", extra="raw")
    with blaming(path), rawpy.RawPy() as raw:
        try:
            raw.open_file(str(path))
            yield raw
        except rawpy.LibRawFileUnsupportedError as error:
            raise InputError(
                f"{path}: is not a kind of RAW that LibRaw knows; convert it to DNG"
            ) from error


def white_balance(raw: Any, options: InputOptions) -> list[float]:
    """The gains of red, green, blue and the second green."""
    gains = options.multipliers or raw.daylight_whitebalance
    if options.white_balance == "auto":
        raw.postprocess(half_size=True, use_auto_wb=True)
        gains = raw.auto_whitebalance
    elif options.white_balance == "camera" and min(raw.camera_whitebalance[:3]) > 0:
        gains = raw.camera_whitebalance
    red, green, blue, second_green = (*gains, 0)[:4]
    return [red, green, blue, second_green or green]


def developed(raw: Any, gains: list[float], options: InputOptions) -> Pixels:
    """The finished picture, with no tone curve."""
    space, spaces = profiles.SPACES[options.colour_space], _rawpy().ColorSpace
    pixels = raw.postprocess(
        user_wb=gains,
        output_color=spaces[space.libraw],
        gamma=space.curve,
        bright=2.0**options.raw_exposure,
        **_ALIKE,
    )
    return np.atleast_3d(np.asarray(pixels))


def demosaiced(raw: Any, gains: Doubles) -> Pixels:
    """Linear and balanced, in the camera's colours. The one with the most gain fills 16 bits."""
    blacks = {}
    if raw.raw_pattern is None:  # LibRaw would scale by the black of a fourth colour, which is 0
        least = min(own := raw.black_level_per_channel[:3])
        blacks = {"user_black": least, "user_cblack": [*(black - least for black in own), 0]}
    pixels = raw.postprocess(
        **blacks,
        user_wb=[*gains, gains[1]],
        output_color=_rawpy().ColorSpace.raw,
        gamma=(1, 1),
        highlight_mode=_rawpy().HighlightMode.Ignore,
        **_ALIKE,
    )
    return np.asarray(pixels)


def bayer_cell(raw: Any, path: Path) -> Pixels | None:
    """LibRaw's colour for each of the first 2 x 2 visible pixels, of an ordinary Bayer sensor."""
    sizes, pattern = raw.sizes, raw.raw_pattern
    if pattern is None or pattern.shape != (2, 2) or sizes.pixel_aspect != 1:
        return None
    if raw.raw_image_visible.shape != (sizes.height, sizes.width):  # its rows run diagonally
        return None
    with path.open("rb") as file:
        head = file.read(32)
    if any(mark in head for mark in _PHASE_ONE):  # LibRaw corrects these only as it develops
        return None
    cell = np.roll(pattern, (-sizes.top_margin, -sizes.left_margin), (0, 1))
    return cell if colours_of(cell).ravel().tolist() in _BAYER else None


def colours_of(cell: Pixels) -> Pixels:
    """With the second green as green."""
    return np.where(cell == 3, 1, cell).astype(np.intp)


def levels(raw: Any) -> tuple[Doubles, float]:
    """Black for each of LibRaw's four colours, and white."""
    black, white = np.array(raw.black_level_per_channel, float), float(raw.white_level)
    # Many sensors fill up short of the top of their numbers, and their files say where.
    stated = min(raw.camera_white_level_per_channel or [white])
    if (white + black.max()) / 2 < stated < white:
        white = stated
    if white <= black.max():
        raise ValueError("its white level is not above its black level")
    return black, white


def matrices(raw: Any) -> tuple[Doubles, Doubles]:
    """From XYZ to the camera's colours in daylight, and from its balanced colours to sRGB."""
    from_xyz = np.array(raw.rgb_xyz_matrix[:3], float)
    if from_xyz.any():
        from_srgb = from_xyz @ np.linalg.inv(profiles.XYZ_TO_SRGB)
        return from_xyz, np.linalg.inv(from_srgb / from_srgb.sum(axis=1, keepdims=True))
    stated = np.array(raw.color_matrix[:, :3], float)  # as a DNG has it
    to_srgb = stated if stated.any() else np.eye(3)
    daylight = np.array(raw.daylight_whitebalance[:3], float)
    return np.linalg.inv(to_srgb * daylight) @ profiles.XYZ_TO_SRGB, to_srgb


def _rawpy() -> Any:
    return import_extra("rawpy", extra="raw")
