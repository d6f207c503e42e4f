"""The project file: which frames, how they are stacked, and the strokes."""

import json
import os
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from allsharp import io
from allsharp.base.stored import Content, Format
from allsharp.errors import OptionError
from allsharp.output.result import Result
from allsharp.retouch import ordering, placement
from allsharp.retouch.strokes import Stroke
from allsharp.run.description import Run
from allsharp.run.fingerprint import Fingerprint

SUFFIX = ".allsharp.json"
MAX_STROKES = 20_000


def _from_version_1(saved: Content, path: Path) -> Content:
    """It knew its frames by a hash of their names and sizes alone."""
    return saved | {"frames": None, "listing": saved["frames"]}


def _from_version_2(saved: Content, path: Path) -> Content:
    """It kept no focus order, which the next stacking supplies."""
    return saved | {"order": []}


FORMAT = Format(
    name="allsharp-retouch",
    version=3,
    refusal="is damaged, or no retouch project; give one that allsharp view saved",
    most_bytes=200_000_000,
    migrations={1: _from_version_1, 2: _from_version_2},
)


@dataclass(frozen=True)
class Project:
    run: Run
    strokes: tuple[Stroke, ...] = ()
    undone: tuple[Stroke, ...] = ()
    """What can be redone, the next one last."""
    frames: Fingerprint | None = None
    """Of the photographs that the strokes were painted on."""
    listing: str = ""
    """In place of `frames`, until a project of version 1 has met its frames again."""
    anchors: placement.Anchors = field(default_factory=dict)
    order: tuple[int, ...] = ()
    """The frames along the focus, with those that have been left out since."""

    def placed_on(self, result: Result) -> Self:
        """With its strokes in the pixels of a result that may be framed a little differently."""
        sources = result.sources
        anchors = placement.anchors(sources)
        change = placement.change(self.anchors, anchors, sources.survey.alignment.shape)
        return replace(
            self,
            strokes=placement.moved(self.strokes, change),
            undone=placement.moved(self.undone, change),
            anchors=placement.with_absent(anchors, self.anchors, change),
            order=ordering.merged(self.order, sources.indices),
        )

    def skipped(self, result: Result) -> int:
        """How many strokes paint from frames that are not in this result."""
        now, counts = result.sources.indices, Counter(stroke.source for stroke in self.strokes)
        return sum(n for source, n in counts.items() if not ordering.span(source, now, self.order))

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
        content = {
            **self.run.to_dict(Path(path).resolve().parent),
            "frames": self.frames and self.frames.to_dict(),
            "listing": self.listing,
            "anchors": self.anchors,
            "order": self.order,
            "strokes": [stroke.to_dict() for stroke in self.strokes],
            "undone": [stroke.to_dict() for stroke in self.undone],
        }
        text = json.dumps(FORMAT.stamped(content), separators=(",", ":"))
        io.write_bytes(Path(path), text.encode() + b"\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        with FORMAT.reading(Path(path)) as saved:
            run = Run.from_dict(saved, Path(path).resolve().parent)
            if not run.inputs:
                raise ValueError("no inputs")
            return cls(
                run,
                strokes=tuple(map(Stroke.from_dict, saved["strokes"])),
                undone=tuple(map(Stroke.from_dict, saved["undone"])),
                frames=None if saved["frames"] is None else Fingerprint.from_dict(saved["frames"]),
                listing=str(saved["listing"]),
                anchors={int(index): _matrix(values) for index, values in saved["anchors"].items()},
                order=tuple(map(int, saved["order"])),
            )


def _matrix(values: Any) -> list[float]:
    matrix = np.array(values, float).reshape(3, 3)
    if not (np.isfinite(matrix).all() and abs(np.linalg.det(matrix)) > 1e-3):
        raise ValueError(values)
    return list(map(float, matrix.flat))
