"""Simulated stacks, fused by the pyramid, as examples of what it leaves to correct."""

from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from allsharp.base.pixels import Floats, Pixels
from allsharp.base.workers import Workers
from allsharp.fusion.aligned import as_they_are
from allsharp.fusion.methods.summaries import Summaries, restored_level
from allsharp.networks.restorer_inputs import (
    CHANNELS,
    CONTEXT,
    FINE,
    HALF,
)
from allsharp.simulate import Camera, Layer, Photos, Simulation, scenes
from allsharp.simulate.fields import Size, grid, log_uniform, outline, smooth_noise
from allsharp.simulate.kinds import random_finish
from allsharp.tiles import Region

SIDE = 160
"""Of an example, in pixels of the level that is restored."""


class Example(NamedTuple):
    """At half size and in half precision, since thousands are held."""

    planes: Pixels
    """The evidence."""
    error: Pixels
    """(12, H, W): the truth less the pyramid's picture, as the phases of each channel."""

    def view(self, rng: Generator, side: int) -> "Example":
        """A random crop, with its colours shuffled, and transposed half of the time."""
        y, x = rng.integers(SIDE // 2 - side + 1, size=2)
        transposed, colours = rng.random() < 0.5, rng.permutation(3)
        phases = (4 * colours[:, None] + ((0, 2, 1, 3) if transposed else (0, 1, 2, 3))).ravel()
        order = np.arange(CHANNELS)
        order[: 12 * FINE] = (12 * np.arange(FINE)[:, None] + phases).ravel()
        order[12 * FINE : -CONTEXT] = (12 * FINE + 3 * np.arange(HALF)[:, None] + colours).ravel()
        window = np.s_[y : y + side, x : x + side]
        parts = self.planes[order, *window], self.error[phases, *window]
        return Example(*(part.swapaxes(1, 2) if transposed else part for part in parts))


def example(rng: Generator, photos: Photos) -> Example:
    camera, printed = _with_flaws(rng, _camera(rng)), rng.random() < 0.15
    if rng.random() < (0.7 if printed else 0.04):
        camera = _with_long_steps(rng, camera)
    reduction = 2 if camera.magnification > 1.6 else 1
    seed = int(rng.integers(2**62))
    scene = _printed if printed else _scene
    shot = Simulation(lambda r, s: scene(r, s, photos), camera, size=SIDE * reduction, seed=seed)
    frames = shot.frames[rng.permutation(len(shot))] if rng.random() < 0.03 else shot.frames
    with Workers(1) as workers:
        stack = as_they_are(frames, workers)
        # The level follows the simulation; the survey's opinion of so small a picture varies.
        if 2 ** restored_level(stack.detail) != reduction:
            signal = replace(stack.survey.signal, detail=reduction)
            stack = replace(stack, survey=replace(stack.survey, signal=signal))
        summaries = Summaries(stack, reduction - 1)
        summaries.blend.add_frames()
        summaries.blend.collapse()
    picture, evidence = summaries.evidence(
        summaries.blend.picture(reduction), Region(0, 0, SIDE, SIDE)
    )
    truth: Pixels = shot.truth.astype(np.float32)
    if reduction > 1:
        truth = np.atleast_3d(cv2.pyrDown(truth))
    error = (truth.transpose(2, 0, 1) - picture) / summaries.span
    error = np.broadcast_to(error, (3, SIDE, SIDE)).reshape(3, SIDE // 2, 2, SIDE // 2, 2)
    error, planes = error.transpose(0, 2, 4, 1, 3), evidence.in_three_colours()
    return Example(
        planes.astype(np.float16), error.reshape(-1, *planes.shape[1:]).astype(np.float16)
    )


def _camera(rng: Generator) -> Camera:
    """Mostly the careful sweeps that people aim for, and then everything else."""
    careful = rng.random() < 0.6
    frames = int(log_uniform(rng, 10, 33) if careful else log_uniform(rng, 2, 25))
    sweep = log_uniform(rng, 7, 24) if careful else log_uniform(rng, 4, 36)
    magnification = 1.0
    if rng.random() < 0.22:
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
    if rng.random() < 0.1:
        camera = replace(camera, blur=2 * camera.blur, tolerance=2 * camera.tolerance)
    return camera


def _with_long_steps(rng: Generator, camera: Camera) -> Camera:
    """A few frames of a large picture, whose blur is far wider than the network sees."""
    frames = int(rng.integers(4, 13))
    blur = log_uniform(rng, 20, 90) / (frames - 1) * camera.magnification
    return replace(camera, frames=frames, blur=blur, tolerance=blur * rng.uniform(0.45, 0.65))


def _printed(rng: Generator, size: Size, photos: Photos) -> list[Layer]:
    """Bold marks of one colour on a ground of another, where any mottle would show."""
    layers = scenes.occluders(rng, size, photos, count=int(rng.integers(1, 3)))
    if rng.random() < 0.5:
        marks = smooth_noise(rng, size, log_uniform(rng, 25, 120)) > rng.uniform(-0.5, 0.8)
    else:
        (y, x), angle = grid(size), rng.uniform(0, np.pi)
        bars = np.repeat(np.arange(200) % 2, rng.integers(6, 60, 200))
        marks = bars[(x * np.cos(angle) + y * np.sin(angle)).astype(int) + size[1]]
    cover = cv2.GaussianBlur(marks.astype(np.float32), (0, 0), log_uniform(rng, 0.6, 4))[..., None]
    dark, bright = rng.uniform(0.3, 1, (2, 3)) * [[log_uniform(rng, 0.01, 0.3)], [0.9]]
    ink, paper = (dark, bright) if rng.random() < 0.5 else (bright, dark)
    ground, grain = layers[-1], log_uniform(rng, 0.02, 0.6)
    shading = 1 + grain * (ground.light[..., :3] - 0.3)
    ground.light[..., :3] = (paper + (ink - paper) * cover) * shading
    ground.depth[...] += 0.9 * (ground.depth.mean() - ground.depth)
    return layers


def _scene(rng: Generator, size: Size, photos: Photos) -> list[Layer]:
    choice = rng.random()
    if choice < 0.55:
        layers = scenes.anything(rng, size, photos)
    elif choice < 0.8:
        layers = _subject(rng, size, photos)
    else:
        layers = scenes.hairs(rng, size, photos, plain=rng.random() < 0.2)
        for layer in layers[:2]:
            _dye(rng, layer.light)
    if rng.random() < 0.4:  # a small part of a large picture has gentle slopes
        for layer in layers:
            layer.depth[...] += rng.uniform(0.5, 0.9) * (layer.depth.mean() - layer.depth)
    if len(layers) > 1 and rng.random() < 0.15:  # a background that the sweep never reaches
        light = layers[-1].light
        light[...] = cv2.GaussianBlur(light.clip(0, 4), (0, 0), log_uniform(rng, 1.5, 10))
        layers[-1].depth[...] = 1
    return layers


def _subject(rng: Generator, size: Size, photos: Photos) -> list[Layer]:
    """One rounded body that takes up much of the sweep, before a ground."""
    body, ground = scenes.occluders(rng, size, photos, count=2, plain=rng.random() < 0.7)
    cover = outline(rng, size, rng.uniform(0.4, 0.7))
    height = cv2.GaussianBlur(cover, (0, 0), min(size) * rng.uniform(0.08, 0.25))
    near = rng.uniform(0, 0.4)
    depth = near + rng.uniform(0.1, 0.8 - near) * (1 - height / max(float(height.max()), 1e-3))
    body = scenes.surface(
        scenes.relief(rng, size, photos)[0].light[..., :3].copy(), depth.astype(np.float32), cover
    )
    ground.depth[...] = 0.85 + 0.15 * ground.depth
    if rng.random() < 0.5:
        ground.light[..., :3] *= log_uniform(rng, 0.03, 0.6)
    if rng.random() < 0.4:
        scenes.add_glints(rng, body, spacing=log_uniform(rng, 15, 60))
    return [body, ground]


def _dye(rng: Generator, light: Floats) -> None:
    """Give all the hairs of a layer one colour."""
    light[..., :3] = light[..., 3:] * (log_uniform(rng, 0.15, 1) * rng.uniform(0.3, 1, 3))
