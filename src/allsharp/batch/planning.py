"""From an input to its stacks. The workers look into the folders, so a bad file ends no run."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from allsharp.base.progress import Progress, Stage
from allsharp.batch import plates, seams, walk
from allsharp.batch.found import Contents, Found, Rules, Splitting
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
    splitting: Splitting
    watching: bool
    notify: Callable[[str], None]
    _known: dict[Path, tuple[str, Contents]] = field(default_factory=dict)
    _seams: dict[tuple[Path, ...], Contents] = field(default_factory=dict)

    def look(self, pool: Pool, progress: Progress | None) -> Contents:
        """All that the input holds now. Only folders that changed are looked into again."""
        skipped = [self.output, *self.request.run.files]
        listed = dict(walk.folders(self.source, skipped, self.notify))
        for path in self.request.run.files:
            if path.name in listed.get(path.parent, ()) and len(listed[path.parent]) > 1:
                listed[path.parent].remove(path.name)
        listed = plates.joined(listed, self.source, self.request.run.reading.get("pattern"))
        flat = list(listed) == [self.source]
        states = {f: _state(f, names) if self.watching else "" for f, names in listed.items()}
        fresh = [f for f in listed if f not in self._known or self._known[f][0] != states[f]]
        usual = Rules(self.min_frames, self.splitting, is_flat=flat, is_filling=False)
        rules = {f: replace(usual, is_filling=self.watching and f == self.source) for f in fresh}
        tasks = ((f, Task("look", f, listed[f], rules[f], self.request)) for f in fresh)
        stage = Stage(progress if fresh else None, "planning", len(fresh))
        for folder, contents in outcomes(pool, tasks):
            if isinstance(contents, Failure):
                contents = Contents([Found(folder.name, folder, error=str(contents.error))])
            self._known[folder] = states[folder], contents
            stage.advance()
        self._known = {folder: self._known[folder] for folder in listed}
        if fresh:
            self._seams.clear()
        folders = {folder: contents for folder, (_, contents) in self._known.items()}
        parts = seams.joined(folders, partial(self._seam, pool, replace(usual, is_filling=True)))
        return Contents(
            [stack for part in parts for stack in part.stacks],
            {path: why for part in parts for path, why in part.left_alone.items()},
        )

    def _seam(self, pool: Pool, rules: Rules, files: tuple[Path, ...]) -> Contents:
        if files not in self._seams:
            card = files[0].parents[1]
            names = [str(path.relative_to(card)) for path in files]
            found = pool.outcome(pool.submit(Task("look", card, names, rules, self.request)))
            self._seams[files] = Contents() if isinstance(found, Failure) else found
        return self._seams[files]


def _state(folder: Path, names: list[str]) -> str:
    paths = [folder / name for name in names]
    paths += [part for path in paths if path.suffix == ".zarr" for part in path.rglob("*")]
    facts = []
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            facts.append((os.fspath(path), status.st_size, status.st_mtime_ns))
    return digest(facts)
