"""ICC profiles: for the spaces that RAW is developed into, and for those that files only name."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL.ExifTags import IFD, Base

from allsharp.base.pixels import Doubles, Floats, Pixels, rescale, to_linear, to_srgb
from allsharp.io import exif, ifd

Curve = float | Floats
"""A power, or the light for evenly spaced values."""

XYZ_TO_SRGB = np.array(
    [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]]
)

_D65, _D50, _C = (0.3127, 0.3290), (0.3457, 0.3585), (0.310, 0.316)
_SRGB_CURVE = (2.4, 12.92)
_DATE, _ID, _HEADER = slice(24, 36), slice(84, 100), 128
_VALUES = np.linspace(0, 1, 1024, dtype=np.float32)
_ADOBE_COLOUR_SPACE = 2  # not of the standard, but some cameras write it


class Space(NamedTuple):
    title: str
    libraw: str
    white: tuple[float, float]
    primaries: tuple[float, ...]
    curve: tuple[float, float]
    """The power, and the slope of the straight toe (0 for none)."""

    @property
    def gamut(self) -> tuple[float, ...]:
        return (*self.white, *self.primaries)

    @property
    def tones(self) -> Curve:
        return to_linear(_VALUES) if self.curve == _SRGB_CURVE else self.curve[0]

    def values(self, light: Doubles) -> Pixels:
        """What stands for this much light; both run from 0 to 1."""
        if self.curve == _SRGB_CURVE:
            return to_srgb(light.astype(np.float32))
        return light ** (1 / self.curve[0])


_BT709 = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_ADOBE = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
_P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
_ROMM = (0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001)
_BT2020 = (0.708, 0.292, 0.17, 0.797, 0.131, 0.046)
_SMPTE_C = (0.63, 0.34, 0.31, 0.595, 0.155, 0.07)

SPACES = {
    "srgb": Space("sRGB", "sRGB", _D65, _BT709, _SRGB_CURVE),
    "adobe": Space("Adobe RGB (1998)", "Adobe", _D65, _ADOBE, (563 / 256, 0)),
    "p3": Space("Display P3", "P3D65", _D65, _P3, _SRGB_CURVE),
    "prophoto": Space("ProPhoto RGB", "ProPhoto", _D50, _ROMM, (1.8, 0)),
    "rec2020": Space("Rec. 2020", "Rec2020", _D65, _BT2020, (2.4, 0)),
}

# The code points of ITU-T H.273, which PNG, HEIC and video share.
_CODED_GAMUTS = {
    1: ("sRGB", (*_D65, *_BT709)),
    4: ("BT.470 M", (*_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08)),
    5: ("BT.601 625", (*_D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06)),
    6: ("BT.601 525", (*_D65, *_SMPTE_C)),
    7: ("SMPTE 240", (*_D65, *_SMPTE_C)),
    8: ("Generic film", (*_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049)),
    9: ("Rec. 2020", (*_D65, *_BT2020)),
    11: ("DCI-P3", (0.314, 0.351, *_P3)),
    12: ("Display P3", (*_D65, *_P3)),
    22: ("EBU 3213", (*_D65, 0.63, 0.34, 0.295, 0.605, 0.155, 0.077)),
}
_CODED_POWERS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
_UNSPECIFIED, _SRGB_TRANSFER, _PQ, _HLG = 2, 13, 16, 18
HIGH_RANGE = _PQ, _HLG


@cache
def profile(name: str, *, grey: bool = False) -> bytes:
    space = SPACES[name]
    return _made(space.title, space.gamut, space.tones, grey=grey)


def of_camera(to_xyz: Doubles, tones: Floats) -> bytes:
    """From the matrix that takes its balanced colours to XYZ, and the light for its values."""
    primaries = (to_xyz[:2] / to_xyz.sum(axis=0)).T
    return _made("Camera RGB", (*_D65, *primaries.ravel().tolist()), tones, grey=False)


def from_srgb(name: str) -> Doubles:
    """The matrix from linear sRGB to one of `SPACES`, as their profiles have it."""

    def to_xyz(icc: bytes) -> Doubles:
        columns = (_tags(icc)[tag][8:20] for tag in (b"rXYZ", b"gXYZ", b"bXYZ"))
        return np.array([struct.unpack(">3i", column) for column in columns], float).T

    return np.asarray(np.linalg.solve(to_xyz(profile(name)), to_xyz(profile("srgb"))), float)


def from_code_points(primaries: int, transfer: int, *, grey: bool = False) -> bytes | None:
    """The profile keeps the two numbers, for the programs and formats that go by them."""
    if primaries not in _CODED_GAMUTS and transfer in (0, _UNSPECIFIED):
        return None
    title, gamut = _CODED_GAMUTS.get(primaries, _CODED_GAMUTS[1])
    curve: Curve
    if transfer in _CODED_POWERS:
        curve = _CODED_POWERS[transfer]
        title += _power_name(curve)
    elif transfer in HIGH_RANGE:
        curve = _high_range(transfer)
        title += " PQ" if transfer == _PQ else " HLG"
    else:  # the curves of video cameras are made for a screen like that of sRGB
        curve = SPACES["srgb"].tones
    primaries = primaries if primaries in _CODED_GAMUTS else 1
    transfer = _SRGB_TRANSFER if transfer in (0, _UNSPECIFIED) else transfer
    return _made(title, gamut, curve, grey=grey, codes=bytes((primaries, transfer, 0, 1)))


def code_points(icc: bytes) -> bytes | None:
    """The four bytes of a profile's cicp tag."""
    with suppress(struct.error):
        if len(codes := _tags(icc).get(b"cicp", b"")[8:]) == 4:
            return codes
    return None


def from_primaries(
    gamut: Sequence[float] | None, curve: Curve | None, *, grey: bool = False
) -> bytes | None:
    """`gamut` is x and y of white, red, green and blue. What is not stated is as usual."""
    if gamut is not None and not _is_plausible(gamut):
        gamut = None
    if isinstance(curve, float | int) and not 0.05 < curve < 20:
        curve = None
    if gamut is None and curve is None:
        return None
    gamut = gamut or SPACES["srgb"].gamut
    alike = (name for name, space in SPACES.items() if np.allclose(gamut, space.gamut, 0, 0.002))
    name = next(alike, None)
    if name and (curve is None or _is_curve_of(SPACES[name], curve)):
        return profile(name, grey=grey)
    curve = 2.2 if curve is None else curve
    title = SPACES[name].title if name else "Calibrated RGB"
    return _made(title + _power_name(curve), gamut, curve, grey=grey)


def from_tags(tags: exif.Tags, *, grey: bool = False) -> bytes | None:
    """For a file without a profile, by the tags of TIFF and by DCF's rule for Adobe RGB."""
    main, details = tags[exif.MAIN], tags[IFD.Exif]
    space = exif.number(details, Base.ColorSpace)
    if space == exif.SRGB:
        return None
    white, primaries, table = (
        main.get(code, ifd.ABSENT).numbers
        for code in (Base.WhitePoint, Base.PrimaryChromaticities, Base.TransferFunction)
    )
    curve: Curve | None = exif.number(details, Base.Gamma) or None
    one = table[: len(table) // 3] if len(table) % 3 == 0 else table  # or one for each colour
    if len(one) > 1 and one[-1] > one[0]:
        curve = (np.interp(_VALUES, np.linspace(0, 1, len(one)), one) / 65535).astype(np.float32)
    gamut = (*(white or _D65), *primaries) if primaries else None
    index = tags[IFD.Interop].get(1, ifd.ABSENT).text
    if gamut is None and (index == "R03" or space == _ADOBE_COLOUR_SPACE):
        gamut = SPACES["adobe"].gamut
    return from_primaries(gamut, curve, grey=grey)


def convert(pixels: Pixels, source: bytes | None, target: bytes | None = None) -> Pixels:
    """(H, W, 1 or 3) uint8 or uint16 in another space. None is sRGB, and so is a broken profile."""
    if source == target:
        return pixels
    import imagecodecs

    grey = pixels.shape[2] == 1
    usual, space = profile("srgb", grey=grey), "gray" if grey else "rgb"
    values = np.ascontiguousarray(pixels[..., 0] if grey else pixels)
    with suppress(imagecodecs.CmsError):
        values = imagecodecs.cms_transform(
            values,
            source or usual,
            target or usual,
            colorspace=space,
            outcolorspace=space,
            intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
        )
    return np.atleast_3d(values)


def for_screen(pixels: Pixels, span: tuple[float, float], icc: bytes | None) -> Pixels:
    """(H, W, 1 or 3) as 8-bit sRGB, given their black and white and their own profile."""
    if pixels.dtype == np.uint8 and span == (0, 255):
        return convert(pixels, icc)
    if icc is None:
        return rescale(pixels, span, np.uint8)
    return rescale(convert(rescale(pixels, span, np.uint16), icc), (0, 65535), np.uint8)


def _is_plausible(gamut: Sequence[float]) -> bool:
    if len(gamut) != 8 or not all(0 <= value <= 1 for value in gamut) or min(gamut[1::2]) <= 0:
        return False
    corners = np.column_stack((np.reshape(gamut[2:], (3, 2)), np.ones(3)))
    return bool(abs(np.linalg.det(corners)) > 0.01)


def _is_curve_of(space: Space, curve: Curve) -> bool:
    stated, own = (_VALUES**each if np.ndim(each) == 0 else each for each in (curve, space.tones))
    return bool(np.allclose(stated, own, 0, 0.001))


def _power_name(curve: Curve) -> str:
    if isinstance(curve, np.ndarray):
        return ", with its own curve"
    return ", linear" if curve == 1 else f", gamma {curve:.3g}"


def _high_range(transfer: int) -> Floats:
    """BT.2100's curves for an ordinary screen: what is above diffuse white is eased into it."""
    values = _VALUES.astype(float)
    if transfer == _PQ:
        root = values ** (32 / 2523)
        ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
        nits = 10_000 * ratio ** (16384 / 2610)
    else:
        upper = (np.exp((values - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(values <= 0.5, values**2 / 3, upper) ** 1.2
    light = nits / 203  # diffuse white, by BT.2408
    return np.asarray(light / (1 + light**4) ** 0.25, np.float32)


def _made(
    title: str, gamut: Sequence[float], curve: Curve, *, grey: bool, codes: bytes = b""
) -> bytes:
    import imagecodecs

    made = imagecodecs.cms_profile(
        "gray" if grey else "rgb",
        whitepoint=gamut[:2],
        primaries=None if grey else gamut[2:],
        transferfunction=curve if isinstance(curve, np.ndarray) else None,
        gamma=None if isinstance(curve, np.ndarray) else curve,
    )
    name = (f"Grey, as {title}" if grey else title).encode("utf-16-be")
    tags = _tags(made)
    tags[b"desc"] = struct.pack(">4s4xII4sII", b"mluc", 1, 12, b"enUS", len(name), 28) + name
    if codes and not grey:
        tags[b"cicp"] = b"cicp\0\0\0\0" + codes
    header = bytearray(made[:_HEADER])
    header[_DATE] = struct.pack(">6H", 2000, 1, 1, 0, 0, 0)  # equal runs, equal files
    header[_ID] = bytes(16)
    table, body, start = struct.pack(">I", len(tags)), b"", _HEADER + 4 + 12 * len(tags)
    places: dict[bytes, int] = {}
    for signature, data in tags.items():
        if data not in places:  # the three curves are one
            places[data] = start + len(body)
            body += data + b"\0" * (-len(data) % 4)
        table += struct.pack(">4sII", signature, places[data], len(data))
    return (start + len(body)).to_bytes(4) + header[4:] + table + body


def _tags(icc: bytes) -> dict[bytes, bytes]:
    count = min(int.from_bytes(icc[_HEADER : _HEADER + 4]), 100)  # as many as Little CMS reads
    rows = struct.iter_unpack(">4sII", icc[_HEADER + 4 : _HEADER + 4 + 12 * count])
    return {signature: icc[start : start + size] for signature, start, size in rows}
