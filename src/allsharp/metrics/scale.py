"""Bringing any picture to the scale that the definitions assume: whole greys from 0 to 255."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.pixels import LUMA, Floats, Pixels, quantise, value_range
from allsharp.errors import InputError

Range = tuple[float, float]
EIGHT_BITS: Range = (0.0, 255.0)
# Floats that reach this high are taken for counts (0..255, 0..65535), not for shares of white.
_LEAST_COUNT = 32


def colours_of(picture: Pixels, name: str) -> Pixels:
    """`picture` as (H, W, 1) or (H, W, 3), without its alpha."""
    picture = np.asarray(picture)
    if picture.ndim == 2:
        picture = picture[..., None]
    if picture.ndim != 3 or picture.shape[2] > 4 or not picture.size:
        raise InputError(f"{name} has shape {picture.shape}; give (H, W) or (H, W, 1 to 4)")
    if picture.dtype.kind not in "uif":
        raise InputError(f"{name} holds {picture.dtype} values; give integers or floats")
    colours = picture[..., : 1 if picture.shape[2] < 3 else 3]
    if colours.dtype.kind == "f" and not np.isfinite(colours).all():
        raise InputError(f"{name} holds NaN or infinite values; replace them before scoring")
    return colours


def round_to_grey(values: Pixels) -> Pixels:
    """Whole greys, with halves sent upward as MATLAB sends them."""
    return quantise(np.floor(values + 0.5), np.uint8)


def grey(colours: Pixels, span: Range) -> Pixels:
    """(H, W) uint8 luma of an (H, W, 1 or 3) picture whose black and white are `span`."""
    if colours.dtype == np.uint8 and span == EIGHT_BITS:
        if colours.shape[2] == 1:
            return np.ascontiguousarray(colours[..., 0])
        return _grey_of_bytes(np.ascontiguousarray(colours))
    black, white = span
    return round_to_grey((_luma(colours) - black) * (255 / (white - black)))


def greys_together(pictures: Iterable[Pixels]) -> tuple[list[Pixels], Range]:
    """Greys of the sources, and their range. Those of one dtype share one black and white."""
    reduced: list[tuple[Pixels, np.dtype]] = []
    extremes: dict[np.dtype, Range] = {}
    for colours in pictures:
        low, high = extremes.get(colours.dtype, (np.inf, -np.inf))
        extremes[colours.dtype] = min(low, float(colours.min())), max(high, float(colours.max()))
        luma = grey(colours, EIGHT_BITS) if colours.dtype == np.uint8 else _luma(colours)
        reduced.append((luma[..., None], colours.dtype))
    if not reduced:
        return [], EIGHT_BITS
    spans = {dtype: _range(dtype, *extreme) for dtype, extreme in extremes.items()}
    return [grey(luma, spans[dtype]) for luma, dtype in reduced], spans[reduced[0][1]]


@dataclass(frozen=True)
class Scale:
    """How the sources are stored, from which a fused picture's or a truth's range follows."""

    span: Range
    brightness: float
    """The sources' mean grey, 0 to 255."""

    def range_for(self, colours: Pixels) -> Range:
        """The black and white of a picture of the same scene.

        Programs save on their input's scale, on 0..1 or on all 16 bits, and may overshoot, so
        the extremes alone mislead. Brightness tells these scales apart.
        """
        if colours.dtype == np.uint8:
            return EIGHT_BITS
        floating = colours.dtype.kind == "f"
        spans = [self.span, (0.0, 1.0 if floating else float(np.iinfo(colours.dtype).max))]
        mean = float(colours.mean(dtype=np.float64))

        def mismatch(span: Range) -> float:
            return abs((mean - span[0]) / (span[1] - span[0]) * 255 - self.brightness)

        own = _range(colours.dtype, float(colours.min()), float(colours.max()))
        best = min(spans, key=mismatch)
        return own if mismatch(best) > self.brightness / 2 + mismatch(own) else best


def _range(dtype: np.dtype, low: float, high: float) -> Range:
    black, white = value_range(np.uint32 if high >= _LEAST_COUNT else dtype, low, high)
    return black, white


def _luma(colours: Pixels) -> Floats:
    if colours.shape[2] == 1:
        return colours[..., 0].astype(np.float32)
    luma: Floats = np.einsum("hwc,c->hw", colours, np.array(LUMA)).astype(np.float32)
    return luma


@kernel
def _grey_of_bytes(rgb: Pixels) -> Pixels:
    greys = np.empty(rgb.shape[:2], np.uint8)
    for y in range(rgb.shape[0]):
        for x in range(rgb.shape[1]):
            luma = LUMA[0] * rgb[y, x, 0] + LUMA[1] * rgb[y, x, 1] + LUMA[2] * rgb[y, x, 2]
            greys[y, x] = int(luma + 0.5)
    return greys
