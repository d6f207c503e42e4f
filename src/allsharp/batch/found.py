"""A stack as planning finds it, before it has a name of its own in the output folder."""

from dataclasses import dataclass, field
from pathlib import Path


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

    @property
    def is_whole_folder(self) -> bool:
        return self.part is None and self.title == self.source.name


@dataclass(frozen=True)
class Contents:
    """What one folder holds."""

    stacks: list[Found] = field(default_factory=list)
    singles: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class Rules:
    """How to take one folder."""

    min_frames: int
    is_flat: bool
    """Whether it is the whole input, and so is split even if it has no capture times."""
    is_filling: bool
    """Whether more stacks are expected in it, so that none should bear its name."""
