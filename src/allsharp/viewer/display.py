"""From the stack's values to pictures that a browser shows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from allsharp import io
from allsharp.base.pixels import Pixels, quantise, rescale
from allsharp.io.frames import Frames
from allsharp.io.metadata import Metadata
from allsharp.io.writing import converted, laid_on

_SURROUND = 32  # the page's grey, which shows through alpha
_UNNAMED = ((0, 255, 0), (255, 0, 255), (0, 160, 255), (255, 160, 0))


@dataclass(frozen=True, eq=False)
class Display:
    """One mapping for all of a stack's pictures, so that they can be compared."""

    span: tuple[float, float]
    icc: bytes | None
    colours: int
    tints: Pixels | None
    """(C, 3) shares of red, green and blue, where the channels are separate measurements."""

    @classmethod
    def of(cls, frames: Frames, icc: bytes | None) -> Self:
        tints = None
        if frames.roles[0] == "independent" and frames.colours > 1:
            named = enumerate(channel.colour for channel in frames.channels)
            colours = [colour or _UNNAMED[i % len(_UNNAMED)] for i, colour in named]
            tints = np.array(colours, np.float32) / 255
        return cls(frames.span, icc, frames.colours, tints)

    def jpeg(self, pixels: Pixels) -> bytes:
        """It carries the frames' profile, so the browser converts it for the screen."""
        if pixels.dtype != np.uint8:
            pixels = converted(
                pixels, self.span, np.dtype(np.uint8), alpha=pixels.shape[2] > self.colours
            )
        if self.tints is not None:
            pixels = quantise(pixels @ self.tints, np.uint8)
        elif pixels.shape[2] > self.colours:
            pixels = laid_on(pixels, _SURROUND)
        return io.encode_for(Path("tile.jpg"), pixels, Metadata(self.icc) if self.icc else None)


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
