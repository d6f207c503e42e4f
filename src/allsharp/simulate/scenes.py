"""Scenes: layers from front to back, with depths from 0 (near) to 1 (far)."""

from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from allsharp.base.pixels import Floats
from allsharp.simulate.fields import (
    Size,
    draw_hairs,
    grid,
    inside,
    log_uniform,
    outline,
    smooth_noise,
    terrain,
)
from allsharp.simulate.lens import Layer
from allsharp.simulate.textures import Photos, backdrop, texture

Builder = Callable[[Generator, Size, Photos | None], list[Layer]]


def surface(colour: Floats, depth: Floats, cover: Floats | None = None) -> Layer:
    """A layer from (H, W, 3) linear light and its coverage; opaque without one."""
    light = np.asarray(cv2.cvtColor(colour, cv2.COLOR_RGB2RGBA), np.float32)
    if cover is not None:
        light *= cover[..., None]
    return Layer(light, depth)


def add_glints(rng: Generator, layer: Layer, *, spacing: float) -> None:
    """Scatter small highlights, up to 60 times white, about `spacing` pixels apart."""
    height, width = layer.depth.shape
    for _ in range(rng.poisson(height * width / spacing**2) + 1):
        y, x, radius = rng.uniform(0, height), rng.uniform(0, width), log_uniform(rng, 0.7, 2.5)
        top, left = max(int(y) - 3, 0), max(int(x) - 3, 0)
        patch = layer.light[top : top + 8, left : left + 8]
        down, across = grid((patch.shape[0], patch.shape[1]))
        spot = (radius + 0.5 - np.hypot(down + top - y, across + left - x)).clip(0, 1)
        colour = log_uniform(rng, 3, 60) * rng.uniform(0.75, 1, 3)
        patch[..., :3] += (spot * patch[..., 3])[..., None] * colour


def relief(rng: Generator, size: Size, photos: Photos | None) -> list[Layer]:
    """One smooth surface."""
    return [surface(texture(rng, size, photos), terrain(rng, size, 0.05, 0.95))]


def occluders(
    rng: Generator, size: Size, photos: Photos | None, *, count: int = 3, plain: bool = False
) -> list[Layer]:
    """Sloping cut-outs before a background, which has no detail if `plain`."""
    bounds = (np.arange(count + 1) + rng.uniform(-0.3, 0.3, count + 1)).clip(0, count) / count
    layers = []
    for index, (near, far) in enumerate(pairwise(bounds)):
        last = index == count - 1
        gaps = (far - near) * rng.uniform(0.03, 0.45, 2)
        depth = terrain(rng, size, near + gaps[0], far - gaps[1])
        colour = backdrop(rng, size) if last and plain else texture(rng, size, photos)
        cover = None if last else outline(rng, size, rng.uniform(0.2, 0.45))
        layers.append(surface(colour, depth, cover))
    return layers


def hairs(rng: Generator, size: Size, photos: Photos | None, *, plain: bool = False) -> list[Layer]:
    """A domed body, with bristles that cross before and behind it."""
    y, x = grid(size)
    centre = rng.uniform(0.35, 0.65, 2) * size[::-1]
    axes = rng.uniform(0.22, 0.38, 2) * size[::-1]
    spread = ((x - float(centre[0])) / float(axes[0])) ** 2
    spread = spread + ((y - float(centre[1])) / float(axes[1])) ** 2
    rim = rng.uniform(0.5, 0.65)
    dome = rim + rng.uniform(0.2, 0.4) * (np.tanh(spread / 1.5) - 0.58)
    cover = inside(1 - spread + 0.12 * smooth_noise(rng, size, max(size) / 6))
    body = surface(texture(rng, size, photos), dome, cover)
    tint = rng.uniform(0.5, 1, 3)
    count = int(np.sqrt(size[0] * size[1]) * log_uniform(rng, 0.04, 0.14)) + 1
    thickness = log_uniform(rng, 0.9, 2.6)

    def bristles(depth: Floats, innermost: float) -> Layer:
        angles = rng.uniform(0, 2 * np.pi, count)
        roots = centre + axes * _directions(angles) * rng.uniform(innermost, 0.95, (count, 1))
        lengths = min(min(size), 700) * rng.uniform(0.15, 0.5, (count, 1))
        spans = lengths * _directions(angles + rng.normal(0, 0.5, count))
        shades = np.where(rng.random(count) < 0.5, 0.05, 0.9) * rng.uniform(0.3, 1, count)
        widths = thickness * rng.uniform(0.6, 1.4, count)
        light = np.zeros((*size, 4), np.float32)
        draw_hairs(light, roots, spans, rng.normal(0, 0.15, count), widths, shades[:, None] * tint)
        return Layer(light, depth)

    close = dome * (1 - terrain(rng, size, 0.05, 0.45))
    nearest = close * terrain(rng, size, 0.05, 0.7)
    behind = dome + (0.85 - dome) * terrain(rng, size, 0.1, 0.9)
    colour = backdrop(rng, size) if plain else texture(rng, size, photos)
    ground = surface(colour, terrain(rng, size, 0.86, 0.98))
    return [bristles(nearest, 0.1), bristles(close, 0.3), body, bristles(behind, 0.7), ground]


def _directions(angles: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def dim(rng: Generator, size: Size, photos: Photos | None) -> list[Layer]:
    """Underexposed cut-outs before a backdrop without detail."""
    layers = occluders(rng, size, photos, plain=True)
    for layer in layers:
        layer.light[..., :3] *= 0.5
    return layers


def glints(rng: Generator, size: Size, photos: Photos | None) -> list[Layer]:
    """Cut-outs with blown highlights, before a dark backdrop."""
    layers = occluders(rng, size, photos, plain=True)
    layers[-1].light[..., :3] *= 0.04
    for layer in layers[:-1]:
        add_glints(rng, layer, spacing=40)
    return layers


def anything(rng: Generator, size: Size, photos: Photos | None) -> list[Layer]:
    """Any of the other scenes, in any light, with or without highlights."""
    photos = photos if rng.random() < 0.85 else None
    choice, plain = rng.random(), rng.random() < 0.35
    if choice < 0.15:
        layers = relief(rng, size, photos)
    elif choice < 0.65:
        layers = occluders(rng, size, photos, count=int(rng.integers(2, 5)), plain=plain)
    else:
        layers = hairs(rng, size, photos, plain=plain)
    exposure = log_uniform(rng, 0.2, 1.6) if rng.random() < 0.4 else 1.0
    shiny = rng.random() < 0.25
    # The sweep may be wider than the scene, so that the frames at its ends are wholly blurred.
    near, far = rng.uniform((0, 0.7), (0.3, 1)) if rng.random() < 0.3 else (0, 1)
    for layer in layers:
        gain = exposure * (0.06 if layer is layers[-1] and plain and rng.random() < 0.35 else 1)
        layer.light[...] *= np.array([gain, gain, gain, 1], np.float32)
        layer.depth[...] = float(near) + float(far - near) * layer.depth
        if shiny and rng.random() < 0.7:
            add_glints(rng, layer, spacing=log_uniform(rng, 20, 80))
    return layers
