"""The stacks that were asked for, and the project file of each."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from allsharp import io
from allsharp.batch import is_batch_folder, read_batch
from allsharp.errors import InputError
from allsharp.io.discovery import expanded
from allsharp.io.frames import Frames
from allsharp.options.reading import reading_options
from allsharp.retouch.project import SUFFIX, Project, Setup, fingerprint

_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]|^\.+')
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Entry:
    name: str
    setup: Setup
    asked: Mapping[str, Any]
    """Options from the command line, which win over those of a saved project."""
    status: str | None = None
    """What a batch made of it."""
    project: Path | None = None
    """The file, if it was named."""

    def open(self, folder: Path) -> tuple[Project, Path, Frames]:
        """The project that was begun on these frames in `folder`, or else a new one."""
        if self.project:
            saved = self._as_asked(Project.load(self.project))
            if not saved.fits(frames := saved.setup.open()):
                raise InputError(
                    f"{self.project}: was made with other frames than there are now; "
                    "put them back, or open their folder to start afresh"
                )
            return saved, self.project, frames
        fresh = self._as_asked(Project(self.setup))
        stem = _UNSAFE.sub("_", self.name)[:_LONGEST_NAME]
        paths = (folder / f"{stem}{f'-{n}' * (n > 1)}{SUFFIX}" for n in count(1))
        while (path := next(paths)).exists():
            if _same_input((saved := Project.load(path)).setup, fresh.setup):
                saved = self._as_asked(saved)
                if saved.fits(frames := saved.setup.open()):
                    return saved, path, frames
        frames = fresh.setup.open()
        return replace(fresh, frames=fingerprint(frames)), path, frames

    def _as_asked(self, project: Project) -> Project:
        setup = project.setup.with_method(self.asked.get("method", project.setup.method))
        return replace(project, setup=replace(setup, options={**setup.options, **self.asked}))


def entries(inputs: Sequence[Path], options: Mapping[str, Any]) -> list[Entry]:
    """A batch's stacks come worst first."""
    paths = tuple(Path(os.path.abspath(path)) for path in expanded(inputs))  # noqa: PTH100
    first = paths[0]
    if len(paths) == 1 and first.suffix == ".json":
        name = first.name.removesuffix(SUFFIX)
        return [Entry(name, Project.load(first).setup, options, project=first)]
    if len(paths) == 1 and is_batch_folder(first):
        if not (records := read_batch(first)):
            raise InputError(f"{first}: the batch has no stacks yet; open it once it has")
        setups = (Setup(tuple(map(Path, r.inputs)), r.options, part=r.part) for r in records)
        pairs = zip(records, setups, strict=True)
        return [Entry(record.name, setup, options, record.status) for record, setup in pairs]
    name = first.parent.name if len(paths) > 1 else first.name if first.is_dir() else first.stem
    parts = len(io.open_stacks(inputs, **reading_options(options)))
    if parts == 1:
        return [Entry(name or "stack", Setup(paths), options)]
    return [Entry(f"{name}-{part}", Setup(paths, part=part), options) for part in range(parts)]


def _same_input(first: Setup, second: Setup) -> bool:
    one, other = (
        ([path.resolve() for path in setup.inputs], setup.part, setup.options.get("frames"))
        for setup in (first, second)
    )
    return one == other
