"""What surfaces are painted with: crops of photographs, or patterns made from nothing."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from allsharp import io
from allsharp.base.pixels import Floats, Pixels, quantise, range_of, rescale, to_linear
from allsharp.errors import InputError
from allsharp.simulate.fields import Size, cells, fractal_noise, grid, log_uniform, smooth_noise

_LINEAR = to_linear(np.linspace(0, 1, 256, dtype=np.float32))


def as_rgb8(picture: Pixels) -> Pixels:
    """Any picture as (H, W, 3) uint8, without its alpha."""
    picture = np.atleast_3d(picture)
    colours = picture[..., :3] if picture.shape[2] >= 3 else picture[..., [0, 0, 0]]
    if colours.dtype != np.uint8:
        colours = rescale(colours, range_of(colours), np.uint8)
    return np.ascontiguousarray(colours)


def linear_light(rgb8: Pixels) -> Floats:
    return np.asarray(cv2.LUT(rgb8, _LINEAR))


class Photos:
    """Photographs held in memory to cut textures from. Load them once, and use them often.

    `source` is a folder, searched with its subfolders, or a list of files. Pictures are reduced
    to share `memory` bytes; of more than fit at about 256 x 256, an evenly spaced choice is read.
    `skipped` has a message for each file that could not be read.
    """

    def __init__(
        self, source: str | PathLike[str] | Iterable[Path], *, memory: int = 256 << 20
    ) -> None:
        paths = _find(Path(source)) if isinstance(source, str | PathLike) else list(source)
        paths = paths[:: len(paths) * 3 * 256**2 // memory + 1]
        self.paths = paths
        self.pictures: list[Pixels] = []
        self.skipped: list[str] = []
        for path in paths:
            try:
                picture = as_rgb8(io.read_picture(path))
            except InputError as error:
                self.skipped.append(str(error))
                continue
            scale = (memory / len(paths) / picture.nbytes) ** 0.5
            if scale < 1:
                shape = [max(int(side * scale), 1) for side in picture.shape[1::-1]]
                picture = cv2.resize(picture, shape, interpolation=cv2.INTER_AREA)
            self.pictures.append(picture)
        if not self.pictures:
            where = source if isinstance(source, str | PathLike) else "the list of photographs"
            raise InputError(f"{where}: no readable picture; give JPEG, PNG or TIFF files")

    def crop(self, rng: Generator, size: Size) -> Pixels:
        """A random part of a random picture, turned and reduced at random, as uint8 RGB.

        A picture that is too small is mirrored, since enlarging would leave it soft.
        """
        picture = self.pictures[rng.integers(len(self.pictures))]
        turned = rng.random() < 0.3
        height, width = size[::-1] if turned else size
        room = min(picture.shape[0] / height, picture.shape[1] / width)
        zoom = log_uniform(rng, 1, min(max(room, 1), 3))
        rows, columns = int(height * zoom), int(width * zoom)
        top = rng.integers(max(picture.shape[0] - rows, 0) + 1)
        left = rng.integers(max(picture.shape[1] - columns, 0) + 1)
        part = picture[top : top + rows, left : left + columns]
        missing = rows - part.shape[0], columns - part.shape[1]
        part = cv2.copyMakeBorder(part, 0, missing[0], 0, missing[1], cv2.BORDER_REFLECT)
        part = cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA)
        part = cv2.transpose(part) if turned else part
        return cv2.flip(part, int(rng.integers(-1, 2))) if rng.random() < 0.75 else part


def _find(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder; give a folder of photographs")
    return sorted(path for path in folder.rglob("*") if io.is_picture(path) and path.is_file())


def texture(rng: Generator, size: Size, photos: Photos | None) -> Floats:
    """(H, W, 3) linear light, cut from a photograph if there are any."""
    return linear_light(photos.crop(rng, size) if photos else pattern(rng, size))


def pattern(rng: Generator, size: Size) -> Pixels:
    """A made-up surface as uint8 RGB: stone, wood, cells or pebbles, in a random palette."""
    tone = _PATTERNS[rng.integers(len(_PATTERNS))](rng, size)
    grain = fractal_noise(rng, size, 8, roughness=0.9)
    grain *= smooth_noise(rng, size, 60) * 0.02 + rng.uniform(0.02, 0.06)
    shades = quantise((tone + grain) * 255, np.uint8)
    return cv2.applyColorMap(shades, _palette(rng))


def backdrop(rng: Generator, size: Size) -> Floats:
    """Linear light without any detail: slow washes of one colour into another."""
    one, other = to_linear(_palette(rng)[rng.integers(40, 256, 2), 0] / np.float32(255))
    blend = 0.5 + 0.5 * np.tanh(0.6 * smooth_noise(rng, size, max(size) / 1.5))
    washes: Floats = one + blend[..., None] * (other - one)
    return washes


def _palette(rng: Generator) -> Pixels:
    """256 colours from dark to light whose hue drifts, as a material's does."""
    hues = (rng.uniform(0, 360) + np.cumsum(rng.normal(0, 22, 5))) % 360
    saturations = rng.uniform(0.25, 0.85) * np.array([1, 1.1, 1, 0.75, 0.35])
    values = np.array([0.08, 0.3, 0.55, 0.78, 0.97]) * rng.uniform(0.75, 1)
    stops = cv2.cvtColor(np.dstack([hues, saturations, values]).astype("f4"), cv2.COLOR_HSV2RGB)
    ramps = [np.interp(np.linspace(0, 4, 256), range(5), stop) for stop in stops[0].T]
    return quantise(np.stack(ramps, axis=1)[:, None] * 255, np.uint8)


def _stone(rng: Generator, size: Size) -> Floats:
    veins = np.abs(fractal_noise(rng, size, log_uniform(rng, 20, 90), roughness=0.55))
    mottle = fractal_noise(rng, size, 48, roughness=0.75)
    return np.asarray(0.15 + 0.45 * np.tanh(veins * rng.uniform(2, 8)) + 0.14 * mottle)


def _wood(rng: Generator, size: Size) -> Floats:
    y, x = grid(size)
    down, across = (rng.standard_normal(2) / log_uniform(rng, 2, 8)).astype(np.float32)
    phase = down * y + across * x + 5 * fractal_noise(rng, size, 70, roughness=0.4)
    rings = 0.2 * np.sin(phase) + 0.13 * np.sin(2.37 * phase) * np.sin(0.31 * phase)
    return np.asarray(0.5 + rings)


def _scales(rng: Generator, size: Size) -> Floats:
    spacing = log_uniform(rng, 6, 28)
    centre, wall, shades = cells(rng, size, spacing)
    tone = 0.6 + 0.35 * shades - 0.4 * centre + 0.08 * smooth_noise(rng, size, 50)
    return np.asarray(0.1 + (tone - 0.1) * np.tanh(wall * spacing / rng.uniform(1.5, 4)))


def _pebbles(rng: Generator, size: Size) -> Floats:
    """Discs of all sizes lying on each other, whose edges have the statistics of photographs."""
    canvas = np.full(size, 100, np.uint8)
    count = size[0] * size[1] // 90 + 1
    radii = np.minimum(2.2 / rng.uniform(0.002, 1, count) ** 0.6, 40)
    discs = np.column_stack([rng.random((count, 2)) * size[::-1] * 16, radii * 16])
    for (x, y, radius), shade in zip(
        discs.astype(int).tolist(), rng.integers(20, 245, count).tolist(), strict=True
    ):
        cv2.circle(canvas, (x, y), radius, shade, cv2.FILLED, cv2.LINE_AA, 4)
    return rescale(canvas, (0, 255), np.float32)


_PATTERNS: tuple[Callable[[Generator, Size], Floats], ...] = (_stone, _wood, _scales, _pebbles)
