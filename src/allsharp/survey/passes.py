"""One registration of the frames, and what screening has done about it so far."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, Self

from allsharp.base.pixels import Floats
from allsharp.io.frames import Frames
from allsharp.survey.align.alignment import Action, Alignment
from allsharp.survey.evidence import Evidence
from allsharp.survey.linking import Linker, Step

_MOST_NAMED = 6


@dataclass(frozen=True)
class Pass:
    """Of the frames at the positions `order`, which it counts from 0 as places."""

    order: list[int]
    linker: Linker
    steps: list[Step]
    alignment: Alignment
    evidence: Evidence | None

    @property
    def greys(self) -> list[Floats]:
        return [self.linker.greys[place] for place in sorted(self.linker.greys)]

    def but(self, **changes: Any) -> Self:
        return replace(self, alignment=replace(self.alignment, **changes))

    def treated(self, values: Mapping[int, Any], name: str) -> Self:
        return replace(self, alignment=self.alignment.treated(values, name))

    def noted(self, kind: str, text: str, places: Iterable[int] = ()) -> Self:
        action = Action(kind, tuple(self.order[place] for place in places), text)
        return self.but(actions=(*self.alignment.actions, action))


def names(frames: Frames, indices: Sequence[int]) -> str:
    listed = ", ".join(PurePath(frames[index].name).name for index in indices[:_MOST_NAMED])
    more = len(indices) - _MOST_NAMED
    return f"{listed} and {more} more" if more > 0 else listed
