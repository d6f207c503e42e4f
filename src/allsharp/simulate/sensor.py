"""A Bayer sensor, and the DNG files of a camera that has it."""

import numpy as np
from PIL.ExifTags import Base

from allsharp.base.pixels import Floats, Pixels, block_means, quantise, rescale, to_srgb
from allsharp.io import ifd, profiles
from allsharp.io.metadata import Metadata
from allsharp.io.raw import dng

BLACK, WHITE = 512, 16383
NEUTRAL = np.array([0.48, 1, 0.68])
"""Each colour's response to white. The scene's white just fills green."""
CEILING = 4.0
"""Light that fills every colour, with room for noise."""

# Colour filters overlap, so a sensor's colours are much weaker than those of sRGB.
_MIXING = np.array([[0.66, 0.30, 0.04], [0.09, 0.70, 0.21], [0.03, 0.27, 0.70]])
_FROM_SRGB = NEUTRAL[:, None] * _MIXING
_MAKE, _MODEL = "allsharp", "Simulated"
_PREVIEW_SIDE = 256


def sensed(light: Floats) -> Floats:
    """Linear sRGB, or grey, as shares of what each colour of the sensor can hold."""
    colours = np.broadcast_to(np.atleast_3d(light), (*light.shape[:2], 3))
    return np.asarray(colours @ _FROM_SRGB.T.astype(np.float32))


def mosaic(colours: Floats) -> Floats:
    """(H, W, 1), with red at the top left."""
    samples = colours[..., 1:2].copy()
    samples[::2, ::2, 0], samples[1::2, 1::2, 0] = colours[::2, ::2, 0], colours[1::2, 1::2, 2]
    return samples


def encode(shares: Floats, light: Floats, *, compressed: bool = False) -> bytes:
    """A DNG of a mosaic or of full colour, with a preview of `light`."""
    samples = shares.shape[2]
    black, white = (BLACK, WHITE) if samples == 1 else (0, 65535)
    values = quantise((shares * (white - black) + black).clip(0, white), np.uint16)
    camera = dng.colour_tags({}, f"{_MAKE} {_MODEL}", _FROM_SRGB @ profiles.XYZ_TO_SRGB, NEUTRAL)
    camera |= {Base.Make: ifd.text(_MAKE), Base.Model: ifd.text(_MODEL)}
    camera[Base.Software] = ifd.text("simulated camera")  # or it would pass for a result
    sensor = dng.levels(black, white, samples)
    if samples == 1:
        sensor[Base.CFARepeatPatternDim] = ifd.whole(ifd.SHORT, 2, 2)
        sensor[dng.CFA_PATTERN] = ifd.whole(ifd.BYTE, 0, 1, 1, 2)
    return dng.encode(
        values,
        camera=camera,
        sensor=sensor,
        preview=_preview(light),
        metadata=Metadata(),
        compressed=compressed,
    )


def _preview(light: Floats) -> Pixels:
    scale = min(-(-max(light.shape[:2]) // _PREVIEW_SIDE), *light.shape[:2])
    small = np.atleast_3d(block_means(light, scale)).clip(0, 1)
    return rescale(to_srgb(np.broadcast_to(small, (*small.shape[:2], 3))), (0, 1), np.uint8)
