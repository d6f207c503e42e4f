"""What the values of RAW frames mean, and how they become a photograph or a sensor's data again.

Frames hold the camera's own colours, white balanced, on a square root with a straight foot. White
lies under the top by the largest gain, so that balancing clips nothing.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from allsharp.base.pixels import Doubles, Pixels, quantise
from allsharp.io import ifd, profiles
from allsharp.options.reading import InputOptions

TOP = 65535
FOOT = 0.0007
"""Added to the light under the root, which then starts about as steeply as sRGB does."""

# A photoreceptor's response (Naka and Rushton, 1966), which is also the shape of a camera's curve.
# These two put middle grey where meters do, a little over three stops under the sensor's limit.
_CONTRAST, _HALFWAY = 1.5, 0.3
_SHARES = np.linspace(0, 1, TOP + 1)


def encoded(light: Doubles) -> Doubles:
    """From shares of the most light that a frame can hold, to its values."""
    low, high = np.sqrt([FOOT, 1 + FOOT])
    return np.asarray((np.sqrt(light + FOOT) - low) * (TOP / (high - low)))


def _decoded(shares: Doubles) -> Doubles:
    low, high = np.sqrt([FOOT, 1 + FOOT])
    return np.asarray(np.maximum((shares * (high - low) + low) ** 2 - FOOT, 0))


@dataclass(frozen=True, eq=False)
class Development:
    """One for all frames of a stack."""

    gains: Doubles
    """The white balance: of red, green and blue, the least of which is 1."""
    to_srgb: Doubles
    """From balanced, linear colours."""
    baseline: float
    """The stops by which the camera wants its pictures brightened."""
    options: InputOptions
    tags: ifd.Directory = field(repr=False)
    """Those that describe the camera's colours in a DNG."""

    @property
    def limits(self) -> Doubles:
        """Where each colour of the sensor is full, as a share of the most light."""
        return np.asarray(self.gains / self.gains.max())

    @cached_property
    def profile(self) -> bytes:
        """Under it, the frames' values look as they will once developed."""
        tones = self._tones(np.linspace(0, 1, 1024)).astype(np.float32)
        return profiles.of_camera(np.linalg.inv(profiles.XYZ_TO_SRGB) @ self.to_srgb, tones)

    @property
    def developed_profile(self) -> bytes:
        return profiles.profile(self.options.colour_space)

    def develop(self, pixels: Pixels) -> Pixels:
        """(H, W, 3) values of frames, as the photograph in the chosen colour space."""
        from allsharp.io.raw import kernels

        out = np.empty(pixels.shape, np.uint16)
        kernels.develop(np.ascontiguousarray(pixels), *self._developing, out)
        return out

    def as_sensed(self, pixels: Pixels) -> Pixels:
        """The same as linear values with no white balance, where each colour is full at `TOP`."""
        from allsharp.io.raw import kernels

        out = np.empty(pixels.shape, np.uint16)
        kernels.look_up(np.ascontiguousarray(pixels), self._sensing, out)
        return out

    def _tones(self, shares: Doubles) -> Doubles:
        """The light that the photograph has for each value."""
        exposure = 2.0**self.options.raw_exposure
        light = _decoded(shares) * self.gains.max() * exposure
        if self.options.raw_look == "flat":
            return np.asarray(np.minimum(light, 1))

        def response(amount: Doubles | float) -> Doubles:
            power = np.power(amount * 2.0**self.baseline / _HALFWAY, _CONTRAST)
            return np.asarray(power / (power + 1))

        return np.asarray(np.minimum(response(light) / response(max(exposure, 1)), 1))

    @cached_property
    def _developing(self) -> tuple[Pixels, Pixels, Pixels]:
        name = self.options.colour_space
        matrix = profiles.from_srgb(name) @ self.to_srgb
        tones = self._tones(_SHARES) * TOP
        curve = quantise(profiles.SPACES[name].values(_SHARES) * TOP, np.uint16)
        return tones.astype(np.float32), matrix.astype(np.float32), curve

    @cached_property
    def _sensing(self) -> Pixels:
        return quantise(_decoded(_SHARES) * TOP / self.limits[:, None], np.uint16)
