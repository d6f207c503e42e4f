"""A JSON report as a recipe: checking its inputs, and making the same picture again."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any, Self

from allsharp import io
from allsharp.base.progress import Progress
from allsharp.errors import InputError, OptionError
from allsharp.io.frames import Frames
from allsharp.io.hashes import sha256
from allsharp.options.reading import BEFORE_LOOKS, InputOptions
from allsharp.output.provenance import FILE_SETTINGS, RECIPE, REPORT, REPORTS, place_of
from allsharp.output.result import Result
from allsharp.run.description import MACHINE_OPTIONS, Run
from allsharp.survey.align.alignment import Alignment
from allsharp.version import __version__

_MOST_NAMED = 50


@dataclass(frozen=True)
class Recipe:
    """A JSON report that has been read, and whose inputs are unchanged."""

    path: Path
    reports: list[dict[str, Any]]
    """One for each stack. They share their options."""
    inputs: dict[str, list[Path]]
    """The files for "frames" and for options such as "dark"."""

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], moved_to: Iterable[str | os.PathLike[str]] = ()
    ) -> Self:
        """Read it and check every input. Files are also sought by name in `moved_to`."""
        path, places = Path(path), [Path(place) for place in moved_to]
        with REPORTS.reading(path, _as_several) as stored:
            reports = [REPORT.upgraded(report, path) for report in stored["stacks"]]
            hashes: dict[str, dict[Path, str]] = {}
            for report in reports:
                report["input"] = BEFORE_LOOKS | report["input"]
                for role, files in RECIPE.upgraded(report["recipe"], path)["inputs"].items():
                    hashes.setdefault(role, {}).update(
                        (_sought(file["path"], places, role), file["sha256"]) for file in files
                    )
        if lost := [role for role, files in hashes.items() if not files]:
            raise InputError(f"{path}: its {lost[0]} came from memory; stack from files instead")
        checks = (_fault(*item) for files in hashes.values() for item in files.items())
        if faults := list(filter(None, checks)):
            more = f" and {len(faults) - _MOST_NAMED} more" * (len(faults) > _MOST_NAMED)
            raise InputError(
                f"{path}: {', '.join(faults[:_MOST_NAMED])}{more}; "
                "restore the files, or give the folder that holds the originals as INPUT"
            )
        return cls(path, reports, {role: list(files) for role, files in hashes.items()})

    @property
    def description(self) -> Run:
        """The run that it records. Its frames are those that `open` and `stacks` give."""
        with REPORT.understanding(self.path):
            first = self.reports[0]  # one that names no optics was made as by a camera
            options = {"optics": "camera", **first["options"], **first["settings"]}
            for role, files in self.inputs.items():
                options[role] = files[0] if role in FILE_SETTINGS else files
            dropped = {"frames", *MACHINE_OPTIONS}
            kept = {name: value for name, value in options.items() if name not in dropped}
            return Run(tuple(self.inputs["frames"]), kept)

    @property
    def files(self) -> list[Path]:
        """Its own, and all that it names."""
        return [self.path, *(path for files in self.inputs.values() for path in files)]

    def changed(self, **changes: Any) -> Run:
        """The run, with options that replace recorded ones."""
        if reading := InputOptions.among(changes):
            raise OptionError(f"--recipe decides how the frames are read; leave out {min(reading)}")
        return self.description.changed(**changes)

    def open(self) -> Frames:
        """The frames of its one stack, chosen and read as they were then."""
        if len(self.reports) > 1:
            raise InputError(f"{self.path}: is for {len(self.reports)} stacks; use Recipe.stacks")
        with REPORT.understanding(self.path):
            report, files = self.reports[0], self.inputs["frames"]
            wanted, reading = report["recipe"]["stack"], InputOptions(**report["input"])
            indices = [int(frame["index"]) for frame in report["frames"]]
            if wanted is None:  # only the chosen files are listed
                found = io.open_frames(files, **{**asdict(reading), "frames": None})
                numbered = [replace(f, index=i) for f, i in zip(found, indices, strict=True)]
                return Frames(numbered, orientation=report["orientation"], options=reading)
            stacks = io.open_stacks(files, **asdict(reading))
            placed = [each for each in stacks if each.calibration.place == wanted["place"]]
            found = max(placed, key=lambda each: place_of(each) == wanted)
            positions = {frame.index: position for position, frame in enumerate(found)}
            return found.take(positions[index] for index in indices)

    def stacks(self) -> Sequence[Frames]:
        """The frames of each of its stacks."""
        if len(self.reports) == 1:
            return [self.open()]
        with REPORT.understanding(self.path):
            return io.open_stacks(self.inputs["frames"], **self.reports[0]["input"])

    def run(
        self, frames: Frames | None = None, *, progress: Progress | None = None, **changes: Any
    ) -> Result:
        """The result for one of `stacks`. `changes` are options that replace recorded ones."""
        return self.replay(self.changed(**changes), frames or self.open(), progress)

    def replay(self, run: Run, frames: Frames, progress: Progress | None) -> Result:
        """Stack under `run`, which comes from `changed`."""
        with REPORT.understanding(self.path):
            place = place_of(frames)
            report = max(self.reports, key=lambda each: each["recipe"]["stack"] == place)
            recorded, version = _geometry(report["alignment"]), report["allsharp"]
        result = run.stack(frames, progress)
        on_any_machine: dict[str, Any] = dict.fromkeys(("device", *MACHINE_OPTIONS))
        asked, then = (each.changed(**on_any_machine) for each in (run, self.description))
        strayed = (
            asked.keywords == then.keywords and _geometry(result.alignment.to_dict()) != recorded
        )
        if strayed and len(self.reports) == 1:
            # Another version or processor measured otherwise; the recorded transforms decide.
            result = run.stack(frames, progress, Alignment.load(self.path))
            result.report.update(verdict=report.get("verdict"))
        elif strayed:
            result.report["notices"].append(f"{self.path}: the frames align otherwise this time")
        if version != __version__:
            result.report["notices"].append(
                f"{self.path}: is from allsharp {version}, so the picture may differ a little"
            )
        return result


def _geometry(alignment: dict[str, Any]) -> object:
    texts = ("actions", "notices")  # they name files, which may have moved
    return json.loads(json.dumps({k: v for k, v in alignment.items() if k not in texts}))


def _sought(stored: str, places: list[Path], role: str) -> Path:
    path, on_windows = Path(stored), PureWindowsPath(stored)
    name = on_windows.name if on_windows.drive else path.name
    if role != "frames" and path.exists():  # a dark frame may be named like one of the stack's
        return path
    candidates = (place if place.name == name else place / name for place in places)
    return next(filter(os.path.exists, candidates), path)


def _fault(path: Path, expected: str) -> str:
    if not (path.is_file() or path.is_dir()):
        return f"{path} is missing"
    return f"{path} has changed" * (sha256(path) != expected)


def _as_several(path: Path) -> Any:
    stored = json.loads(path.read_bytes())
    return stored if "stacks" in stored else REPORTS.stamped({"stacks": [stored]})
