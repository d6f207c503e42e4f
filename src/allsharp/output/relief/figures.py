"""Pictures to look at: channels in their colours, a scale bar, and heights with their scale."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from allsharp.base.pixels import Floats, Pixels, quantise, range_of, rescale
from allsharp.io.calibration import Channel

_COLOURS = ((0, 255, 0), (255, 0, 255), (0, 128, 255), (255, 160, 0), (0, 255, 255), (255, 0, 0))
_SHOWN_RANGE, _SAMPLE_SIDE = (0.001, 0.9995), 512
_BAR_SHARE, _LEAST_LEGEND = 0.25, 160
_UNITS = (("mm", 1e3), ("\u00b5m", 1.0), ("nm", 1e-3))


def photograph(pixels: Pixels) -> Pixels:
    """(H, W, 3) uint8 from grey or RGB pixels, whose alpha is dropped."""
    colours = pixels[..., : 3 if pixels.shape[2] > 2 else 1]
    shown = colours if colours.dtype == np.uint8 else rescale(colours, range_of(colours), np.uint8)
    return np.ascontiguousarray(np.broadcast_to(shown, (*shown.shape[:2], 3)))


def composite(pixels: Pixels, channels: Sequence[Channel]) -> Pixels:
    """(H, W, 3) uint8: each channel stretched to its own range, in its own colour."""
    shown = np.zeros((*pixels.shape[:2], 3), np.uint8)
    step = max(min(pixels.shape[:2]) // _SAMPLE_SIDE, 1)
    for index, channel in enumerate(channels):
        low, high = np.quantile(pixels[::step, ::step, index].astype(float), _SHOWN_RANGE)
        level = rescale(pixels[..., index], (low, high if high > low else low + 1), np.uint8)
        grey = channel.transmitted or len(channels) == 1
        colour = channel.colour or ((255,) * 3 if grey else _COLOURS[index % len(_COLOURS)])
        cv2.add(shown, quantise(np.outer(range(256), colour) / 255, np.uint8)[level], shown)
    return shown


def with_scale_bar(picture: Pixels, pixel_size: float) -> Pixels:
    """A copy of (H, W, 3) uint8 with a bar of a round length. `pixel_size` is in micrometres."""
    height, width = picture.shape[:2]
    length = _round_below(_BAR_SHARE * width * pixel_size)
    unit, factor = next((item for item in _UNITS if length >= item[1]), _UNITS[-1])
    size, pixels = max(min(height, width) // 24, 9), max(round(length / pixel_size), 1)
    right, bottom, thickness = width - size, height - size, max(size // 4, 2)
    behind = picture[max(bottom - 2 * size, 0) : max(bottom, 1), max(right - pixels, 0) :]
    ink = "black" if behind.mean() > 140 else "white"
    image = Image.fromarray(picture)
    pen = ImageDraw.Draw(image)
    pen.rectangle((right - pixels, bottom - thickness, right - 1, bottom - 1), ink)
    _write(
        pen, (right - pixels / 2, bottom - 2 * thickness), f"{length / factor:g} {unit}", size, ink
    )
    return np.asarray(image)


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
    pen, step = ImageDraw.Draw(image), _round_below((high - low) / (3 if width > 400 else 2))
    for tick in range(math.ceil(low / step), math.floor(high / step) + 1):
        x = left + (tick * step - low) / (high - low) * (span - 1)
        pen.line((x, top + size, x, top + 1.3 * size), "black", max(size // 12, 1))
        _write(pen, (x, top + 2.4 * size), f"{tick * step:g}", size, "black")
    _write(pen, (width / 2, top + 3.8 * size), unit, size, "black")
    return np.asarray(image)


def _coloured(levels: Pixels) -> Image.Image:
    colours = cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)
    return Image.fromarray(cv2.cvtColor(colours, cv2.COLOR_BGR2RGB))


def _round_below(value: float) -> float:
    """The greatest of 1, 2 and 5 times a power of ten that is at most `value`."""
    power = 10.0 ** math.floor(math.log10(value))
    return next((digit * power for digit in (5, 2) if digit * power <= value), power)


def _write(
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
