"""The stacks that were asked for, and the project file of each."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from allsharp.base.files import portable
from allsharp.batch import is_batch_folder, read_batch
from allsharp.errors import InputError
from allsharp.io.calibration import Calibration
from allsharp.io.discovery import expanded
from allsharp.io.frames import Frames
from allsharp.retouch import carrying
from allsharp.retouch.project import SUFFIX, Project
from allsharp.run.description import MACHINE_OPTIONS, Run
from allsharp.run.fingerprint import Fingerprint, Recogniser

_LONGEST_NAME = 120  # bytes
_AXES = {"T": "time point", "P": "position", "M": "tile"}


class Opened(NamedTuple):
    project: Project
    path: Path
    """Where it is to be saved."""
    frames: Frames
    notices: list[str]


@dataclass(frozen=True)
class Entry:
    name: str
    run: Run
    asked: Mapping[str, Any]
    """Options from the command line, which win over those of a saved project."""
    status: str | None = None
    """What a batch made of it."""
    project: Path | None = None
    """The file, if it was named."""
    label: str = ""
    """Where and when it was taken, if its file holds several stacks."""

    def open(self, folder: Path) -> Opened:
        """The project that was begun on these frames in `folder`, or else a new one."""
        if self.project:
            saved = Project.load(self.project)
            found, frames = carrying.opened(replace(saved, run=saved.run.changed(**self.asked)))
            return self._continued(found, self.project, folder, frames, [])
        fresh = self.run.changed(**self.asked)
        frames = fresh.open()
        matches, notices = self._search(folder, fresh, Recogniser(frames))
        if not matches:
            project = Project(fresh, frames=Fingerprint.of(frames))
            return Opened(project, self._free_path(folder), frames, notices)
        (path, found), *others = matches
        notices += [
            _passed_over(p, f"{path.name} fits better") for p, o in others if o.project.strokes
        ]
        run = replace(found.project.run, inputs=fresh.inputs)
        run = run.changed(**{**self.asked, "frames": fresh.reading.get("frames")})
        frames = frames if run.reading == fresh.reading else run.open()
        found = found._replace(project=replace(found.project, run=run))
        return self._continued(found, path, folder, frames, notices)

    def _search(
        self, folder: Path, fresh: Run, known: Recogniser
    ) -> tuple[list[tuple[Path, carrying.Carried]], list[str]]:
        """The projects on these frames, the best first, and notices of those that only seem so."""
        places = {os.path.realpath(p) for file in known.frames.paths for p in (file, file.parent)}
        matches, notices = [], []
        for path in sorted(folder.glob(f"*{SUFFIX}")):
            named_alike = bool(re.fullmatch(rf"{re.escape(self._stem)}(-\d+)?{SUFFIX}", path.name))
            try:
                saved = Project.load(path)
            except InputError as error:
                notices += [str(error)] * named_alike
                continue
            if saved.run.part != fresh.part:
                continue
            in_place = any(os.path.realpath(each) in places for each in saved.run.inputs)
            if found := carrying.carried(saved, known, in_place=in_place):
                rank = found.is_same, in_place, bool(saved.strokes), path.stat().st_mtime
                matches.append((rank, path, found))
            elif saved.strokes and (in_place or named_alike):
                why = "its strokes were painted on other photographs"
                if saved.frames is None:
                    why = "its frames have moved or changed; put them back and open it once"
                notices.append(_passed_over(path, why))
        matches.sort(key=lambda match: match[0], reverse=True)
        return [(path, found) for _, path, found in matches], notices

    def _continued(
        self, found: carrying.Carried, path: Path, folder: Path, frames: Frames, notices: list[str]
    ) -> Opened:
        """Renumbered strokes go into a new file, so that the old one still fits the old frames."""
        if not found.is_same:
            earlier, path = path, self._free_path(folder)
            notices.append(f"the frames have changed, so {earlier.name} goes on as {path.name}")
        return Opened(found.project, path, frames, notices + found.notices)

    @property
    def _stem(self) -> str:
        return portable(self.name, _LONGEST_NAME)

    def _free_path(self, folder: Path) -> Path:
        paths = (folder / f"{self._stem}{f'-{n}' * (n > 1)}{SUFFIX}" for n in count(1))
        return next(path for path in paths if not os.path.lexists(path))


def entries(inputs: Sequence[Path], options: Mapping[str, Any]) -> list[Entry]:
    """A batch's stacks come worst first."""
    paths = tuple(Path(os.path.abspath(path)) for path in expanded(inputs))  # noqa: PTH100
    first = paths[0]
    if len(paths) == 1 and first.suffix == ".json":
        name = first.name.removesuffix(SUFFIX)
        return [Entry(name, Project.load(first).run, options, project=first)]
    if len(paths) == 1 and is_batch_folder(first):
        if not (records := read_batch(first)):
            raise InputError(f"{first}: the batch has no stacks yet; open it once it has")
        anywhere: dict[str, Any] = dict.fromkeys(MACHINE_OPTIONS)
        return [Entry(r.name, r.run.changed(**anywhere), options, r.status) for r in records]
    name = first.parent.name if len(paths) > 1 else first.name if first.is_dir() else first.stem
    stacks = Run(inputs, options).stacks()
    if len(stacks) == 1:
        return [Entry(name or "stack", Run(paths), options)]
    title = name.removesuffix(".ome")
    several = stacks[0].calibration.series != stacks[-1].calibration.series
    labels = (_label(frames.calibration, several_series=several) for frames in stacks)
    return [
        Entry(f"{name}-{part}", Run(paths, part=part), options, label=f"{title}: {label}")
        for part, label in enumerate(labels)
    ]


def _label(known: Calibration, *, several_series: bool) -> str:
    """Such as "well B3, time point 2 (8.3 s)". People count from 1."""
    well = known.well and f"well {known.well.replace('/', '')}"
    words = [known.series_name or well or f"position {known.series + 1}"] * several_series
    for axis, index in known.place.items():
        when = f" ({round(index * known.time_step, 1):g} s)" if known.time_step else ""
        words.append(f"{_AXES.get(axis, axis)} {index + 1}{when * (axis == 'T')}")
    return ", ".join(words)


def _passed_over(path: Path, why: str) -> str:
    return f"{path.name} was passed over: {why}"
