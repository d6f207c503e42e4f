"""Two pictures, one focused on an object and one on what lies behind it."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from allsharp.base.pixels import Floats, Pixels, quantise
from allsharp.errors import InputError, OptionError
from allsharp.simulate.fields import Size, log_uniform, outline, terrain
from allsharp.simulate.kinds import random_finish
from allsharp.simulate.lens import Layer
from allsharp.simulate.scenes import add_glints, surface
from allsharp.simulate.simulation import Simulation, checked_size, make_camera, stream
from allsharp.simulate.textures import Photos, as_rgb8, linear_light, texture

_CHOICES = 100  # a stream of chance that a Simulation does not use


class Pair(NamedTuple):
    """Pictures are (H, W, C). `mask` is (H, W) float32: 1 where `a` is the sharp one, else 0."""

    a: Pixels
    b: Pixels
    mask: Floats
    truth: Pixels


def random_mask(size: int | Size, *, seed: int = 0) -> Floats:
    """An (H, W) mask of 0 and 1 with random shapes, for pictures that come without one."""
    rng = stream(seed, _CHOICES)
    return (outline(rng, checked_size(size), rng.uniform(0.2, 0.7)) > 0.5).astype(np.float32)


def patn_pair(picture: Pixels, mask: Pixels, *, sigma: float = 2.0) -> Pair:
    """PATN's training pair (its equations 20 and 21), in the picture's dtype.

    `a` is the picture where `mask` is not zero and its Gaussian blur of `sigma` pixels elsewhere;
    `b` is the opposite. Unlike a lens's blur, this stops dead at the mask's edge.
    """
    if not 0 < sigma <= 256:
        raise OptionError(f"sigma must be above 0 and at most 256, not {sigma}")
    chosen = _object_of(picture, mask)
    clear = np.atleast_3d(picture)
    smooth = cv2.GaussianBlur(clear.astype(np.float32), (0, 0), sigma)
    blurred = np.atleast_3d(quantise(smooth, clear.dtype))
    a, b = np.where(chosen[..., None], clear, blurred), np.where(chosen[..., None], blurred, clear)
    return Pair(a, b, chosen.astype(np.float32), clear)


def lens_pair(
    picture: Pixels | None = None,
    mask: Pixels | None = None,
    *,
    seed: int = 0,
    size: int | Size = 128,
    photos: Photos | None = None,
    **camera: Any,
) -> Pair:
    """A pair as a lens would take it: the blur of the object spreads over its edge.

    `a` is focused on the object, unless `far_first=True`. The object is the part of `picture`
    where `mask` is not zero; without a mask it has a random outline, and without a picture the
    object and its background get textures of `size`. The camera is random, but for the fields of
    `Camera` that are given; `blur` is the radius, in pixels, of whichever part is out of focus.
    """
    if picture is not None:
        size = picture.shape[0], picture.shape[1]
    elif mask is not None:
        size = mask.shape[0], mask.shape[1]
    chosen = None if mask is None else _object_of(mask if picture is None else picture, mask)
    rng = stream(seed, _CHOICES)
    usual = {**random_finish(rng), "grey": False, "blur": log_uniform(rng, 1.5, 12)}
    options = make_camera(usual, {"frames": 2, **camera})
    if options.frames != 2:
        raise OptionError("a pair has two frames; call simulate() for more")

    def scene(rng: Generator, canvas: Size) -> list[Layer]:
        if chosen is None:
            cover = outline(rng, canvas, rng.uniform(0.2, 0.7))
        else:
            cover = _on_canvas(chosen.astype(np.float32), canvas, options.magnification)
        if picture is None:
            return _textured(rng, cover, photos)
        colour = _on_canvas(linear_light(as_rgb8(picture)), canvas, options.magnification)
        near, far = np.zeros(canvas, np.float32), np.ones(canvas, np.float32)
        return [surface(colour, near, cover), surface(_fill_behind(colour, cover), far)]

    shot = Simulation(scene, options, size=size, seed=seed)
    return Pair(shot.frame(0), shot.frame(1), (shot.depth < 0.5).astype(np.float32), shot.truth)


def _object_of(picture: Pixels, mask: Pixels) -> Pixels:
    if picture.ndim not in (2, 3) or mask.shape != picture.shape[:2]:
        raise InputError(
            f"a mask of shape {mask.shape} does not fit a picture of shape {picture.shape}; "
            "give an (H, W) mask and an (H, W) or (H, W, C) picture"
        )
    return np.asarray(mask != 0)


def _on_canvas(picture: Floats, canvas: Size, magnification: float) -> Floats:
    """`picture` at the scale of the scene, with the border that a moving camera sees."""
    height, width = (int(np.ceil(side / magnification)) for side in picture.shape[:2])
    reduced = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    border = (canvas[0] - height) // 2
    return np.asarray(
        cv2.copyMakeBorder(reduced, border, border, border, border, cv2.BORDER_REFLECT)
    )


def _textured(rng: Generator, cover: Floats, photos: Photos | None) -> list[Layer]:
    size = cover.shape[0], cover.shape[1]
    # Real subjects are not flat: parts of each are a little out of focus in both pictures.
    near, far = rng.uniform(0, 0.2, 2) * (rng.random(2) < 0.5)
    layers = [
        surface(texture(rng, size, photos), terrain(rng, size, -near, near), cover),
        surface(texture(rng, size, photos), terrain(rng, size, 1 - far, 1 + far)),
    ]
    for layer in layers:
        if rng.random() < 0.12:
            add_glints(rng, layer, spacing=log_uniform(rng, 25, 80))
    return layers


def _fill_behind(colour: Floats, cover: Floats) -> Floats:
    """A guess at the background that the object hides: the nearest colours around it."""
    visible = cover < 1
    if visible.all() or not visible.any():
        return colour
    _, nearest = cv2.distanceTransformWithLabels(
        (~visible).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    spread = cv2.GaussianBlur(colour[visible][nearest.astype(np.intp) - 1], (0, 0), 1.5)
    return np.where(visible[..., None], colour, spread).astype(np.float32)
