"""A stack as planning finds it, before it has a name of its own in the output folder."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

SINGLE = "a single shot"


class Site(NamedTuple):
    """Where on a plate a stack was taken, and when."""

    plate: tuple[Path, str]
    """Its folder or store, and its name if the files' names give one."""
    well: str
    field: str
    """A name that no other field of the plate has."""
    time: int
    time_step: float | None = None


@dataclass(frozen=True)
class Found:
    title: str
    """What to name it after."""
    source: Path
    """Its folder, or its file if it is in one."""
    inputs: tuple[Path, ...] = ()
    part: int | None = None
    """Its index in `allsharp.open_stacks(inputs)`, where they hold several."""
    frames: int = 0
    suffix: str = ".tif"
    """That of a result in the frames' own format."""
    shot: tuple[float, float] | None = None
    """When its first and last frames were taken, in seconds."""
    pixels: int = 0
    stamp: str = ""
    """A digest of the sizes and times of its files."""
    is_last: bool = True
    """Whether nothing was shot after it in its folder, so that it may yet grow."""
    error: str | None = None
    """Why it cannot be opened."""
    ending: str = ""
    """Why it ends where it does, if it was found among other pictures."""
    site: Site | None = None

    @property
    def is_whole_folder(self) -> bool:
        return self.part is None and self.title == self.source.name


@dataclass(frozen=True)
class Contents:
    """What one folder holds."""

    stacks: list[Found] = field(default_factory=list)
    left_alone: dict[Path, str] = field(default_factory=dict)
    """The shots that are in no stack, each with the reason."""
    opening: tuple[Path, ...] = ()
    closing: tuple[Path, ...] = ()
    """The files of its first and last series, which may go on in the camera's other folders."""


@dataclass(frozen=True)
class Splitting:
    """Where the user says that stacks end."""

    every: int | None = None
    gap: float | None = None
    """In seconds."""

    @property
    def overrules(self) -> bool:
        return self.every is not None or self.gap is not None


@dataclass(frozen=True)
class Rules:
    """How to take one folder."""

    min_frames: int
    splitting: Splitting
    is_flat: bool
    """Whether it is the whole input, and so is split even if it has no capture times."""
    is_filling: bool
    """Whether more stacks are expected in it, so that none should bear its name."""


def in_words(left_alone: dict[Path, str], *, singles: bool) -> Iterator[str]:
    """A line for each run of shots that were left alone for one reason, and for single ones."""
    for (_, why), run in groupby(left_alone, lambda path: (path.parent, left_alone[path])):
        first, *rest = run
        if why != SINGLE:
            yield f"{first}{f' to {rest[-1].name}' if rest else ''} ({why})"
        elif singles:
            yield from (f"{path} ({why})" for path in (first, *rest))
