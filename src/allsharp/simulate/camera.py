"""How a stack is shot: the focus sweep, the camera's motion, its sensor and its processing."""

from dataclasses import dataclass, field, fields
from typing import Any

import cv2
import numpy as np
import simplejpeg

from allsharp.base.pixels import Doubles, Floats, Pixels, quantise, to_srgb
from allsharp.errors import OptionError
from allsharp.simulate.aperture import APERTURES

MAX_BLUR = 256
"""The widest blur radius of a sweep, in pixels of the scene."""

_LINEAR_LUMA = np.array([[0.2126, 0.7152, 0.0722]], np.float32)


def _between(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True, kw_only=True)
class Camera:
    """Everything about a simulated stack but its scene. Lengths are in pixels of a frame."""

    frames: int = _between(16, 2, 10_000)
    blur: float = _between(1.0, 0, MAX_BLUR)
    """How much the blur radius grows with each step away from focus."""
    tolerance: float = _between(0.0, 0, MAX_BLUR)
    """The blur radius that still counts as sharp, which sets the depth of field."""
    far_first: bool = False
    aperture: str = "disc"
    magnification: float = _between(1.0, 1, 16)
    """The scene is this many times coarser than the pixels, so nothing is sharp at one pixel."""
    softness: float = _between(0.0, 0, 32)
    """Sigma of a Gaussian blur that even the plane of focus, and the truth, have."""
    shot_noise: float = _between(0.008, 0, 1)
    """Sigma at white, in linear light. It goes with the square root of the light."""
    read_noise: float = _between(0.001, 0, 1)
    """Sigma at black, in linear light."""
    sharpening: float = _between(0.0, 0, 4)
    """Amount of an unsharp mask of sigma 1 px. The truth gets it too."""
    ringing: float = _between(0.0, 0, 0.25)
    """The most Laplacian that demosaicing takes off a frame's light: dark rims on highlights."""
    jpeg: int = _between(0, 0, 100)
    """JPEG quality of the frames; 0 for none."""
    breathing: float = _between(0.0, -0.3, 0.3)
    """Change of scale from the first frame to the last."""
    shake: float = _between(0.0, 0, 100)
    """Sigma of each frame's shift. Its rotation moves the corners by half as much."""
    flicker: float = _between(0.0, 0, 1)
    """Sigma of the logarithm of each frame's gain."""
    grey: bool = False
    bits: int = 8

    def __post_init__(self) -> None:
        for option in fields(self):
            if limits := option.metadata.get("range"):
                value, (low, high) = getattr(self, option.name), limits
                if not low <= value <= high or (option.type is int and value != int(value)):
                    kind = "a whole number " if option.type is int else ""
                    raise OptionError(
                        f"{option.name} must be {kind}from {low} to {high}, not {value}"
                    )
        if self.aperture not in APERTURES:
            raise OptionError(f"aperture {self.aperture!r} is not one of {', '.join(APERTURES)}")
        if self.bits not in (8, 16) or (self.jpeg and self.bits != 8):
            raise OptionError("bits must be 8, or 16 with jpeg set to 0")
        if self.sweep > MAX_BLUR:
            raise OptionError(
                f"{self.frames} frames at blur {self.blur:g} pass the limit of {MAX_BLUR} px "
                "on the blur radius; lower one of them"
            )

    @property
    def sweep(self) -> float:
        """The blur radius of the far end seen from the near end, in pixels of the scene."""
        return self.blur * (self.frames - 1) / self.magnification


def draw_motion(rng: np.random.Generator, camera: Camera, size: tuple[int, int]) -> Doubles:
    """(N, 2, 3) transforms from pixel centres of the truth to those of each frame."""
    centre = (np.array(size[::-1]) - 1) / 2
    scales = 1 + camera.breathing * np.linspace(-0.5, 0.5, camera.frames)
    jolts = camera.shake * rng.standard_normal((camera.frames, 3))
    angles = jolts[:, 2] / np.hypot(*size)
    cos, sin = scales * np.cos(angles), scales * np.sin(angles)
    linear = np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
    return np.dstack([linear, centre - linear @ centre + jolts[:, :2]])


def soften(light: Floats, camera: Camera) -> Floats:
    """Linear RGB as it reaches the sensor, in the sensor's channels."""
    if camera.grey:
        light = np.asarray(cv2.transform(light, _LINEAR_LUMA))
    if camera.softness:
        light = np.asarray(cv2.GaussianBlur(light, (0, 0), camera.softness / camera.magnification))
    return light


def add_noise(rng: np.random.Generator, light: Floats, camera: Camera) -> Floats:
    if not (camera.shot_noise or camera.read_noise):
        return light
    sigma = np.maximum(light, 0)
    sigma *= camera.shot_noise**2
    sigma += camera.read_noise**2
    noise = rng.standard_normal(light.shape, np.float32)
    noise *= np.sqrt(sigma, out=sigma)
    noise += light
    return noise


def develop(light: Floats, camera: Camera) -> Pixels:
    """Linear light as (H, W, C) sRGB pixels: clipped at white, sharpened and rounded."""
    encoded = to_srgb(light.clip(0, 1))
    if camera.sharpening:
        encoded += camera.sharpening * (encoded - cv2.GaussianBlur(encoded, (0, 0), 1.0))
    encoded *= 2**camera.bits - 1
    return quantise(encoded, f"uint{camera.bits}").reshape(*light.shape[:2], -1)


def encode_jpeg(pixels: Pixels, quality: int) -> bytes:
    space, sampling = ("GRAY", "Gray") if pixels.shape[2] == 1 else ("RGB", "420")
    return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality, space, sampling))


def through_jpeg(pixels: Pixels, quality: int) -> Pixels:
    space = "GRAY" if pixels.shape[2] == 1 else "RGB"
    return np.asarray(simplejpeg.decode_jpeg(encode_jpeg(pixels, quality), space))
