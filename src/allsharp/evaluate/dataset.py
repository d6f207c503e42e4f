"""Finding the scenes of a data set."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted

from allsharp.base.files import is_hidden
from allsharp.errors import InputError
from allsharp.evaluate.results import Problem
from allsharp.io import list_pictures

DEEPEST = 3
"""How many levels of folders may lie between a data set and its scenes."""
_TRUTH = re.compile(r"(?:(.*?)[-_])?(?:ground[-_]?truth|truth|gt)", re.IGNORECASE)
_BESIDE = re.compile(r"(?:.*[-_])?(?:depth|mask|confidence|fused)", re.IGNORECASE)
_MEMBER = re.compile(r"(.+)[-_]([a-z]|0|[1-9][0-9]*)", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Scene:
    name: str
    sources: tuple[Path, ...]
    """Two or more pictures, or one file with many pages."""
    truth: Path | None = None


@dataclass(frozen=True)
class Dataset:
    name: str
    scenes: tuple[Scene, ...]
    problems: tuple[Problem, ...] = ()
    """Files and folders that belong to no scene."""


def open_dataset(folder: str | os.PathLike[str], *, ignore: Iterable[Path] = ()) -> Dataset:
    """Find the scenes under `folder`, leaving out the folders in `ignore`. Nothing is decoded."""
    folder = Path(folder)
    name = folder.resolve().name
    found = list(_search(folder, (), {path.resolve() for path in ignore}))
    scenes = tuple(item for item in found if isinstance(item, Scene))
    problems = tuple(item for item in found if isinstance(item, Problem))
    if not scenes:
        raise InputError(
            problems[0].message
            if problems
            else f"{folder}: the data set is empty; give a folder with a folder per scene, or "
            "with pairs named like x-A.png and x-B.png"
        )
    return Dataset(name, scenes, problems)


def _search(
    folder: Path, parts: tuple[str, ...], ignore: Collection[Path]
) -> Iterator[Scene | Problem]:
    name = "/".join(parts) or folder.resolve().name
    pictures = list_pictures(folder)
    truths = [path for path in pictures if _TRUTH.fullmatch(path.stem)]
    loose = [path for path in pictures if path not in truths and not _BESIDE.fullmatch(path.stem)]
    truth = truths[0] if truths else None
    if (folder / "frames").is_dir():
        yield _scene(name, folder / "frames", list_pictures(folder / "frames"), truth)
        return
    children = [
        child
        for child in natsorted(folder.iterdir())
        if child.is_dir() and not is_hidden(child.name) and child.resolve() not in ignore
    ]
    groups, strays = _group(loose)
    if parts:
        # Inside a data set a folder is one scene, unless it plainly holds several.
        many = len(groups) > 1
    else:
        many = bool(children) or any(_member(path)[1] in (1, 2) for path in loose)
    if loose and not many:
        yield _scene(name, folder, loose, truth)
        return
    truth_of = {_TRUTH.sub(r"\1", path.stem): path for path in truths}
    for stem, sources in groups.items():
        own = truth_of.get(stem, truth_of.get("") if len(groups) == 1 else None)
        yield Scene("/".join((*parts, stem)), tuple(sources), own)
    for path in strays:
        yield Problem("/".join((*parts, path.stem)), None, _unpaired(path))
    if parts and not (loose or (children and len(parts) < DEEPEST)):
        yield _scene(name, folder, [], None)
    for child in children if len(parts) < DEEPEST else ():
        try:
            yield from _search(child, (*parts, child.name), ignore)
        except (InputError, OSError) as error:
            yield Problem("/".join((*parts, child.name)), None, str(error))


def _scene(name: str, folder: Path, sources: list[Path], truth: Path | None) -> Scene | Problem:
    if not sources:
        return Problem(name, None, f"{folder}: holds no source pictures; add some or remove it")
    if len(sources) == 1 and sources[0].suffix.lower() not in (".tif", ".tiff"):
        return Problem(name, None, _unpaired(sources[0]))
    return Scene(name, tuple(sources), truth)


def _unpaired(path: Path) -> str:
    return f"{path}: is unpaired; add its partner (-A and -B, or _1 and _2) or remove it"


def _member(path: Path) -> tuple[str, int]:
    """The scene that a file's name claims, and its place there (A is 1), or else -1."""
    if not (match := _MEMBER.fullmatch(path.stem)):
        return path.stem, -1
    stem, mark = match.groups()
    return stem, int(mark) if mark.isdigit() else ord(mark.lower()) - ord("a") + 1


def _group(pictures: list[Path]) -> tuple[dict[str, list[Path]], list[Path]]:
    """Runs such as A, B or 1, 2 or 0, 1, 2 of one stem, and the files that are in no run."""
    runs: dict[str, list[Path]] = {}
    for path in sorted(pictures, key=lambda path: _member(path)[1]):
        stem, place = _member(path)
        run = runs.setdefault(stem, [])
        if place in ((_member(run[-1])[1] + 1,) if run else (0, 1)):
            run.append(path)
    groups = {stem: runs[stem] for stem in natsorted(runs) if len(runs[stem]) > 1}
    grouped = {path for run in groups.values() for path in run}
    return groups, [path for path in pictures if path not in grouped]
