"""A scene to look at: an iridescent beetle on a dewy autumn leaf, modelled and lit from nothing.

Shapes are heights in pixels. The beetle's own axes run `along` from tail to head and `across`
its back, in units of its wing cases' half length.
"""

from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from allsharp.base.pixels import Floats, rescale, to_linear
from allsharp.simulate.fields import (
    Size,
    cells,
    draw_hairs,
    fractal_noise,
    grid,
    inside,
    smooth_noise,
    stretch,
)
from allsharp.simulate.lens import Layer
from allsharp.simulate.scenes import surface
from allsharp.simulate.textures import Photos

_HEADING = complex(-0.9, 0.436)  # towards the lower left, which is near
_LAMP = (-0.3, -0.55, 0.78)
_SHELL = ((50, 10, 110), (20, 60, 190), (0, 150, 170), (20, 190, 70), (215, 205, 30), (235, 90, 30))
_LEAF = ((70, 8, 14), (150, 24, 18), (205, 72, 16), (232, 140, 30), (245, 205, 100))

# The joints of the limbs on one side: along, across, and the limb's half thickness there.
_LIMBS = (
    (
        (0.95, 0.3, 0.07),
        (1.13, 0.72, 0.05),
        (1.46, 0.8, 0.032),
        (1.56, 0.88, 0.036),
        (1.65, 0.94, 0.032),
        (1.73, 0.99, 0.028),
        (1.83, 1.03, 0.01),
    ),
    (
        (0.45, 0.45, 0.08),
        (0.43, 0.95, 0.05),
        (0.12, 1.17, 0.032),
        (0.04, 1.27, 0.036),
        (-0.03, 1.35, 0.032),
        (-0.09, 1.42, 0.028),
        (-0.15, 1.5, 0.01),
    ),
    (
        (0.0, 0.45, 0.09),
        (-0.35, 0.9, 0.055),
        (-0.85, 0.95, 0.032),
        (-0.96, 1.02, 0.036),
        (-1.06, 1.08, 0.032),
        (-1.15, 1.13, 0.028),
        (-1.25, 1.16, 0.01),
    ),
)
_FEELER = tuple(
    (1.48 + 0.78 * np.sin(1.5 * t), 0.1 + 0.2 * t + 0.42 * t**2.4, 0.017 + 0.012 * t)
    for t in np.linspace(0, 1, 11).tolist()
)


def beetle(rng: Generator, size: Size, photos: Photos | None = None) -> list[Layer]:
    """The scene's layers. It has no use for photographs."""
    y, x = grid(size)
    unit = min(size[0] / 3.4, size[1] / 4.7)
    centre = complex(0.58 * size[1], 0.47 * size[0])
    local = (x + 1j * y - centre) / (_HEADING * unit)
    along, across = local.real.astype(np.float32), local.imag.astype(np.float32)
    ground = stretch(np.tanh(0.3 - 0.45 * along + 0.12 * across), 0.08, 1.0)

    colour, height, cover = _body(rng, along, across, unit)
    swell = np.asarray(cv2.GaussianBlur(height / unit, (0, 0), unit / 12))
    body = surface(colour, ground - 0.08 - 0.2 * swell, cover)
    limbs = _limbs(rng, along, across, unit, ground - 0.07)
    leaf = _leaf(rng, along, across, unit)
    for caster, drop, spread in ((cover, 0.13, 0.1), (limbs.light[..., 3], 0.05, 0.025)):
        shift = np.array([[1, 0, 0.5 * drop * unit], [0, 1, drop * unit]])
        shadow = cv2.GaussianBlur(cv2.warpAffine(caster, shift, size[::-1]), (0, 0), spread * unit)
        leaf *= 1 - 0.9 * shadow[..., None]
    fringe = Layer(_bristles(rng, cover + limbs.light[..., 3], cover, unit), body.depth - 0.04)
    return [fringe, body, limbs, surface(leaf, ground)]


def _ramp(stops: tuple[tuple[int, int, int], ...], position: Floats) -> Floats:
    """Linear light from sRGB `stops` spread over positions 0 to 1."""
    light = to_linear(rescale(np.array(stops), (0, 255), np.float32))
    places = np.linspace(0, 1, len(stops))
    return np.dstack([np.interp(position, places, ramp) for ramp in light.T]).astype(np.float32)


def _lit(height: Floats) -> tuple[Floats, Floats, Floats]:
    """How squarely a surface faces the camera, the lamp, and the lamp's reflection."""
    right, down = (cv2.Sobel(height, -1, *d, scale=-1 / 8) for d in ((1, 0), (0, 1)))
    facing = (1 / np.sqrt(1 + right**2 + down**2)).astype(np.float32)
    lamp = facing * (_LAMP[0] * right + _LAMP[1] * down + _LAMP[2])
    return facing, lamp.clip(0), (2 * lamp * facing - _LAMP[2]).clip(0.1, 1)


def _bump(distance: Floats, width: float | Floats) -> Floats:
    bump: Floats = np.exp(-np.minimum((distance / width) ** 2, 30))
    return bump


def _body(
    rng: Generator, along: Floats, across: Floats, unit: float
) -> tuple[Floats, Floats, Floats]:
    """Colour, height and coverage of the wing cases, thorax, head and eyes."""
    size, side = along.shape, np.abs(across)
    girth = 0.64 + 0.07 * along.clip(-1, 1)
    cases = 1 - np.abs(along / np.where(along > 0, 0.74, 1.08)) ** np.where(along > 0, 4, 2.1)
    cases -= (side / girth) ** 2.2
    thorax = (
        1 - np.abs((along - 0.93) / 0.33) ** 3 - (side / (0.86 - 0.4 * along.clip(0, 2))) ** 2.6
    )
    head = 1 - ((along - 1.3) / 0.26) ** 2 - (side / 0.26) ** 2
    eyes = 1 - ((along - 1.37) / 0.1) ** 2 - ((side - 0.22) / 0.08) ** 2
    parts = np.stack([cases, thorax, head, eyes]).astype(np.float32)
    domes = np.sqrt(parts.clip(0)) * np.array([0.55, 0.4, 0.23, 0.2], np.float32)[:, None, None]
    part, height = domes.argmax(axis=0), domes.max(axis=0) * unit
    crease = np.tanh((height - np.sort(domes, axis=0)[-2] * unit) / (0.07 * unit))

    meridian = np.arcsin(
        (across / girth / np.sqrt((1 - (along / 1.15) ** 2).clip(0.02))).clip(-1, 1)
    )
    groove = _bump(np.sin(meridian * 15), 0.3) * (part == 0)
    pits = groove * _bump(np.sin(along * 60 + 3 * np.round(meridian * 15 / np.pi)), 0.6)
    pores = _bump(cells(rng, size, unit / 30)[0], 0.24) * np.where(part == 0, 0.35, 1)
    seam = _bump(across, 0.011) * (part == 0)
    carving = (0.7 * groove + 1.3 * pits + 1.1 * pores + 3 * seam) * (part != 3)
    grain = fractal_noise(rng, size, 4, roughness=1)
    facing, lamp, mirror = _lit((height - unit / 190 * carving + 0.05 * grain).astype(np.float32))

    # Thin films shift towards blue as they turn away from the eye.
    hue = 0.82 * facing**2.2 + 0.03 * smooth_noise(rng, size, unit / 2) + 0.16 * (part > 0)
    colour = _ramp(_SHELL, hue + 0.1 * pits + 0.015 * grain)
    colour[part == 3] = 0.012
    colour *= ((0.1 + 0.55 * lamp**2 + 0.9 * mirror**4) * (1 - 0.28 * carving).clip(0.03))[
        ..., None
    ]
    colour += (1.3 * mirror**70 + 0.05 * mirror**10)[..., None]
    colour *= (0.15 + 0.85 * crease)[..., None]
    return colour, height, inside(parts.max(axis=0))


def _limbs(rng: Generator, along: Floats, across: Floats, unit: float, depth: Floats) -> Layer:
    """Legs and feelers, as chains of spindles."""
    room = np.full(along.shape, -1, np.float32)  # the squared height; negative outside
    for sign in (-1, 1):
        for chain in (*_LIMBS, _FEELER):
            sway = rng.normal(0, 0.07)
            joints = [(u + sway * (v - chain[0][1]), sign * v, r) for u, v, r in chain]
            for (u, v, first), (next_u, next_v, last) in pairwise(joints):
                near = (np.abs(along - (u + next_u) / 2) < abs(next_u - u) / 2 + 0.13) & (
                    np.abs(across - (v + next_v) / 2) < abs(next_v - v) / 2 + 0.13
                )
                offset = along[near] - u + 1j * (across[near] - v)
                bone = complex(next_u - u, next_v - v)
                t = (offset / bone).real.clip(0, 1)
                radius = (first + t * (last - first)) * (0.62 + 0.5 * np.sin(np.pi * t**1.4))
                room[near] = np.maximum(room[near], radius**2 - np.abs(offset - t * bone) ** 2)
    height = np.sqrt(room.clip(0)) * np.float32(unit)
    facing, lamp, mirror = _lit(height + 0.15 * fractal_noise(rng, along.shape, 4, roughness=1))
    colour = _ramp(_SHELL, 0.5 * facing**2) * (0.04 + 0.45 * lamp**3)[..., None]
    return surface(colour + 0.9 * mirror[..., None] ** 20, depth, inside(room) * (room > -0.003))


def _leaf(rng: Generator, along: Floats, across: Floats, unit: float) -> Floats:
    size = along.shape
    rib = 0.55 * along + 0.83 * across + 0.35 + 0.03 * smooth_noise(rng, size, 1.5 * unit)
    sweep = 0.83 * along - 0.55 * across + 0.9 * np.abs(rib) ** 0.8
    sweep += 0.025 * smooth_noise(rng, size, unit / 2) + 0.4 * (rib > 0)
    branches = np.abs(sweep % 0.95 - 0.475)
    veins = np.maximum(_bump(rib, 0.04), 0.85 * _bump(branches, 0.022))
    _, coarse, patches = cells(rng, size, unit / 3.6)
    _, fine, specks = cells(rng, size, unit / 14)
    net = np.maximum(0.6 * _bump(coarse, 0.05), 0.36 * _bump(fine, 0.15))
    grain = fractal_noise(rng, size, 6, roughness=0.9)
    quilt = 0.012 * np.tanh(4 * coarse) + 0.004 * np.tanh(3 * fine) + 0.05 * np.tanh(5 * branches)
    _, lamp, mirror = _lit(unit * (quilt + 0.025 * veins + 0.0005 * grain))
    tone = 0.33 + 0.12 * fractal_noise(rng, size, 1.6 * unit, roughness=0.55) + 0.025 * grain
    tone += 0.06 * (patches + specks - 1) + 0.18 * _bump(branches, 0.12)
    colour = _ramp(_LEAF, tone + (1 - tone) * np.maximum(veins, net))
    colour = colour * (0.15 + 0.95 * lamp**2)[..., None] + 0.05 * mirror[..., None] ** 14
    _add_dew(rng, colour, unit)
    y, x = grid(size)
    falloff = 1 - 1.3 * ((x / size[1] - 0.5) ** 2 + (y / size[0] - 0.5) ** 2)
    return np.asarray(colour * falloff[..., None], np.float32)


def _add_dew(rng: Generator, leaf: Floats, unit: float) -> None:
    """Drops that magnify the leaf, gather light on their far side, and mirror the lamp."""
    for share in np.linspace(1, 0, 60).tolist():
        radius = unit * (0.025 + 0.13 * share**5)
        y, x = rng.random(2) * leaf.shape[:2]
        top, left = max(int(y - 2 * radius), 0), max(int(x - 2 * radius), 0)
        patch = leaf[top : int(y + 2 * radius) + 1, left : int(x + 2 * radius) + 1]
        rows, columns = grid(patch.shape[:2])
        down, right = np.broadcast_arrays((rows + top - y) / radius, (columns + left - x) / radius)
        reach = np.hypot(down, right)
        zoom = radius * (0.5 + 0.4 * reach**2)
        maps = [(c + d * zoom).astype(np.float32) for c, d in ((x - left, right), (y - top, down))]
        water = cv2.remap(patch, maps[0], maps[1], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        glow = _bump(np.hypot(down - 0.5, right - 0.28), 0.42)
        water = water * ((0.75 + 2.2 * glow) * (1 - 0.8 * reach.clip(0, 1) ** 5))[..., None]
        glint = ((0.13 - np.hypot(down + 0.45, right + 0.26)) * radius + 0.5).clip(0, 1)
        water += (7 * glint + 0.05 * glow + 0.1 * _bump(reach - 0.8, 0.1) * (-down).clip(0))[
            ..., None
        ]
        patch *= 1 - 0.7 * _bump(np.hypot(down - 0.35, right - 0.2) ** 3, 1.0)[..., None]
        patch += ((1 - reach) * radius + 0.5).clip(0, 1)[..., None] * (water - patch)


def _bristles(rng: Generator, animal: Floats, body: Floats, unit: float) -> Floats:
    """Pale hairs that stand out from the rim of the body, and shorter ones from the limbs."""
    light = np.zeros((*body.shape, 4), np.float32)
    for shape, count, length in ((body, 420, 0.17), ((animal - 9 * body).clip(0, 1), 520, 0.06)):
        soft = cv2.GaussianBlur(shape, (0, 0), unit / 60)
        outward = -cv2.Sobel(soft, -1, 1, 0) - 1j * cv2.Sobel(soft, -1, 0, 1)
        rim = np.argwhere((shape > 0.5) & (soft < 0.8))
        rows, columns = rng.permutation(rim)[:count].T
        count = len(rows)
        spans = np.exp(1j * (np.angle(outward[rows, columns]) + rng.normal(0, 0.3, count)))
        spans = (spans - 0.45 * _HEADING) * unit * length * (0.25 + rng.random(count) ** 3)
        draw_hairs(
            light,
            np.column_stack([columns, rows]),
            np.column_stack([spans.real, spans.imag]),
            rng.normal(0, 0.14, count),
            rng.uniform(0.5, 1.1, count) * unit / 190,
            rng.uniform(0.35, 1, (count, 1)) * (0.95, 0.8, 0.5),
        )
    return light
