"""From the stack's values to pictures that a browser shows."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from allsharp import io
from allsharp.base.pixels import Pixels, quantise, rescale
from allsharp.io.frames import Frames
from allsharp.io.metadata import Metadata
from allsharp.io.writing import converted, laid_on
from allsharp.viewer.look import Level, Look

_SURROUND = 32  # the page's grey, which shows through alpha


@dataclass(frozen=True, eq=False)
class Display:
    """One mapping for all of a stack's pictures, so that they can be compared."""

    look: Look
    frames: Frames
    metadata: Metadata
    """That of a frame, or of the result."""

    def jpeg(self, pixels: Pixels) -> bytes:
        """It carries the frames' profile, so the browser converts it for the screen."""
        levels, has_alpha = self.look.levels, pixels.shape[2] > self.frames.colours
        if levels[0].colour:
            return io.encode_picture(_mixed(pixels, levels), ".jpg")
        pixels, icc = (
            self.frames.developed(pixels),
            self.frames.developed_metadata(self.metadata).icc,
        )
        span = levels[0].black, levels[0].white
        if pixels.dtype != np.uint8 or span != (0, 255):
            pixels = converted(pixels, span, np.dtype(np.uint8), alpha=has_alpha)
        if has_alpha:
            pixels = laid_on(pixels, _SURROUND)
        return io.encode_for(Path("tile.jpg"), pixels, Metadata(icc) if icc else None)


def _mixed(pixels: Pixels, levels: list[Level]) -> Pixels:
    """Separate channels, each in its colour."""
    black, white = np.array([(level.black, level.white) for level in levels], np.float32).T
    tints = [
        [*bytes.fromhex(level.colour[1:])] if level.colour and level.visible else [0, 0, 0]
        for level in levels
    ]
    shares = ((pixels - black) / np.maximum(white - black, 1e-30)).clip(0, 1)
    return quantise(shares @ np.array(tints, np.float32), np.uint8)


def heat_map(shares: Pixels, palette: int) -> bytes:
    """(H, W, 1) values from 0 to 1 in one of OpenCV's palettes, as JPEG."""
    coloured = cv2.applyColorMap(rescale(shares, (0, 1), np.uint8), palette)
    return io.encode_picture(coloured[..., ::-1], ".jpg")


def resized(pixels: Pixels, shape: tuple[int, int]) -> Pixels:
    if pixels.shape[:2] == shape:
        return pixels
    plain = pixels if pixels.dtype in (np.uint8, np.uint16) else pixels.astype(np.float32)
    small = cv2.resize(plain, shape[::-1], interpolation=cv2.INTER_AREA)
    return quantise(small.reshape(*shape, -1), pixels.dtype)


def fitted(pixels: Pixels, side: int) -> Pixels:
    """Shrunk, if need be, until neither side is longer than `side`."""
    shrink = min(side / max(pixels.shape[:2]), 1)
    height, width = (max(round(length * shrink), 1) for length in pixels.shape[:2])
    return resized(pixels, (height, width))
