"""The photographs to train on, with their object masks where there are any."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from allsharp.base.pixels import Pixels
from allsharp.base.progress import Progress, Stage
from allsharp.base.workers import Workers
from allsharp.errors import InputError
from allsharp.io import is_picture, read_picture
from allsharp.simulate import random_mask
from allsharp.simulate.textures import as_rgb8
from allsharp.training.coco import MaskSource, read_annotations

MIN_SIDE = 32
_HOLD_OUT_EVERY, _MOST_HELD_OUT = 8, 200
_ENOUGH_OBJECTS = 0.2  # of the picture's area


@dataclass(frozen=True)
class Photograph:
    path: Path
    objects: Sequence[MaskSource] = ()

    def with_mask(self, rng: Generator, size: tuple[int, int] | int) -> tuple[Pixels, Pixels]:
        """uint8 RGB and a mask of some of its objects, or of random shapes if it has none.

        `size` is a (height, width) to resize to, or a length that the shorter side may not pass.
        """
        picture = as_rgb8(read_picture(self.path))
        if isinstance(size, int):
            scale = min(size / min(picture.shape[:2]), 1)
            size = round(picture.shape[0] * scale), round(picture.shape[1] * scale)
        picture = cv2.resize(picture, size[::-1], interpolation=cv2.INTER_AREA)
        mask = np.zeros(size, np.uint8)
        for index in rng.permutation(len(self.objects)):
            drawn = self.objects[index]().astype(np.uint8)
            mask |= cv2.resize(drawn, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            if mask.mean() > _ENOUGH_OBJECTS:
                break
        if not mask.any():
            return picture, random_mask(size, seed=int(rng.integers(2**31))).astype(np.uint8)
        return picture, mask

    def problem(self) -> str | None:
        """Why it cannot be trained on."""
        try:
            shape = read_picture(self.path).shape[:2]
        except InputError as error:
            return str(error)
        if min(shape) < MIN_SIDE:
            return f"{self.path}: a side is shorter than {MIN_SIDE} px"
        try:
            if any(draw().shape != shape for draw in self.objects):
                return f"{self.path}: its masks are of another size"
        except InputError as error:
            return f"{self.path}: {error}"
        return None


@dataclass(frozen=True)
class Pictures:
    training: Sequence[Photograph]
    validation: Sequence[Photograph]


def find_pictures(
    folder: Path,
    masks: Sequence[Path] = (),
    *,
    threads: int | None = None,
    skipped: Callable[[str], None] | None = None,
    progress: Progress | None = None,
) -> Pictures:
    """Check every picture in and below `folder`, and hold one in eight out for validation.

    `masks` are COCO annotation files, matched to pictures by file name. `skipped` is told of each
    picture that cannot be used.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give a folder of photographs")
    objects: dict[str, list[MaskSource]] = {}
    for path in masks:
        objects |= read_annotations(path)
    paths = sorted(path for path in folder.rglob("*") if _is_photograph(path))
    found = [Photograph(path, objects.get(path.name, ())) for path in paths]
    if masks and found and not any(photograph.objects for photograph in found):
        raise InputError(f"{masks[0]} has no masks for the pictures in {folder}; check both names")
    usable, stage = [], Stage(progress, "checking pictures", len(found))
    with Workers(threads) as workers:
        problems = workers.stream(Photograph.problem, found, ahead=workers.threads)
        for photograph, problem in zip(found, problems, strict=True):
            if problem is None:
                usable.append(photograph)
            elif skipped:
                skipped(problem)
            stage.advance()
    if len(usable) < 2:
        raise InputError(
            f"{folder} holds {len(usable)} usable pictures, and training needs at least 2; "
            "give a folder of JPEG, PNG or TIFF photographs"
        )
    every = max(_HOLD_OUT_EVERY, len(usable) // _MOST_HELD_OUT)
    return Pictures([one for i, one in enumerate(usable) if i % every], usable[::every])


def _is_photograph(path: Path) -> bool:
    # COCO keeps the panoptic masks of NAME.json as pictures in the folder NAME.
    is_mask = path.suffix == ".png" and Path(f"{path.parent}.json").exists()
    return is_picture(path) and path.is_file() and not is_mask
