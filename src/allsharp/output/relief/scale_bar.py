"""A scale bar, drawn at the picture's own depth and in its own colour space."""

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from allsharp.base.pixels import Pixels, quantise, rescale
from allsharp.errors import OptionError
from allsharp.io import profiles
from allsharp.options import Extras
from allsharp.output.relief.figures import round_below, write_text
from allsharp.tiles import Region

_USUAL_SHARE = 0.25  # of the width
_UNITS = (("mm", 1e3), ("\u00b5m", 1.0), ("nm", 1e-3))
_LIGHT = 140  # of 255: a backdrop above this gets black ink


def measure(shape: tuple[int, ...], pixel_size: float, length: float | None) -> tuple[float, int]:
    """The bar's length in micrometres and in pixels. By default it is a round one."""
    if length is None:
        length = round_below(_USUAL_SHARE * shape[1] * pixel_size)
    elif not pixel_size <= length <= (most := max(shape[1] - 2 * _letters(shape), 1) * pixel_size):
        raise OptionError(
            f"scale_bar_length is {length:g}; give {pixel_size:.3g} to {most:.3g} micrometres"
        )
    return length, max(round(length / pixel_size), 1)


def drawn(picture: Pixels, pixel_size: float, icc: bytes | None, options: Extras) -> Pixels:
    """A copy of (H, W, 1 to 4) uint8 or uint16 with a bar. `pixel_size` is in micrometres."""
    place, cover = _stencil(picture.shape, pixel_size, options)
    colours, top = 3 if picture.shape[2] > 2 else 1, np.iinfo(picture.dtype).max
    behind = profiles.for_screen(picture[place.slices][..., :colours], (0, top), icc)
    name = options.scale_bar_colour or ("black" if behind.mean() > _LIGHT else "white")
    ink = np.array([[ImageColor.getrgb(name)[:3]]], np.uint8)
    if colours == 1 and np.ptp(ink):
        grey = profiles.convert(picture[..., :1], icc)
        picture, icc, colours = np.dstack((grey, grey, grey, picture[..., 1:])), None, 3
    ink = profiles.convert(rescale(ink[..., :colours], (0, 255), picture.dtype), None, icc)
    opaque = np.append(ink, top)[: picture.shape[2]]
    out, share = picture.copy(), cover[..., None] / np.float32(255)
    out[place.slices] = quantise(out[place.slices] * (1 - share) + opaque * share, out.dtype)
    return out


def _letters(shape: tuple[int, ...]) -> int:
    """Their size, which is also the margin."""
    return max(min(shape[:2]) // 24, 9)


def _stencil(shape: tuple[int, ...], pixel_size: float, options: Extras) -> tuple[Region, Pixels]:
    """Where the bar and its label lie, and how far they cover each pixel there, from 0 to 255."""
    length, pixels = measure(shape, pixel_size, options.scale_bar_length)
    unit, factor = next((item for item in _UNITS if length >= item[1]), _UNITS[-1])
    label, size = f"{length / factor:g} {unit}", _letters(shape)
    thickness = max(size // 4, 2)
    height, width = size + 2 * thickness, max(pixels, round(0.6 * size * len(label)))
    image = Image.new("L", (width, height))
    pen, start = ImageDraw.Draw(image), (width - pixels) // 2
    pen.rectangle((start, height - thickness, start + pixels - 1, height - 1), "white")
    write_text(pen, (width / 2, size), label, size, "white")
    down, across = options.scale_bar_corner.split("-")
    top = max(shape[0] - size - height, 0) if down == "bottom" else min(size, shape[0] - 1)
    left = max(shape[1] - size - width, 0) if across == "right" else min(size, shape[1] - 1)
    place = Region(top, left, height, width).grown(0, within=Region(0, 0, *shape[:2]))
    return place, np.asarray(image)[: place.height, : place.width]
