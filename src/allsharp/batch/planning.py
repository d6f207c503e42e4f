"""From an input to its stacks. The workers look into the folders, so a bad file ends no run."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from allsharp.base.progress import Progress, Stage
from allsharp.batch import walk
from allsharp.batch.found import Contents, Found, Rules
from allsharp.batch.pools import Pool, outcomes
from allsharp.batch.request import Request
from allsharp.batch.tasks import Failure, Task
from allsharp.run.identity import digest


@dataclass
class Planner:
    source: Path
    output: Path
    request: Request
    min_frames: int
    watching: bool
    notify: Callable[[str], None]
    _known: dict[Path, tuple[str, Contents]] = field(default_factory=dict)

    def look(self, pool: Pool, progress: Progress | None) -> Contents:
        """All that the input holds now. Only folders that changed are looked into again."""
        skipped = [self.output, *self.request.run.files]
        listed = dict(walk.folders(self.source, skipped, self.notify))
        for path in self.request.run.files:
            if path.name in listed.get(path.parent, ()) and len(listed[path.parent]) > 1:
                listed[path.parent].remove(path.name)
        flat = list(listed) == [self.source]
        states = {f: _state(f, names) if self.watching else "" for f, names in listed.items()}
        fresh = [f for f in listed if f not in self._known or self._known[f][0] != states[f]]
        rules = {f: Rules(self.min_frames, flat, self.watching and f == self.source) for f in fresh}
        tasks = ((f, Task("look", f, listed[f], rules[f], self.request)) for f in fresh)
        stage = Stage(progress if fresh else None, "planning", len(fresh))
        for folder, contents in outcomes(pool, tasks):
            if isinstance(contents, Failure):
                contents = Contents([Found(folder.name, folder, error=str(contents.error))])
            self._known[folder] = states[folder], contents
            stage.advance()
        self._known = {folder: self._known[folder] for folder in listed}
        return Contents(
            [stack for _, contents in self._known.values() for stack in contents.stacks],
            [path for _, contents in self._known.values() for path in contents.singles],
        )


def _state(folder: Path, names: list[str]) -> str:
    paths = [folder / name for name in names]
    paths += [part for path in paths if path.suffix == ".zarr" for part in path.rglob("*")]
    facts = []
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            facts.append((os.fspath(path), status.st_size, status.st_mtime_ns))
    return digest(facts)
