"""Many training pairs from one scene: other crops, other turns and other cameras."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from allsharp.base.pixels import Floats, Pixels, rescale, to_linear
from allsharp.simulate.camera import Camera, add_noise, develop, through_jpeg
from allsharp.simulate.fields import log_uniform
from allsharp.training.patn.scenes import Scene


def random_view(rng: Generator, scene: Scene, side: int) -> Scene:
    """A square of the scene, flipped and turned at random, with its sources in either order."""
    top, left = (rng.integers(length - side + 1) for length in scene.mask.shape)
    down, across = rng.choice((-1, 1), 2)
    planes = [plane[top : top + side, left : left + side][::down, ::across] for plane in scene]
    turned = rng.random() < 0.5
    a, b, truth, mask = (np.ascontiguousarray(plane.T if turned else plane) for plane in planes)
    return Scene(a, b, truth, mask) if rng.random() < 0.5 else Scene(b, a, truth, 1 - mask)


def photographed(rng: Generator, scene: Scene) -> tuple[Floats, Floats]:
    """Both sources as one random camera would give them: noisy, compressed, unevenly exposed."""
    camera = _camera(rng)
    if rng.random() < 0.25:
        camera = replace(camera, sharpening=rng.uniform(0.2, 1.2))
    exposure = log_uniform(rng, 0.2, 1.5) if rng.random() < 0.3 else 1.0
    # Haze, or the bright field of a microscope.
    veil = rng.uniform(0, 0.7) ** 2 if rng.random() < 0.25 else 0.0
    flicker = 0.06 if rng.random() < 0.4 else 0.0

    def shoot(source: Floats) -> Floats:
        light = to_linear(source)
        light += veil * (1 - light)
        light *= exposure * np.exp(rng.normal(0, flicker))
        return rescale(_recorded(rng, light, camera)[..., 0], (0, 255), np.float32)

    return shoot(scene.a), shoot(scene.b)


def noisy(rng: Generator, scene: Scene) -> tuple[Pixels, Pixels, Pixels]:
    """Both sources and the truth as (H, W, 1) uint8, with noise but in the truth's own tones."""
    camera = _camera(rng)
    a, b = (_recorded(rng, to_linear(source), camera) for source in (scene.a, scene.b))
    return a, b, rescale(scene.truth[..., None], (0, 1), np.uint8)


def _camera(rng: Generator) -> Camera:
    noise = log_uniform(rng, 0.001, 0.04)
    return Camera(
        shot_noise=noise,
        read_noise=noise * log_uniform(rng, 0.03, 0.3),
        sharpening=0.0,
        jpeg=int(rng.integers(65, 99)) if rng.random() < 0.5 else 0,
    )


def _recorded(rng: Generator, light: Floats, camera: Camera) -> Pixels:
    pixels = develop(add_noise(rng, light, camera), camera)
    return through_jpeg(pixels, camera.jpeg) if camera.jpeg else pixels
