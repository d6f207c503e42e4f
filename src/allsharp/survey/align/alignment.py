"""Scored transforms for a whole stack, and their JSON form."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from allsharp import io
from allsharp.base.pixels import Doubles, Floats
from allsharp.base.stored import Format
from allsharp.errors import InputError
from allsharp.io.frames import Frames
from allsharp.survey.align import field as shift_field
from allsharp.survey.align import geometry, grids
from allsharp.survey.align.sensor import Blemishes
from allsharp.survey.align.treatment import Treatment
from allsharp.survey.screen.signal import Signal
from allsharp.tiles import Region

FORMAT = Format(
    name="allsharp-alignment",
    version=2,
    migrations={1: lambda saved, _: saved | {"treatments": {}, "signal": None}},
    refusal="is not an alignment; give one that allsharp saved",
)


class Action(NamedTuple):
    """Something that screening did."""

    kind: str
    frames: tuple[int, ...]
    """The positions of the frames that it concerns; none if it concerns them all."""
    text: str


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where each frame lies, relative to the reference frame, and what screening found.

    Frames are counted as they were opened, and those that were left out still have an entry.
    """

    matrices: Doubles
    """(N, 3, 3). From the reference's pixel centres (x, y, 1) to each frame's, both as stored."""
    scores: tuple[float | None, ...]
    """How well each frame matched its neighbour, from 0 to 1; None where nothing was measured."""
    gains: Doubles
    """(N, colours). The factors on each frame's values that even out the exposure."""
    reference: int
    model: str
    shape: tuple[int, int]
    """Height and width of the reference frame."""
    notices: tuple[str, ...] = ()
    order: tuple[int, ...] = ()
    """The frames to fuse, in focus order. By default all of them, as they come."""
    fields: dict[int, Floats] = field(default_factory=dict, repr=False)
    """The local shifts of those frames that have any; see `align.field`."""
    blemishes: Blemishes = field(default_factory=Blemishes, repr=False)
    actions: tuple[Action, ...] = ()
    treatments: dict[int, Treatment] = field(default_factory=dict, repr=False)
    """Of those frames that need any."""
    signal: Signal | None = None
    """As it was measured on the frames that the survey found sharpest."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "order", self.order or tuple(range(len(self.matrices))))

    def edges(self, index: int, shape: geometry.Shape) -> Doubles:
        """The `geometry.edges` of a frame of this shape, in pixels of the reference."""
        valid = self.treatments.get(index, Treatment()).valid or Region(0, 0, *shape)
        into_valid = geometry.shift(-valid.left, -valid.top) @ self.matrices[index]
        edges = geometry.edges(into_valid, valid.shape)
        if index in self.fields:
            return shift_field.tightened(edges, self.fields[index], self.shape)
        return edges

    def treated(self, values: Mapping[int, Any], name: str) -> Self:
        """With one part of the treatment of some frames set."""
        new = {
            i: replace(self.treatments.get(i, Treatment()), **{name: v}) for i, v in values.items()
        }
        return replace(self, treatments=self.treatments | new)

    def to_dict(self) -> dict[str, Any]:
        frames = zip(self.matrices.tolist(), self.scores, self.gains.tolist(), strict=True)
        content = {
            "model": self.model,
            "reference": self.reference,
            "shape": list(self.shape),
            "frames": [{"matrix": m, "score": score, "gains": gains} for m, score, gains in frames],
            "order": list(self.order),
            "fields": {
                str(i): grids.to_dict(shifts, "shifts") for i, shifts in self.fields.items()
            },
            "blemishes": self.blemishes.to_dict(),
            "actions": [{"kind": k, "frames": list(f), "text": t} for k, f, t in self.actions],
            "notices": list(self.notices),
            "treatments": {str(i): own.to_dict() for i, own in self.treatments.items()},
            "signal": self.signal and asdict(self.signal),
        }
        return FORMAT.stamped(content)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        io.check_output(Path(path), overwrite=overwrite)
        io.write_json(Path(path), self.to_dict())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a saved alignment, or the one inside a report."""
        with FORMAT.reading(Path(path), _own_part) as saved:
            frames = saved["frames"]
            height, width = saved["shape"]
            return cls(
                np.array([frame["matrix"] for frame in frames], float).reshape(len(frames), 3, 3),
                tuple(frame["score"] for frame in frames),
                np.array([frame["gains"] for frame in frames], float).reshape(len(frames), -1),
                int(saved["reference"]),
                str(saved["model"]),
                (int(height), int(width)),
                tuple(saved["notices"]),
                tuple(map(int, saved.get("order", ()))),
                {int(i): grids.from_dict(f, "shifts") for i, f in saved.get("fields", {}).items()},
                Blemishes.from_dict(saved.get("blemishes", {})),
                tuple(
                    Action(str(action["kind"]), tuple(action["frames"]), str(action["text"]))
                    for action in saved.get("actions", ())
                ),
                {int(i): Treatment.from_dict(own) for i, own in saved["treatments"].items()},
                saved["signal"] and Signal(**saved["signal"]),
            )

    def check_fits(self, frames: Frames) -> None:
        count = len(frames)
        if (
            (self.matrices.shape, self.gains.shape) != ((count, 3, 3), (count, frames.colours))
            or not 0 <= self.reference < count
            or frames[self.reference].shape != self.shape
            or len(set(self.order) & set(range(count))) != len(self.order)
            or not all(own.fits(frames.colours) for own in self.treatments.values())
            or not all(self.blemishes.fit(frames[index].shape) for index in self.order)
            or not all(
                min(shifts.shape) >= 2 == shifts.shape[2] and np.abs(shifts).max() < max(self.shape)
                for shifts in self.fields.values()
            )
        ):
            raise InputError(
                f"{frames[0].name}: the alignment is for other frames ({len(self.matrices)} of "
                f"{self.shape[1]} x {self.shape[0]} px); register these ones"
            )
        for frame, matrix, gains in zip(frames, self.matrices, self.gains, strict=True):
            if not (geometry.is_plausible(matrix, self.shape) and np.isfinite(gains).all()):
                raise InputError(
                    f"{frame.name}: is turned, scaled or moved too far from the reference frame; "
                    "leave it out, or stack without alignment"
                )


def _own_part(path: Path) -> Any:
    saved = json.loads(path.read_bytes())
    return saved.get("alignment", saved)
