"""A shoot with the troubles of real ones, whose truth is the best that its frames can show."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from allsharp.base.pixels import Floats
from allsharp.simulate.aperture import Aperture
from allsharp.simulate.camera import Camera
from allsharp.simulate.fields import Size, smooth_noise
from allsharp.simulate.lens import Layer, defocus
from allsharp.simulate.simulation import Simulation, stream

_SWAY, _PARALLAX, _LIGHT = range(10, 13)


@dataclass(frozen=True, kw_only=True)
class Troubles:
    """Lengths are in pixels of the scene."""

    sweep: tuple[float, float] = (0.0, 1.0)
    """The depths at which the sweep starts and ends. What lies beyond is never sharp."""
    sway: float = 0.0
    """How far a layer before the last swings. It is at rest in the middle frame and in its own."""
    parallax: float = 0.0
    """How far the nearest layer moves against the farthest, as the camera wanders."""
    uneven_light: float = 0.0
    """Sigma of the logarithm of a gain that varies across some frames."""
    soft_truth: bool = False
    """Whether the truth keeps the blur of the nearest frame, between the planes of focus."""


class Shoot(Simulation):
    def __init__(
        self,
        scene: Callable[[Generator, Size], list[Layer]],
        camera: Camera,
        troubles: Troubles,
        **options: Any,
    ) -> None:
        super().__init__(scene, camera, **options)
        self.troubles = troubles
        planes = np.linspace(*troubles.sweep, camera.frames)
        self._planes = planes[::-1] if camera.far_first else planes

    def light(self, index: int) -> Floats:
        layers = [self._placed(number, index) for number in range(len(self.layers))]
        light = self._through_lens(layers, float(self._planes[index]))
        rng = stream(self.seed, _LIGHT, index)
        if self.troubles.uneven_light and index != len(self) // 2 and rng.random() < 0.4:
            shape = light.shape[0], light.shape[1]
            swell = smooth_noise(rng, shape, 1.5 * max(shape)) * self.troubles.uneven_light
            light *= np.exp(swell)[..., None]
        return light

    def best_light(self) -> Floats:
        def residue(layer: Layer) -> Layer:
            nearest = layer.depth.clip(*self.troubles.sweep)
            if self.troubles.soft_truth:
                first, step = self._planes.min(), abs(self._planes[1] - self._planes[0])
                nearest = first + step * np.rint((nearest - first) / step)
            return Layer(layer.light, (layer.depth - nearest).astype(np.float32))

        return self._through_lens([residue(layer) for layer in self.layers], 0.0)

    def _through_lens(self, layers: list[Layer], focus: float) -> Floats:
        camera, (near, far) = self.camera, self.troubles.sweep
        return defocus(
            layers,
            focus=focus,
            blur=camera.sweep / (far - near),
            aperture=Aperture(camera.aperture),
            tolerance=camera.tolerance / camera.magnification,
        )

    def _placed(self, number: int, index: int) -> Layer:
        layer, troubles, middle = self.layers[number], self.troubles, len(self) // 2
        if not (troubles.sway or troubles.parallax) or number == len(self.layers) - 1:
            return layer
        depth = float(np.average(layer.depth, weights=layer.light[..., 3] + 1e-6))
        path = stream(self.seed, _PARALLAX).normal(0, len(self) ** -0.5, (len(self), 2)).cumsum(0)
        shift = troubles.parallax * (1 - depth) * (path[index] - path[middle])
        rng, own = stream(self.seed, _SWAY, number), int(np.abs(self._planes - depth).argmin())
        period = abs(own - middle) or rng.uniform(3, 8)
        pace = np.pi * (index - middle) / period * max(round(period / rng.uniform(2, 6)), 1)
        swing = troubles.sway * np.sin(pace) * rng.normal(0, 0.7, 3)
        height, width = layer.depth.shape
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 60 * swing[2] / width, 1)
        matrix[:, 2] += shift + swing[:2]
        flags = cv2.INTER_LANCZOS4
        light = cv2.warpAffine(
            layer.light, matrix, (width, height), None, flags, cv2.BORDER_REFLECT
        )
        light[..., 3] = light[..., 3].clip(0, 1)
        return Layer(np.maximum(light, 0, dtype=np.float32), layer.depth)
