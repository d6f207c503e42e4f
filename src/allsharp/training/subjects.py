"""Scenes that are hard to fuse, beyond those that `allsharp simulate` offers."""

import cv2
import numpy as np
from numpy.random import Generator

from allsharp.base.pixels import Floats
from allsharp.simulate import Layer, Photos, scenes
from allsharp.simulate.fields import Size, draw_hairs, grid, log_uniform, outline, smooth_noise
from allsharp.simulate.textures import backdrop, texture


def any_subject(rng: Generator, size: Size, photos: Photos) -> list[Layer]:
    builders = scenes.anything, _body, _bristly, cutouts, _printed
    layers = builders[rng.choice(5, p=(0.38, 0.14, 0.14, 0.28, 0.06))](rng, size, photos)
    if rng.random() < 0.35:  # a small part of a large picture has gentle slopes
        flatten(layers, rng.uniform(0.5, 0.95))
    return layers


def flatten(layers: list[Layer], share: float) -> None:
    for layer in layers:
        layer.depth[...] += share * (layer.depth.mean() - layer.depth)


def cutouts(rng: Generator, size: Size, photos: Photos | None) -> list[Layer]:
    """Flat shapes with little or no texture, on a lightbox, a dark cloth or a speckled ground."""
    layers = scenes.occluders(rng, size, photos, count=int(rng.integers(2, 6)), plain=True)
    flatten(layers, rng.uniform(0.7, 1))
    ground, choice = layers[-1].light[..., :3], rng.random()
    if choice < 0.35:
        ground[...] = log_uniform(rng, 0.8, 2.5)
    elif choice < 0.75:
        ground *= log_uniform(rng, 0.02, 0.4)
    elif choice < 0.9:
        ground[...] = texture(rng, size, photos)
    if choice >= 0.35 and rng.random() < 0.6:
        speckle(rng, ground)
    grain, hairy = rng.choice((0, log_uniform(rng, 0.03, 0.4), 1)), rng.random() < 0.5
    for layer in layers[:-1]:
        cover = outline(rng, size, rng.uniform(0.08, 0.35))[..., None]
        tint = backdrop(rng, size) if rng.random() < 0.5 else rng.uniform(0, 1, 3) ** 2
        if choice < 0.35:
            tint = tint * log_uniform(rng, 0.1, 1)
        colour = tint + grain * (texture(rng, size, photos) - tint)
        layer.light[...] = np.dstack((colour * cover, cover))
        if hairy:
            _fringe(rng, layer.light)
    return layers


def two_planes(rng: Generator, size: Size, photos: Photos | None) -> list[Layer]:
    """Objects at one end of the sweep and a ground at the other, which mislead a focus measure."""
    if rng.random() < 0.5:
        layers = cutouts(rng, size, photos)
    else:
        layers = scenes.occluders(rng, size, photos, count=int(rng.integers(2, 4)))
        for layer in layers:
            _smooth_parts(rng, layer.light)
    for layer in layers:
        layer.depth[...] = layer is layers[-1]
        if rng.random() < 0.3:
            scenes.add_glints(rng, layer, spacing=log_uniform(rng, 25, 80))
    return layers


def _smooth_parts(rng: Generator, light: Floats) -> None:
    """Takes the texture from parts of a surface, as on skin or paint."""
    colour, cover = light[..., :3], light[..., 3:]
    blurred = cv2.GaussianBlur(light, (0, 0), 12)
    plain = blurred[..., :3] / np.maximum(blurred[..., 3:], 1e-3) * cover
    parts = outline(rng, (len(light), light.shape[1]), rng.uniform(0.2, 0.8))
    colour += cv2.GaussianBlur(parts, (0, 0), 3)[..., None] * (plain - colour)


def speckle(rng: Generator, ground: Floats) -> None:
    height, width = ground.shape[:2]
    marks = np.zeros((height, width), np.uint8)
    largest = log_uniform(rng, 1.5, 7)
    for _ in range(int(height * width / log_uniform(rng, 25, 80) ** 2) + 1):
        centre = int(rng.integers(16 * width)), int(rng.integers(16 * height))
        cv2.circle(marks, centre, int(16 * rng.uniform(0.7, largest)), 255, -1, cv2.LINE_AA, 4)
    ground += marks[..., None] / 255 * (log_uniform(rng, 0.02, 1) * rng.uniform(0.6, 1, 3) - ground)


def _fringe(rng: Generator, light: Floats) -> None:
    """Hairs that grow from the outline."""
    rim = np.argwhere(np.abs(light[..., 3] - 0.5) < 0.4)[:, ::-1]
    if not len(rim):
        return
    count = int(len(rim) * log_uniform(rng, 0.01, 0.06)) + 1
    roots, angles = rim[rng.integers(len(rim), size=count)], rng.uniform(0, 2 * np.pi, count)
    spans = np.column_stack((np.cos(angles), np.sin(angles))) * rng.uniform(10, 60, (count, 1))
    colours = np.tile(log_uniform(rng, 0.01, 0.8) * rng.uniform(0.6, 1, 3), (count, 1))
    widths = log_uniform(rng, 0.6, 2) * rng.uniform(0.6, 1.4, count)
    draw_hairs(light, roots.astype(float), spans, rng.normal(0, 0.15, count), widths, colours)


def _bristly(rng: Generator, size: Size, photos: Photos) -> list[Layer]:
    """All the hairs of a layer have one colour."""
    layers = scenes.hairs(rng, size, photos, plain=rng.random() < 0.2)
    for light, _ in layers[:2]:
        light[..., :3] = light[..., 3:] * (log_uniform(rng, 0.15, 1) * rng.uniform(0.3, 1, 3))
    return layers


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


def _body(rng: Generator, size: Size, photos: Photos) -> list[Layer]:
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
