"""These frames, with these options: what the command, the API, recipes, batch and retouch run.

The numerical libraries load when they are needed, since the process that runs a batch has none.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from allsharp.base.progress import Progress
from allsharp.errors import InputError, OptionError
from allsharp.options import OF_A_RUN, InputOptions, Options, declared
from allsharp.options.declaring import plain
from allsharp.options.reading import BEFORE_LOOKS, named_axes
from allsharp.run.identity import Identity, digest

if TYPE_CHECKING:
    from allsharp.io.frames import Frames
    from allsharp.output.result import Result
    from allsharp.survey.align.alignment import Alignment

FILE_OPTIONS = tuple(name for name, facts in OF_A_RUN.items() if facts.kind is Path)
MACHINE_OPTIONS = frozenset(name for name, facts in OF_A_RUN.items() if not facts.decides)

_OF_ANY_METHOD = declared(Options, InputOptions)


@dataclass(frozen=True)
class Run:
    """One stack and all that decides its picture. The options are checked when it is made."""

    inputs: Any = ()
    """Any `io.Source`. To be stored, it must be a tuple of paths."""
    keywords: Mapping[str, Any] = field(default_factory=dict)
    """Those of `allsharp.stack` that were given. None stands for the default."""
    _: KW_ONLY
    part: int | None = None
    """Which of `stacks`, if the inputs hold several."""
    left_out: frozenset[int] = frozenset()
    """Frames, by their index in the original input."""

    def __post_init__(self) -> None:
        given = {name: plain(value) for name, value in self.keywords.items() if value is not None}
        given = named_axes(self.inputs, given)
        object.__setattr__(self, "keywords", given)
        InputOptions(**self.reading)
        self.options  # noqa: B018 (making them checks them)

    @cached_property
    def options(self) -> Options:
        return Options(**Options.among(self.keywords))

    @property
    def reading(self) -> dict[str, Any]:
        """The keywords for `allsharp.open`."""
        return InputOptions.among(self.keywords)

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that are left for the method."""
        return {name: v for name, v in self.keywords.items() if name not in _OF_ANY_METHOD}

    @property
    def files(self) -> list[Path]:
        """The files and folders that its options name."""
        values = (self.keywords.get(name) for name in FILE_OPTIONS)
        items = (item for v in values for item in (v if isinstance(v, list | tuple) else [v]))
        return [Path(item) for item in items if isinstance(item, str | os.PathLike)]

    @property
    def deciding(self) -> dict[str, Any]:
        """The keywords that tell its picture from that of another run on the same frames."""
        usual = {name: facts.default for name, facts in declared(Options).items()}
        return {
            name: value
            for name, value in self.stored_keywords().items()
            if name not in MACHINE_OPTIONS and value != usual.get(name)
        }

    def changed(self, **changes: Any) -> Self:
        """With other options. One method's settings mean nothing to another, so they go with it."""
        kept = self.keywords
        if changes.get("method", self.options.method) != self.options.method:
            kept = {name: value for name, value in kept.items() if name in _OF_ANY_METHOD}
        return replace(self, keywords={**kept, **changes})

    def stacks(self) -> Sequence[Frames]:
        from allsharp import io

        return io.open_stacks(self.inputs, **self.reading)

    def open(self) -> Frames:
        """Every frame of its stack, also those that are left out."""
        from allsharp import io

        if self.part is None:
            return io.open_frames(self.inputs, **self.reading)
        stacks = self.stacks()
        if not 0 <= self.part < len(stacks):
            raise InputError(f"{self.inputs[0]}: has no stack {self.part}; open it afresh")
        return stacks[self.part]

    def chosen(self, frames: Frames) -> Frames:
        kept = [place for place, frame in enumerate(frames) if frame.index not in self.left_out]
        if not kept:
            raise OptionError("every frame is left out; include at least one")
        return frames.take(kept)

    def stack(
        self,
        frames: Frames | None = None,
        progress: Progress | None = None,
        alignment: Alignment | None = None,
    ) -> Result:
        """Fuse what `open` gives. With an `alignment`, the frames are not registered."""
        from allsharp.run import pipeline

        frames = self.open() if frames is None else frames
        chosen, options = self.chosen(frames), self.options
        if options.reference is not None and options.reference < len(frames):
            index = frames[options.reference].index  # it counts the left-out frames too
            places = (place for place, frame in enumerate(chosen) if frame.index == index)
            options = replace(options, reference=next(places, None))
        return pipeline.execute(chosen, options, self.settings, alignment, progress)

    def identity(self, frames: Frames | None = None) -> Identity:
        """Reads every input. Give `frames` for a stack within a file, which may grow around it."""
        from allsharp.io import hashes

        files = [hashes.sha256(path) for path in self.inputs]
        return Identity(digest(files), files if frames is None else hashes.of_planes(frames))

    def stored_keywords(self) -> dict[str, Any]:
        """As JSON data that holds in any working folder."""
        return {name: _storable(name, value) for name, value in self.keywords.items()}

    def to_dict(self, folder: Path | None = None) -> dict[str, Any]:
        """Inputs are given from `folder`, so that it and they can move together."""
        return {
            "inputs": [_relative(path, folder) if folder else str(path) for path in self.inputs],
            "part": self.part,
            "options": self.stored_keywords(),
            "left_out": sorted(self.left_out),
            "usual": {name: OF_A_RUN[name].default for name in BEFORE_LOOKS},
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any], folder: Path | None = None) -> Self:
        names: Iterable[str] = saved["inputs"]
        inputs = tuple(Path(os.path.normpath(folder / name) if folder else name) for name in names)
        if any("\0" in str(path) for path in inputs):
            raise ValueError(inputs)
        part = None if saved["part"] is None else int(saved["part"])
        left_out = frozenset(map(int, saved.get("left_out", ())))
        # An option that was not given keeps the default that it had then.
        then = saved.get("usual", BEFORE_LOOKS)
        kept = {name: value for name, value in then.items() if value != OF_A_RUN[name].default}
        return cls(inputs, kept | saved["options"], part=part, left_out=left_out)


def _storable(name: str, value: object) -> Any:
    if isinstance(value, list | tuple):
        return [_storable(name, item) for item in value]
    if name in FILE_OPTIONS and isinstance(value, str | os.PathLike):
        return str(Path(value).absolute())
    if name in FILE_OPTIONS or not isinstance(value, bool | int | float | str):
        raise OptionError(f"{name} cannot be stored with the run; give a number, text or a path")
    return value


def _relative(source: Path, folder: Path) -> str:
    source = source.parent.resolve() / source.name  # a link keeps its name, which gives the order
    same_drive = source.anchor == folder.anchor  # no relative path leads to another
    return Path(os.path.relpath(source, folder) if same_drive else source).as_posix()
