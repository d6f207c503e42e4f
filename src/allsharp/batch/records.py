"""What a batch folder remembers of each stack: one small JSON file, replaced whole."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple

from allsharp.base.stored import Content, Format, Unreadable
from allsharp.errors import InputError
from allsharp.run.description import Run
from allsharp.run.identity import Identity

SUBFOLDER = "allsharp"
STATUSES = ("failed", "reshoot", "review", "unjudged", "pass")
"""Worst first."""


@dataclass(frozen=True)
class Record:
    """One stack of a batch. Input paths are absolute."""

    folder: Path
    """The batch's output folder. It is not stored, so the folder may be moved."""
    name: str
    source: str
    """The folder or file in which the stack was found."""
    run: Run
    picture: str | None = None
    """The name of the result."""
    files: dict[str, list[Any]] = field(default_factory=dict)
    """The size and SHA-256 of all that was written, by path within `folder`."""
    others: list[list[Any]] = field(default_factory=list)
    """Path, size and SHA-256 of what else batch wrote for it, under other options."""
    verdict: dict[str, Any] | None = None
    """The grade and the reasons, as in the report."""
    error: str | None = None
    """Why the last attempt failed. The files of an earlier success stay."""
    notices: list[str] = field(default_factory=list)
    frames: int = 0
    seconds: float = 0.0
    title: str = ""
    """What it was named after."""
    request: str = ""
    """A digest of all that decides the outputs, apart from the inputs."""
    stamp: str = ""
    """A digest of the inputs' sizes and times."""
    content: str = ""
    hashes: list[str] = field(default_factory=list)
    """With `content`, the `identity` of the inputs that the result was made from."""

    @property
    def identity(self) -> Identity:
        return Identity(self.content, self.hashes)

    @property
    def written(self) -> list[list[Any]]:
        """`files` and `others` together, in the form of `others`."""
        return [*([name, *sealed] for name, sealed in self.files.items()), *self.others]

    @property
    def status(self) -> str:
        """One of `STATUSES`."""
        if self.error is not None:
            return "failed"
        return str(self.verdict["grade"]) if self.verdict else "unjudged"

    @property
    def reasons(self) -> list[str]:
        if self.error is not None:
            return [self.error]
        return [reason["text"] for reason in self.verdict["reasons"]] if self.verdict else []

    @property
    def result(self) -> Path | None:
        return self.folder / self.picture if self.picture else None

    @property
    def report(self) -> Path | None:
        return self.folder / side_file("reports", self.name, ".json") if self.picture else None

    @property
    def thumbnail(self) -> Path | None:
        return self.folder / side_file("thumbnails", self.name, ".jpg") if self.picture else None

    @property
    def path(self) -> Path:
        return self.folder / side_file("state", self.name, ".json")

    def to_dict(self) -> dict[str, Any]:
        stored = {name: value for name, value in vars(self).items() if name != "folder"}
        return FORMAT.stamped(stored | {"run": self.run.to_dict()})


class Standing(NamedTuple):
    """Results that are still good if the inputs have this content, and no file was cut short."""

    content: str
    shrunk: list[Path]


def side_file(kind: str, name: str, suffix: str = "") -> str:
    return f"{SUBFOLDER}/{kind}/{name}{suffix}"


def seal(path: Path) -> list[Any]:
    """A file's entry in `Record.files`."""
    with path.open("rb") as file:
        return [path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest()]


def is_batch_folder(folder: str | os.PathLike[str]) -> bool:
    """Whether `allsharp batch` has written there."""
    return os.path.isdir(Path(folder, SUBFOLDER, "state"))  # noqa: PTH112 (it never raises)


def read_batch(folder: str | os.PathLike[str]) -> list[Record]:
    """The stacks of a batch's output folder, worst first. A run may be under way there."""
    if not is_batch_folder(folder):
        raise InputError(f"{folder}: holds no batch; give the folder that allsharp batch wrote")
    folder, records = Path(folder).absolute(), []
    for path in (folder / SUBFOLDER / "state").glob("[!.]*.json"):
        # A damaged record proves nothing, so its stack is done again.
        with suppress(Unreadable):
            records.append(_load(folder, path))
    return worst_first(records)


def worst_first(records: list[Record]) -> list[Record]:
    def badness(record: Record) -> tuple[int, float, str]:
        reasons = record.verdict["reasons"] if record.verdict else []
        return STATUSES.index(record.status), -sum(r["share"] for r in reasons), record.name

    return sorted(records, key=badness)


def _load(folder: Path, path: Path) -> Record:
    with FORMAT.reading(path) as stored:
        facts = {name: value for name, value in stored.items() if name not in ("format", "version")}
        record = Record(folder, run=Run.from_dict(facts.pop("run")), **facts)
        worst_first([record])  # raises unless the verdict is whole
        names = [record.picture or "-", *(name for name, _, _ in record.written)]
        if record.path != path or not all(map(_stays_inside, names)):
            raise ValueError("the record is not this folder's")
    return record


def _from_version_1(stored: Content, path: Path) -> Content:
    """It kept the hashes of single inputs in the stack's report alone."""
    hashes = []
    with suppress(OSError, ValueError, LookupError, TypeError):
        report = json.loads((path.parents[1] / "reports" / path.name).read_bytes())
        hashes = [str(file["sha256"]) for file in report["recipe"]["inputs"]["frames"]]
    run = {name: stored[name] for name in ("inputs", "part", "options")}
    kept = {name: value for name, value in stored.items() if name not in (*run, "shot", "sizes")}
    return kept | {"run": run, "hashes": hashes}


def _stays_inside(name: str) -> bool:
    return not any(
        path.anchor or ".." in path.parts for path in (PurePosixPath(name), PureWindowsPath(name))
    )


FORMAT = Format(
    name="allsharp-batch",
    version=2,
    refusal="is no record of a batch; remove it",
    migrations={1: _from_version_1},
)
