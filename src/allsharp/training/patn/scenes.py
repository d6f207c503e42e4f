"""Clean grey pairs with the right decision at every pixel, before any camera has spoilt them."""

from functools import cached_property, partial
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from allsharp.base.pixels import Floats, Pixels, rescale
from allsharp.fusion.methods.patn.cuts import cheapest_cut, slope_of
from allsharp.networks.patn_inputs import grey_of
from allsharp.simulate import Pair, Photos, lens_pair, patn_pair, simulate
from allsharp.simulate.aperture import CENTRED
from allsharp.simulate.fields import grid, log_uniform, smooth_noise
from allsharp.simulate.simulation import Simulation, make_camera
from allsharp.training.pictures import Photograph
from allsharp.training.subjects import two_planes

_CLEAN = {"shot_noise": 0.0, "read_noise": 0.0, "sharpening": 0.0, "bits": 16, "grey": True}
_ERROR_SIGMA = 1.5
_VISIBLE_ERROR, _LEAST_ERROR, _LEAST_SLOPE = (3 / 255) ** 2, (2 / 255) ** 2, 2 / 255
_WORTH = 2 / 255  # of being clearly the nearer source, against the cost of a cut
_ERROR_WEIGHT, _CONTRAST_WEIGHT = 0.12, 15.0


class Scene(NamedTuple):
    """(H, W) planes from 0 to 1. `mask` is 1 where `a` is the one to take."""

    a: Floats
    b: Floats
    truth: Floats
    mask: Floats


class Scenes:
    """Makes square scenes of `side` pixels from some photographs."""

    def __init__(self, photographs: list[Photograph], side: int) -> None:
        self._photographs, self._side = photographs, side

    def as_published(self, rng: Generator) -> Scene:
        """Equations 20 and 21, on a whole photograph resized to the square."""
        picture, mask = self._any(rng).with_mask(rng, (self._side, self._side))
        return _in_grey(patn_pair(picture, mask, sigma=rng.uniform(1, 5)))

    def varied(self, rng: Generator) -> Scene:
        """Mostly what a lens sees: blur that spreads over edges, and parts sharp in neither."""
        choice, seed = rng.random(), int(rng.integers(2**31))
        if choice < 0.08:
            return _in_grey(patn_pair(*self._object(rng), sigma=log_uniform(rng, 0.8, 5)))
        if choice < 0.32:
            pair = lens_pair(*self._object(rng), seed=seed, **_lens(rng))
        elif choice < 0.5:
            photos = self._textures if rng.random() < 0.85 else None
            pair = lens_pair(seed=seed, size=self._side, photos=photos, **_lens(rng))
        elif choice < 0.78:
            pair = self._misleading(rng, seed)
        else:
            pair = self._from_stack(rng, seed)
        scene = _in_grey(pair)
        if rng.random() < 0.55:
            return judged(scene, _misregistered(rng, scene))
        return judged(scene, scene)

    @cached_property
    def _textures(self) -> Photos:
        return Photos(photograph.path for photograph in self._photographs)

    def _any(self, rng: Generator) -> Photograph:
        return self._photographs[rng.integers(len(self._photographs))]

    def _object(self, rng: Generator) -> tuple[Pixels, Pixels]:
        """A square of a photograph and of its mask, around a point on the mask's edge."""
        side = self._side
        picture, mask = self._any(rng).with_mask(rng, int(side * log_uniform(rng, 1, 3)))
        below, right = (max(side - length, 0) for length in mask.shape)
        picture, mask = (
            cv2.copyMakeBorder(part, 0, below, 0, right, cv2.BORDER_REFLECT)
            for part in (picture, mask)
        )
        edge = np.argwhere(mask[1:, 1:] != mask[:-1, :-1])
        point = edge[rng.integers(len(edge))] if len(edge) else np.zeros(2, int)
        top, left = (point - rng.integers(side, size=2)).clip(0, np.subtract(mask.shape, side))
        square = np.s_[top : top + side, left : left + side]
        return picture[square], mask[square]

    def _misleading(self, rng: Generator, seed: int) -> Pair:
        scene = partial(two_planes, photos=self._textures)
        camera = make_camera({"aperture": str(rng.choice(CENTRED))}, {**_lens(rng), "frames": 2})
        shot = Simulation(scene, camera, size=self._side, seed=seed)
        return Pair(shot.frame(0), shot.frame(1), (shot.depth < 0.5).astype(np.float32), shot.truth)

    def _from_stack(self, rng: Generator, seed: int) -> Pair:
        """Two frames of a deep scene, which is what fusing a stack asks the network to compare."""
        frames = int(rng.integers(2, 7))
        blur = log_uniform(rng, 3, 26) / (frames - 1)
        camera: dict[str, Any] = {**_lens(rng), "blur": blur, "frames": frames, "far_first": False}
        stack = simulate("random", seed=seed, size=self._side, photos=self._textures, **camera)
        near, far = sorted(rng.choice(frames, 2, replace=False))
        mask = (stack.depth < (near + far) / 2).astype(np.float32)
        return Pair(stack.frame(near), stack.frame(far), mask, stack.truth)


def _lens(rng: Generator) -> dict[str, Any]:
    magnification = rng.uniform(1.2, 2.5) if rng.random() < 0.15 else 1.0
    blur = log_uniform(rng, 1.5, 22) * magnification**0.5
    return {**_CLEAN, "magnification": magnification, "blur": blur}


def _in_grey(pair: Pair) -> Scene:
    span = (0, np.iinfo(pair.a.dtype).max)
    a, b, truth = (grey_of(rescale(one, span, np.float32)) for one in (pair.a, pair.b, pair.truth))
    return Scene(a, b, truth, pair.mask)


def _misregistered(rng: Generator, scene: Scene) -> Scene:
    """The scene after a lens has breathed and a hand has moved, by up to a few pixels."""
    size, reach = (len(scene.mask),) * 2, log_uniform(rng, 0.25, 4)
    breathing = rng.normal(0, reach / size[0])
    y, x = (
        place
        + breathing * (place - size[0] / 2)
        + rng.normal(0, reach / 1.5)
        + reach / 3 * smooth_noise(rng, size, 150)
        for place in grid(size)
    )
    moved = (cv2.remap(plane, x, y, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT) for plane in scene)
    return Scene(*(plane.clip(0, 1) for plane in moved))


def judged(first: Scene, second: Scene) -> Scene:
    """`a` of one view of a scene and `b` of another, with the mask that joins them best.

    The truth has each part where the source that is focused on it shows it. But depth alone
    misleads: beside an object, the picture that is focused on the background has the object's blur
    over it. So a source gains by being nearer the truth, and the mask is the cheapest cut for
    those gains. Contrast decides where the errors are small or alike.
    """
    a, b = first.a, second.b
    truth = np.where(first.mask + second.mask >= 1, first.truth, second.truth)
    error_a, error_b = (
        cv2.GaussianBlur(np.square(source - truth), (0, 0), _ERROR_SIGMA) for source in (a, b)
    )
    lead = error_b - error_a
    usual_error = np.minimum(error_a, error_b).mean() + _LEAST_ERROR
    slope_a, slope_b = slope_of(a), slope_of(b)
    usual_slope = (slope_a + slope_b).mean() + _LEAST_SLOPE
    gain = lead / (error_a + error_b + _VISIBLE_ERROR)
    gain += _ERROR_WEIGHT * lead / usual_error  # glare and halos outweigh any contrast
    # The rim of a blurred highlight has contrast too, so only what the truth has can count.
    true_a, true_b = (np.minimum(slope, slope_of(truth)) for slope in (slope_a, slope_b))
    gain += _CONTRAST_WEIGHT * (true_a - true_b) / usual_slope
    mask = cheapest_cut(_WORTH * gain, a - b) > 0
    return Scene(a, b, truth, mask.astype(np.float32))
