"""Simulated stacks, fused by the pyramid, as examples of what it leaves to correct."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from allsharp.base.pixels import Pixels
from allsharp.base.workers import Workers
from allsharp.fusion.aligned import AlignedStack, as_they_are
from allsharp.fusion.methods.blend import Blend
from allsharp.fusion.methods.evidence import gather
from allsharp.networks.restorer_inputs import (
    PLAIN_STRENGTH,
    STRENGTH,
    Evidence,
)
from allsharp.simulate import Camera, Photos
from allsharp.simulate.fields import log_uniform
from allsharp.simulate.kinds import random_finish
from allsharp.simulate.shoot import Shoot, Troubles
from allsharp.tiles import Region
from allsharp.training.restorer.clear import clear_frames
from allsharp.training.subjects import any_subject

SIDE = 256
"""Of an example, in pixels of the finest level that is restored."""


class Level(NamedTuple):
    """At half size and in half precision, since thousands are held."""

    evidence: Evidence
    """Against the plain pyramid's picture. Its strengths are held as their roots."""
    error: Pixels
    """(3, 4, H, W): the truth less that picture, as the phases of each channel."""


class Example(NamedTuple):
    levels: list[Level]
    """The finest first."""
    noise: float


def example(rng: Generator, photos: Photos, *, backdrop: bool = False) -> Example:
    """A `backdrop` is a part of a large picture that is far out of focus, or soft at best."""
    if backdrop:
        return _fused(rng, _backdrop(rng, photos), reduction=1)
    camera = _with_flaws(rng, _camera(rng))
    if rng.random() < 0.22:
        camera = _with_wide_blur(rng, camera)
    reduction = 2 if camera.magnification > rng.uniform(1.6, 2.6) else 1
    shot = Shoot(
        partial(any_subject, photos=photos),
        camera,
        _troubles(rng, camera),
        size=SIDE * reduction,
        seed=int(rng.integers(2**62)),
    )
    return _fused(rng, shot, reduction)


def clear_example(rng: Generator) -> Example:
    """Its truth is the pyramid's picture."""
    with Workers(1) as workers:
        stack = as_they_are(clear_frames(rng, SIDE), workers)
        signal = replace(stack.signal, detail=1)
        stack = replace(stack, survey=replace(stack.survey, signal=signal))
        levels, noise = from_stack(stack, np.zeros((SIDE, SIDE, 1)), 1)
    return Example([Level(evidence, np.zeros_like(error)) for evidence, error in levels], noise)


def _backdrop(rng: Generator, photos: Photos) -> Shoot:
    frames, magnification = int(log_uniform(rng, 3, 15)), log_uniform(rng, 1.5, 6)
    finish: dict[str, Any] = random_finish(rng) | {"jpeg": int(rng.integers(80, 98))}
    reach = rng.uniform(0.25, 0.8)
    blur = reach * log_uniform(rng, 12, 40) * magnification / (frames - 1)
    camera = Camera(frames=frames, blur=blur, magnification=magnification, **finish)
    troubles = Troubles(sweep=(0, reach), soft_truth=True, sway=2 * (rng.random() < 0.2))
    seed = int(rng.integers(2**62))
    scene = partial(any_subject, photos=photos)
    return Shoot(scene, camera, troubles, size=SIDE, seed=seed)


def _fused(rng: Generator, shot: Shoot, reduction: int) -> Example:
    frames = shot.frames[rng.permutation(len(shot))] if rng.random() < 0.02 else shot.frames
    with Workers(1) as workers:
        stack = as_they_are(frames, workers)
        # The survey sees all of a picture, of which this may be any part.
        span = stack.signal.span
        wider = span + (255 - min(span, 255)) * rng.random() * (rng.random() < 0.5)
        signal = replace(
            stack.signal,
            detail=reduction,
            noise=stack.noise * log_uniform(rng, 0.75, 1.3),
            low=stack.signal.low - min(rng.random() * (wider - span), stack.signal.low),
            span=wider,
        )
        stack = replace(stack, survey=replace(stack.survey, signal=signal))
        return from_stack(stack, shot.truth, reduction)


def from_stack(stack: AlignedStack, truth: Pixels, reduction: int) -> Example:
    """Its frames are square, and `reduction` times as large as the finest restored level."""
    blend = Blend(stack, peak_level=reduction, kept_from=reduction - 1)
    blend.add_frames()
    blend.collapse()
    truth, levels = truth.astype(np.float32), []
    for depth in range(len(blend.levels)):
        if depth >= reduction - 1:
            levels.append(_level(blend, depth, truth))
        truth = np.atleast_3d(cv2.pyrDown(truth, borderType=cv2.BORDER_REPLICATE))
    return Example(levels, stack.noise / stack.signal.span)


def _level(blend: Blend, depth: int, truth: Pixels) -> Level:
    side = len(truth) // 2
    picture, (fine, half, context) = gather(blend, depth, Region(0, 0, side, side))
    phases = truth.reshape(side, 2, side, 2, -1).transpose(4, 1, 3, 0, 2).reshape(-1, 4, side, side)
    error = (phases - picture[..., :side]) / blend.stack.signal.span
    context[STRENGTH : PLAIN_STRENGTH + 1] **= 0.5
    copies = 3 // len(error)  # grey
    parts = fine.repeat(copies, 1), half.repeat(copies, 1), context, error.repeat(copies, 0)
    *evidence, error = (part[..., :side].astype(np.float16) for part in parts)
    return Level(Evidence(*evidence), error)


def _camera(rng: Generator) -> Camera:
    """Mostly the careful sweeps that people aim for, and then everything else."""
    careful = rng.random() < 0.6
    frames = int(log_uniform(rng, 9, 31) if careful else log_uniform(rng, 2, 20))
    sweep = log_uniform(rng, 7, 24) if careful else log_uniform(rng, 4, 36)
    magnification = 1.0
    if rng.random() < 0.17:
        magnification = rng.uniform(1.2, 4.2)
    options: dict[str, Any] = random_finish(rng)
    if rng.random() < 0.4:  # a clean raw file from a good lens
        options |= {"aperture": "disc", "sharpening": 0.0, "jpeg": 0, "grey": False}
        options["softness"] *= 0.6
    if magnification > 1.6 and rng.random() < 0.6:
        options["jpeg"] = int(rng.integers(75, 97))
    if rng.random() < 0.25:  # what alignment and exposure matching leave
        options |= {
            "shake": log_uniform(rng, 0.02, 0.2) * magnification,
            "flicker": rng.uniform(0, 0.015),
        }
    elif rng.random() < 0.05:  # exposure matching was turned off
        options["flicker"] = rng.uniform(0.01, 0.06)
    blur = min(sweep / (frames - 1), log_uniform(rng, 2, 8)) * magnification
    # Some frame is always sharp, or the network would learn to sharpen what no frame shows.
    options["tolerance"] = max(
        blur * rng.uniform(0.42, 0.65), rng.uniform(0.3, 0.9) * magnification
    )
    far_first = rng.random() < 0.5
    return Camera(
        frames=frames, blur=blur, magnification=magnification, far_first=far_first, **options
    )


def _with_flaws(rng: Generator, camera: Camera) -> Camera:
    """Flaws of real optics that put values into the frames' envelope which are not the scene's."""
    if rng.random() < 0.45:
        camera = replace(camera, ringing=log_uniform(rng, 0.008, 0.06))
    if rng.random() < 0.2:
        camera = replace(camera, aperture="decentred")
    return camera


def _with_wide_blur(rng: Generator, camera: Camera) -> Camera:
    """Part of a large picture, whose blur is wide and whose steps may leave gaps."""
    frames = int(rng.integers(3, 15))
    blur = log_uniform(rng, 20, 100) / (frames - 1) * camera.magnification
    tolerance = blur * rng.uniform(0.45, 0.65) if rng.random() < 0.4 else camera.tolerance
    return replace(camera, frames=frames, blur=blur, tolerance=tolerance)


def _troubles(rng: Generator, camera: Camera) -> Troubles:
    """What lies between or beyond the planes of focus stays soft, so nothing is deconvolved."""
    troubles = Troubles(soft_truth=camera.tolerance < 0.4 * camera.blur)
    if rng.random() < 0.3 and camera.sweep < 60:
        troubles = replace(troubles, sweep=(rng.choice((0, 0, 0.15)), rng.uniform(0.45, 0.85)))
    elif rng.random() < 0.15 and camera.frames > 7:  # frames to spare at the ends
        troubles = replace(troubles, sweep=(-rng.uniform(0, 0.5), 1 + rng.uniform(0, 0.5)))
    if rng.random() < 0.08:  # motion too small to be followed or kept out
        troubles = replace(troubles, sway=log_uniform(rng, 0.5, 3))
    if rng.random() < 0.06:
        troubles = replace(troubles, uneven_light=log_uniform(rng, 0.01, 0.06))
    return troubles
