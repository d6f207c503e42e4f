"""One round over the stacks that were found: leave out what is done, and fuse the rest."""

import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from allsharp.base.progress import Progress, Stage
from allsharp.batch import naming, sheet
from allsharp.batch.disk import DiskFull
from allsharp.batch.found import Contents, Found
from allsharp.batch.pools import Pool, outcomes
from allsharp.batch.recognising import recognise
from allsharp.batch.records import SUBFOLDER, Record, Standing
from allsharp.batch.request import Request
from allsharp.batch.store import Store
from allsharp.batch.tasks import Failure, Task
from allsharp.errors import OutputError
from allsharp.run.identity import Identity

_SHEET_EVERY = 30  # seconds
_BYTES_PER_PIXEL = 64  # assumed where the largest stack cannot be opened


class Planned(NamedTuple):
    name: str
    picture: str
    """The result's file name."""
    stack: Found
    is_done: bool


@dataclass
class Summary:
    """What a run found and did. A stack that was fused several times counts once."""

    sheet: Path
    planned: list[Planned] = field(default_factory=list)
    left_alone: dict[Path, str] = field(default_factory=dict)
    """The shots that are in no stack, each with the reason."""
    fused: dict[str, Record] = field(default_factory=dict)
    kept: dict[str, Record] = field(default_factory=dict)
    failed: dict[str, Record] = field(default_factory=dict)
    plates: list[Path] = field(default_factory=list)
    """The OME-Zarr plates, if they were asked for."""

    @property
    def singles(self) -> list[Path]:
        return list(self.left_alone)


@dataclass
class Round:
    source: Path
    request: Request
    wanted: str
    """The digest of the request."""
    overwrite: bool
    template: str
    """For the names of new stacks."""
    pool: Pool
    store: Store
    progress: Progress | None
    on_stack: Callable[[Record], None]
    notify: Callable[[str], None]

    def __post_init__(self) -> None:
        self.summary = Summary(self.store.folder / SUBFOLDER / sheet.PAGE)
        self._sheet_due = time.monotonic() + _SHEET_EVERY

    def plan(self, contents: Contents) -> None:
        stacks, records = contents.stacks, self.store.records
        known = recognise(stacks, records.values(), self._identities)
        names = naming.assign(stacks, known, records, self.source, self.store.folder, self.template)
        self.summary.left_alone = contents.left_alone
        self.summary.planned = [
            Planned(
                name,
                name + self.request.suffix(stack.suffix),
                stack,
                self._stands(name)
                and records[name].stamp == stack.stamp
                and not self.store.shrunk(records[name]),
            )
            for name, stack in zip(names, stacks, strict=True)
        ]

    def fuse(self, planned: list[Planned]) -> None:
        self._forget_vanished_failures()
        todo = []
        for item in planned:
            if item.is_done:
                self._keep(item)
            elif item.stack.error:
                self._fail(item, item.stack.error)
            else:
                todo.append(item)
        if len(todo) > 1:
            self.pool.fit(lambda: self._memory_for(max(todo, key=lambda item: item.stack.pixels)))
        stage = Stage(self.progress if todo else None, "fusing", len(todo))
        for item, value in outcomes(self.pool, self._tasks(todo)):
            if isinstance(value, Failure) and isinstance(value.error, DiskFull):
                raise value.error
            if isinstance(value, Failure):
                self._fail(item, str(value.error))
            elif value is None:
                self._keep(item)
            else:
                self._commit(item, *value)
            stage.advance()
            if time.monotonic() > self._sheet_due:
                self.write_sheet()

    def write_sheet(self) -> None:
        try:
            sheet.write(self.store, self.summary.left_alone)
        except OutputError as error:  # Windows guards a file that a spreadsheet has open
            self.notify(str(error))
        self._sheet_due = time.monotonic() + _SHEET_EVERY

    def _identities(self, stacks: list[Found]) -> list[Identity]:
        stage, found = Stage(self.progress if stacks else None, "recognising", len(stacks)), {}
        tasks = (
            (index, Task("identify", stack, self.request)) for index, stack in enumerate(stacks)
        )
        for index, value in outcomes(self.pool, tasks):
            found[index] = Identity() if isinstance(value, Failure) else value
            stage.advance()
        return [found[index] for index in range(len(stacks))]

    def _stands(self, name: str) -> bool:
        """Whether its files are all there, and were made as is asked now."""
        record = self.store.records.get(name)
        if record is None or record.error is not None or self.overwrite:
            return False
        return record.request == self.wanted and self.store.is_there(record)

    def _tasks(self, todo: list[Planned]) -> Iterator[tuple[Planned, Task]]:
        for started, item in enumerate(todo):
            record = replace(self._located(item, None), picture=item.picture, request=self.wanted)
            standing = self.store.records[item.name] if self._stands(item.name) else None
            done = standing and Standing(standing.content, self.store.shrunk(standing))
            share = self.pool.share(len(todo) - started, len(todo))
            arguments = item.stack, record, self.request, share, self.store.work, done
            yield item, Task("fuse", *arguments)

    def _memory_for(self, item: Planned) -> float:
        task = Task("memory_needed", item.stack, self.request)
        value = self.pool.outcome(self.pool.submit(task))
        return _BYTES_PER_PIXEL * max(item.stack.pixels, 1) if isinstance(value, Failure) else value

    def _located(self, item: Planned, earlier: Record | None) -> Record:
        stack = item.stack
        run = replace(
            earlier.run if earlier else self.request.run, inputs=stack.inputs, part=stack.part
        )
        record = earlier or Record(self.store.folder, item.name, "", run, frames=stack.frames)
        return replace(
            record, title=stack.title, source=str(stack.source), run=run, stamp=stack.stamp
        )

    def _keep(self, item: Planned) -> None:
        earlier = self.store.records[item.name]
        if (record := self._located(item, earlier)) != earlier:  # touched or moved, no more
            self.store.save(record)
        if item.name not in self.summary.fused:
            self.summary.kept[item.name] = record

    def _commit(self, item: Planned, record: Record, staging: Path) -> None:
        try:
            record = self.store.commit(record, staging)
        except DiskFull:
            raise
        except OutputError as error:  # such as a result that is open in an editor, on Windows
            self._fail(item, str(error))
        else:
            self._tell(record, self.summary.fused)
        shutil.rmtree(staging, ignore_errors=True)

    def _fail(self, item: Planned, cause: str) -> None:
        record = replace(self._located(item, self.store.records.get(item.name)), error=cause)
        self.store.save(record)
        self._tell(record, self.summary.failed)

    def _tell(self, record: Record, tally: dict[str, Record]) -> None:
        for other in (self.summary.fused, self.summary.kept, self.summary.failed):
            other.pop(record.name, None)
        tally[record.name] = record
        self.on_stack(record)

    def _forget_vanished_failures(self) -> None:
        present = {item.name for item in self.summary.planned}
        for record in list(self.store.records.values()):
            gone = record.name not in present and Path(record.source).is_relative_to(self.source)
            if gone and not record.written:
                self.store.forget(record)
                self.summary.failed.pop(record.name, None)
