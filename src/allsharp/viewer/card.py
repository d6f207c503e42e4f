"""A card's stacks: found as `allsharp batch` finds them, corrected by hand, and fused."""

import secrets
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from allsharp import batch
from allsharp.base.files import portable
from allsharp.base.progress import Progress
from allsharp.batch.found import Found
from allsharp.errors import AllsharpError, Cancelled, OptionError
from allsharp.fusion.memory import Budget
from allsharp.io import discovery
from allsharp.output.outputs import Outputs
from allsharp.run.description import Run
from allsharp.viewer import previews
from allsharp.viewer.browsing import can_open
from allsharp.viewer.catalogue import Entry
from allsharp.viewer.look import Look

Shot = tuple[Path, ...]
"""The files of one exposure, such as its RAW and its JPEG."""

_LONGEST_NAME = 120  # bytes


@dataclass(frozen=True)
class Group:
    """One row of the card: a stack, or shots that are in none."""

    name: str
    shots: tuple[Shot, ...]
    frames: int
    ending: str = ".tif"
    """That of a result in the frames' own format."""
    part: int | None = None
    is_whole: bool = False
    """Whether its files say what belongs to it, so that it is neither split nor joined."""
    wanted: bool = True
    note: str = ""
    status: str = ""
    """Once it is fused, the verdict's grade, "unjudged" or "failed"."""
    picture: str = ""

    def run(self, like: Run) -> Run:
        inputs = tuple(path for shot in self.shots for path in shot)
        return replace(like, inputs=inputs, part=self.part)

    def of(self, shots: tuple[Shot, ...]) -> Group:
        """Other shots, which are yet to be fused."""
        return Group(shots[0][0].stem, shots, len(shots), self.ending, wanted=len(shots) > 1)


class Card:
    def __init__(self, source: Path, folder: Path, run: Run, progress: Progress) -> None:
        """`run` has the options and no inputs. Nothing is written yet."""
        plan = batch.run_batch(
            source,
            folder,
            dry_run=True,
            threads=run.options.threads,
            progress=progress,
            **run.reading,
        )
        groups = [_of_stack(each.name, each.stack) for each in plan.planned]
        groups += _of_the_rest(plan.left_alone)
        firsts = discovery.naturally(list({group.shots[0][0] for group in groups}))
        places = {path: place for place, path in enumerate(firsts)}
        self.source, self.run = source, run
        self._decoding = threading.Lock()
        self._lay_out(sorted(groups, key=lambda group: places[group.shots[0][0]]))
        self.fusing: int | None = None

    def describe(self) -> dict[str, Any]:
        shown = ("name", "frames", "wanted", "note", "status", "picture")
        return {
            "name": self.name,
            "source": str(self.source),
            "fusing": self.fusing,
            "groups": [
                {key: getattr(group, key) for key in shown} | {"whole": group.is_whole}
                for group in self.groups
            ],
        }

    def thumbnail(self, place: int, shot: int) -> bytes:
        group = self._group(place)
        if not 0 <= shot < len(group.shots):
            raise OptionError(f"there is no shot {shot}; reload the page")
        with self._decoding:  # one at a time, as some formats decode at full size
            if group.is_whole:
                frames = group.run(self.run).open()
            else:
                jpegs = (p for p in group.shots[shot] if discovery.is_among(p, discovery.JPEGS))
                frames = Run((next(jpegs, group.shots[shot][0]),)).open()
            return previews.thumbnail(frames, len(frames) // 2, Look(frames))

    def split(self, place: int, shot: int) -> None:
        """The shot becomes the first of a new stack."""
        group = self._group(place)
        if group.is_whole or not 0 < shot < len(group.shots):
            raise OptionError(f"{group.name} cannot be split there; choose between two shots")
        halves = group.of(group.shots[:shot]), group.of(group.shots[shot:])
        self._lay_out([*self.groups[:place], *halves, *self.groups[place + 1 :]])

    def join(self, place: int) -> None:
        """With the one before it."""
        first, second = self._group(place - 1), self._group(place)
        if first.is_whole or second.is_whole:
            raise OptionError("a z-stack or a video is a whole stack; join only runs of shots")
        joined = max(first, second, key=lambda g: g.frames).of(first.shots + second.shots)
        self._lay_out([*self.groups[: place - 1], joined, *self.groups[place + 1 :]])

    def want(self, place: int, wanted: bool) -> None:
        self.groups[place] = replace(self._group(place), wanted=wanted)

    def fuse(self, folder: Path, ending: str, progress: Progress) -> None:
        """Each one that is wanted, and is then no longer. One that fails stops no other."""
        try:
            for place, group in enumerate(self.groups):
                if group.wanted:
                    self.fusing = place
                    self.groups[place] = self._fused(group, folder, ending, progress)
        finally:
            self.fusing = None

    def entries(self, asked: Mapping[str, Any]) -> list[Entry]:
        """For the viewer, one for each group."""
        return [Entry(g.name, g.run(Run()), asked, g.status or None) for g in self.groups]

    def _fused(self, group: Group, folder: Path, ending: str, progress: Progress) -> Group:
        stem, ending = portable(group.name, _LONGEST_NAME), ending or group.ending
        paths = (folder / f"{stem}{f'-{n}' * (n > 1)}{ending}" for n in count(1))
        path, run = next(p for p in paths if not p.exists()), group.run(self.run)
        try:
            frames = run.open()
            Outputs(path).check([frames], Budget(), exact=False, overwrite=False, inputs=run.inputs)
            result = run.stack(frames, progress)
            result.save(path, progress=progress)
        except Cancelled:
            raise
        except AllsharpError as error:
            return replace(group, status="failed", note=str(error))
        verdict = result.verdict or {"grade": "unjudged", "reasons": []}
        note = "; ".join(reason["text"] for reason in verdict["reasons"])
        return replace(group, status=verdict["grade"], note=note, picture=path.name, wanted=False)

    def _group(self, place: int) -> Group:
        if not 0 <= place < len(self.groups):
            raise OptionError(f"there is no stack {place}; choose one from the list")
        return self.groups[place]

    def _lay_out(self, groups: list[Group]) -> None:
        # The name tells a request about these rows from one about the rows as they were.
        self.groups, self.name = groups, secrets.token_hex(4)


def _of_stack(name: str, found: Found) -> Group:
    inputs = found.inputs or (found.source,)
    shots = _shots(inputs)
    is_whole = found.part is not None or len(shots) != found.frames
    group = Group(name, shots, found.frames, found.suffix, found.part, is_whole)
    if is_whole:
        group = replace(group, shots=(inputs,))
    return replace(group, status="failed", note=found.error, wanted=False) if found.error else group


def _of_the_rest(left_alone: dict[Path, str]) -> Iterator[Group]:
    """A row for each, so that any of them can be joined to a stack."""

    @cache
    def twins(folder: Path) -> dict[Path, Shot]:
        shots = _shots(sorted(filter(can_open, folder.iterdir())))
        return {path: shot for shot in shots for path in shot}

    for path, why in left_alone.items():
        shot = twins(path.parent).get(path, (path,))
        ending = ".jpg" if all(discovery.is_among(p, discovery.JPEGS) for p in shot) else ".tif"
        is_whole = discovery.is_among(path, discovery.VIDEOS)
        yield Group(path.stem, (shot,), 1, ending, is_whole=is_whole, wanted=False, note=why)


def _shots(files: Sequence[Path]) -> tuple[Shot, ...]:
    twins = defaultdict(list)
    for path in files:
        twins[path.with_suffix("")].append(path)
    return tuple(map(tuple, twins.values()))
