"""Pictures to look at: channels in their colours, and heights with their scale."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import DTypeLike
from PIL import Image, ImageDraw, ImageFont

from allsharp.base.pixels import Floats, Pixels, quantise, rescale
from allsharp.io import levels, profiles
from allsharp.io.calibration import Channel, choose_focus
from allsharp.io.frames import Frames
from allsharp.io.writing import laid_on

_WHITE = (255, 255, 255)
_COLOURS = ((0, 255, 0), (255, 0, 255), (0, 128, 255), (255, 160, 0), (0, 255, 255), (255, 0, 0))
SHOWN_RANGE, _SAMPLE_SIDE = (0.001, 0.9995), 512
_LEAST_LEGEND = 160


def shown(pixels: Pixels, frames: Frames, icc: bytes | None, like: Pixels | None = None) -> Pixels:
    """A picture of a stack as (H, W, 3) 8-bit sRGB, laid on white. `icc` is its profile."""
    if frames.roles[0] == "independent":
        return composite(pixels, frames.channels, np.uint8, like)
    colours = profiles.for_screen(pixels[..., : frames.colours], frames.span, icc)
    if frames.roles[-1] == "alpha":
        alpha = rescale(pixels[..., -1], levels.of_type(frames.dtype), np.uint8)
        colours = laid_on(np.dstack((colours, alpha)), 255)
    return np.ascontiguousarray(np.broadcast_to(colours, (*colours.shape[:2], 3)))


def composite(
    pixels: Pixels, channels: Sequence[Channel], dtype: DTypeLike, like: Pixels | None = None
) -> Pixels:
    """(H, W, 3) uint8 or uint16: each channel in its own colour, and stretched to its range.

    That is its range in `like`, or else in these pixels.
    """
    like = pixels if like is None else like
    mixed = np.zeros((*pixels.shape[:2], 3), dtype)
    step, values = max(min(like.shape[:2]) // _SAMPLE_SIDE, 1), range(256**mixed.itemsize)
    for index, colour in enumerate(channel_colours(channels)):
        low, high = np.quantile(like[::step, ::step, index].astype(float), SHOWN_RANGE)
        level = rescale(pixels[..., index], (low, high if high > low else low + 1), dtype)
        cv2.add(mixed, quantise(np.outer(values, colour) / 255, dtype)[level], mixed)
    return mixed


def channel_colours(channels: Sequence[Channel]) -> list[tuple[int, int, int]]:
    """Each one's own, or else white for transmitted light and a colour for a dye."""
    emitted, colours = choose_focus(channels, None, ""), []
    for index, channel in enumerate(channels):
        is_lit = channel.transmitted or (channel.swept and index not in emitted)
        usual = _WHITE if is_lit or len(channels) == 1 else _COLOURS[index % len(_COLOURS)]
        colours.append(channel.colour or usual)
    return colours


def height_map(heights: Floats, unit: str) -> Pixels:
    """(H, W, 3) uint8 colours from the least height to the greatest, with their scale below."""
    low, high = float(heights.min()), float(heights.max())
    high = high if high > low else low + 1
    height, width = heights.shape[0], max(heights.shape[1], _LEAST_LEGEND)
    size = max(width // 50, 10)
    image = Image.new("RGB", (width, height + 5 * size), "white")
    image.paste(_coloured(rescale(heights, (low, high), np.uint8)))
    left, span, top = 2 * size, width - 4 * size, height + size // 2
    ramp = quantise(np.linspace(0, 255, span), np.uint8)
    image.paste(_coloured(np.tile(ramp, (size, 1))), (left, top))
    pen, step = ImageDraw.Draw(image), round_below((high - low) / (3 if width > 400 else 2))
    for tick in range(math.ceil(low / step), math.floor(high / step) + 1):
        x = left + (tick * step - low) / (high - low) * (span - 1)
        pen.line((x, top + size, x, top + 1.3 * size), "black", max(size // 12, 1))
        write_text(pen, (x, top + 2.4 * size), f"{tick * step:g}", size, "black")
    write_text(pen, (width / 2, top + 3.8 * size), unit, size, "black")
    return np.asarray(image)


def _coloured(levels: Pixels) -> Image.Image:
    colours = cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)
    return Image.fromarray(cv2.cvtColor(colours, cv2.COLOR_BGR2RGB))


def round_below(value: float) -> float:
    """The greatest of 1, 2 and 5 times a power of ten that is at most `value`."""
    power = 10.0 ** math.floor(math.log10(value))
    return next((digit * power for digit in (5, 2) if digit * power <= value), power)


def write_text(
    pen: ImageDraw.ImageDraw, at: tuple[float, float], text: str, size: int, ink: str
) -> None:
    """Text centred on its baseline. The font has no micro sign, so a u is given a stem."""
    font, plain = ImageFont.load_default(size), text.replace("\u00b5", "u")
    pen.text(at, plain, ink, font, "ms")
    if (place := text.find("\u00b5")) >= 0:
        start = at[0] - pen.textlength(plain, font) / 2 + pen.textlength(plain[:place], font)
        x = start + 0.11 * size
        pen.line((x, at[1] - 0.3 * size, x, at[1] + 0.22 * size), ink, max(round(size / 12), 1))


def shrunk(picture: Pixels, side: int) -> Pixels:
    """No longer than `side`. Types that OpenCV cannot average become float32."""
    shrink = min(side / max(picture.shape[:2]), 1)
    size = tuple(max(round(length * shrink), 1) for length in picture.shape[1::-1])
    plain = picture if picture.dtype in (np.uint8, np.uint16) else picture.astype(np.float32)
    return cv2.resize(plain, size, interpolation=cv2.INTER_AREA)
