"""The project file: which frames, how they are stacked, and the strokes. It holds no pixels."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from inspect import signature
from pathlib import Path, PurePath
from typing import Any, Self

import numpy as np

from allsharp import io
from allsharp.base.progress import Progress
from allsharp.errors import InputError, OptionError
from allsharp.io.frames import Frames
from allsharp.options.reading import InputOptions, reading_options
from allsharp.output.result import Result
from allsharp.retouch import placement
from allsharp.retouch.strokes import Stroke
from allsharp.run import pipeline

FORMAT, VERSION = "allsharp-retouch", 1
SUFFIX = ".allsharp.json"
MAX_STROKES = 20_000
MAX_BYTES = 200_000_000

_READING = frozenset(option.name for option in fields(InputOptions))
_OF_THE_RUN = frozenset({"source", "progress", "threads", "device", "memory"})
_OF_ANY_METHOD = _READING.union(signature(pipeline.stack).parameters)


@dataclass(frozen=True)
class Setup:
    """All that is needed to make the same result again."""

    inputs: tuple[Path, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keywords of `allsharp.stack`, as JSON data."""
    left_out: frozenset[int] = frozenset()
    """Frames, by their index in the original input."""
    part: int | None = None
    """Which of `allsharp.open_stacks`, if the input holds several."""

    @property
    def method(self) -> str:
        return str(self.options.get("method", "auto"))

    def with_method(self, method: str) -> Self:
        """One method's settings mean nothing to another, so they go."""
        if method == self.method:
            return self
        kept = {name: value for name, value in self.options.items() if name in _OF_ANY_METHOD}
        return replace(self, options=kept | {"method": method})

    def open(self) -> Frames:
        """Every frame, also those that are left out."""
        reading = reading_options(self.options)
        if self.part is None:
            return io.open_frames(self.inputs, **reading)
        stacks = io.open_stacks(self.inputs, **reading)
        if not 0 <= self.part < len(stacks):
            raise InputError(f"{self.inputs[0]}: has no stack {self.part}; open it afresh")
        return stacks[self.part]

    def chosen(self, frames: Frames) -> Frames:
        kept = [place for place, frame in enumerate(frames) if frame.index not in self.left_out]
        if not kept:
            raise OptionError("every frame is left out; include at least one")
        return frames.take(kept)

    def stack(self, frames: Frames, progress: Progress | None = None, **running: Any) -> Result:
        """Stack what `open` gave. `running` is threads and the like, which change no pixel."""
        chosen = self.chosen(frames)
        options = {
            name: value
            for name, value in self.options.items()
            if value is not None and name not in _READING | _OF_THE_RUN
        }
        if 0 <= options.get("reference", -1) < len(frames):  # it counts the left-out frames too
            index = frames[options.pop("reference")].index
            places = (place for place, frame in enumerate(chosen) if frame.index == index)
            options["reference"] = next(places, None)
        return pipeline.stack(chosen, progress=progress, **options, **running)


@dataclass(frozen=True)
class Project:
    setup: Setup
    strokes: tuple[Stroke, ...] = ()
    undone: tuple[Stroke, ...] = ()
    """What can be redone, the next one last."""
    frames: str = ""
    """The `fingerprint` of the frames, once they have been stacked."""
    anchors: placement.Anchors = field(default_factory=dict)

    def fits(self, frames: Frames) -> bool:
        return self.frames in ("", fingerprint(frames))

    def placed_on(self, result: Result) -> Self:
        """With its strokes in the pixels of a result that may be framed a little differently."""
        strokes, undone = (
            placement.moved(some, self.anchors, result.sources)
            for some in (self.strokes, self.undone)
        )
        return replace(
            self, strokes=strokes, undone=undone, anchors=placement.anchors(result.sources)
        )

    def add(self, stroke: Stroke) -> Self:
        if len(self.strokes) >= MAX_STROKES:
            raise OptionError(f"a project holds at most {MAX_STROKES:,} strokes; undo some")
        return replace(self, strokes=(*self.strokes, stroke), undone=())

    def undo(self) -> Self:
        return replace(self, strokes=self.strokes[:-1], undone=self.undone + self.strokes[-1:])

    def redo(self) -> Self:
        return replace(self, strokes=self.strokes + self.undone[-1:], undone=self.undone[:-1])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replace the file at one stroke, so that a crash leaves the old or the new one."""
        path, setup = Path(path), self.setup
        content = {
            "format": FORMAT,
            "version": VERSION,
            "inputs": [_relative(source, path.resolve().parent) for source in setup.inputs],
            "part": setup.part,
            "options": dict(setup.options),
            "left_out": sorted(setup.left_out),
            "frames": self.frames,
            "anchors": self.anchors,
            "strokes": [stroke.to_dict() for stroke in self.strokes],
            "undone": [stroke.to_dict() for stroke in self.undone],
        }
        with io.replacing(path) as temporary, temporary.open("wb") as file:
            file.write(json.dumps(content, separators=(",", ":")).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        path = Path(path)
        try:
            if not path.is_file() or path.stat().st_size > MAX_BYTES:
                path.stat()  # says what is wrong with a missing file
                raise ValueError(path)
            saved = json.loads(path.read_bytes())
            if saved["format"] != FORMAT:
                raise ValueError(path)
            if saved["version"] > VERSION:
                raise InputError(f"{path}: was saved by a newer allsharp; upgrade to read it")
            return cls(
                _setup(saved, path.resolve().parent),
                tuple(map(Stroke.from_dict, saved["strokes"])),
                tuple(map(Stroke.from_dict, saved["undone"])),
                str(saved["frames"]),
                {int(index): _matrix(values) for index, values in saved["anchors"].items()},
            )
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; check the path") from error
        except (
            ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError
        ) as error:  # fmt: skip
            raise InputError(
                f"{path}: is damaged, or no retouch project; give one that allsharp view saved"
            ) from error


def fingerprint(frames: Frames) -> str:
    """Names and sizes only: frames may be moved, or developed again, and keep their strokes."""
    described = [(frame.index, PurePath(frame.name).name, frame.shape) for frame in frames]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:16]


def _relative(source: Path, folder: Path) -> str:
    """So that the project and its frames can move together. No such path leads to another drive."""
    source = source.parent.resolve() / source.name  # a link keeps its name, which gives the order
    same_drive = source.anchor == folder.anchor
    return Path(os.path.relpath(source, folder) if same_drive else source).as_posix()


def _setup(saved: dict[str, Any], folder: Path) -> Setup:
    options = saved["options"]
    InputOptions(**reading_options(options))
    if not isinstance(options.get("reference", 0), int):
        raise TypeError(options)
    inputs = tuple(Path(os.path.normpath(folder / name)) for name in saved["inputs"])
    if not inputs or any("\0" in str(source) for source in inputs):
        raise ValueError(inputs)
    part = None if saved["part"] is None else int(saved["part"])
    return Setup(inputs, options, frozenset(map(int, saved["left_out"])), part)


def _matrix(values: Any) -> list[float]:
    matrix = np.array(values, float).reshape(3, 3)
    if not (np.isfinite(matrix).all() and abs(np.linalg.det(matrix)) > 1e-3):
        raise ValueError(values)
    return list(map(float, matrix.flat))
