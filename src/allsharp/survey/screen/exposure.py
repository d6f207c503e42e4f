"""Gains that even out flicker, and that stay at exactly 1 where there is none."""

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels, block_means
from allsharp.tiles import Region

_CELLS = 24  # across the longer side; blur moves little light between cells this large
# In pixels. Where a picture is alike all over, so is what blur does to larger cells.
_LARGEST_CELL = 32
_DARKEST, _BRIGHTEST = 0.03, 0.96
_FEWEST_CELLS = 8
_STRIP = 128
# A step must stand out from the scatter between cells, or changing blur would pass for flicker.
_SIGNIFICANT = 0.35
_SMALLEST_GAIN = 0.004
_LARGEST_GAIN = 8.0


def thumbnail(picture: Pixels, reduction: int, white: float = 1.0) -> Floats:
    """(2, H, W, C): the means, over blocks, of a picture and of its squares, with white at 1.

    Defocus conserves light: the values if they are linear, about their squares if not.
    """
    height, width = (side // reduction for side in picture.shape[:2])
    means = np.empty((2, height, width, picture.shape[2]), np.float32)
    for strip in Region(0, 0, height, width).strips(max(_STRIP // reduction, 1)):
        blocks = picture[Region(*(side * reduction for side in strip)).slices] / np.float32(white)
        for mean, values in zip(means, (blocks, blocks * blocks), strict=True):
            mean[strip.slices] = block_means(values, reduction)
    return means


def log_ratio(fixed: Floats, moving: Floats, matrix: Doubles, step: int) -> Doubles:
    """Per channel, the log of the gain that brings `moving` to the exposure of `fixed`.

    Both are thumbnails with `step` pixels to each of theirs; `matrix` maps the first to the second.
    """
    _, height, width, channels = fixed.shape
    cell = max(min(max(height, width) // _CELLS, _LARGEST_CELL // step), 2)
    grid = max(width // cell, 1), max(height // cell, 1)

    def by_power(channel: int, power: int) -> float:
        moved = cv2.warpPerspective(
            moving[power - 1, ..., channel],
            matrix,
            (width, height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderValue=(np.nan,),
        )
        return _step(fixed[power - 1, ..., channel], moved, grid, power)

    plain = [by_power(channel, 1) for channel in range(channels)]
    return np.array([p and _flicker(p, by_power(channel, 2)) for channel, p in enumerate(plain)])


def _flicker(plain: float, squared: float) -> float:
    """Flicker shows alike in both means, and a change of blur does not."""
    if 0.8 < squared / plain < 2:
        return squared
    if squared / plain >= 2:
        return plain
    # Detail too fine for the survey, and clipped highlights, leave some of the blur in both.
    return sorted((0, plain, 2 * squared - plain))[1]


def _step(fixed: Pixels, moved: Pixels, grid: tuple[int, int], power: int) -> float:
    first, second = (
        cv2.resize(picture, grid, interpolation=cv2.INTER_AREA).ravel() ** (1 / power)
        for picture in (fixed, moved)
    )
    usable = (np.minimum(first, second) > _DARKEST) & (np.maximum(first, second) < _BRIGHTEST)
    if usable.sum() < _FEWEST_CELLS:
        return 0.0
    steps = np.log(first[usable] / second[usable])
    order = np.argsort(steps)
    light = np.cumsum(first[usable][order])
    quantiles = steps[order[np.searchsorted(light, light[-1] * np.linspace(0.05, 0.95, 19))]]
    # Highlights that spread pull many cells one way, so the commonest step must stand out too.
    middle, commonest = quantiles[9], quantiles[4 + np.argmin(quantiles[8:] - quantiles[:-8])]
    least = _SIGNIFICANT * (quantiles[14] - quantiles[4])
    return float(middle) if min(abs(middle), abs(commonest)) > least else 0.0


def gains(log_gains: Doubles) -> Doubles:
    """From (N, C) logs relative to any one frame, the gains to the stack's usual exposure."""
    usual = np.argsort(log_gains.mean(axis=1), kind="stable")[len(log_gains) // 2]
    relative = log_gains - log_gains[usual]
    relative[np.abs(relative).max(axis=1) < _SMALLEST_GAIN] = 0
    return np.asarray(np.exp(relative).clip(1 / _LARGEST_GAIN, _LARGEST_GAIN))
