"""What the page can ask for. Everything slow becomes a job."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from allsharp.base.progress import Progress
from allsharp.errors import OptionError, OutputError
from allsharp.options import METHODS, check_choice
from allsharp.retouch.project import Project
from allsharp.retouch.strokes import Source, Stroke
from allsharp.run.description import MACHINE_OPTIONS, Run
from allsharp.viewer.background import Busy, Changes, Jobs
from allsharp.viewer.catalogue import entries
from allsharp.viewer.document import Document

_OF_THIS_MACHINE = {"device", *MACHINE_OPTIONS}  # a project does not keep them


class Session:
    """The stacks in `inputs`, one open at a time. Files are written only into `folder`."""

    def __init__(
        self,
        inputs: Sequence[Path],
        folder: Path,
        *,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if not folder.is_dir():
            raise OutputError(f"{folder}: is no folder; create it first")
        self.folder = folder.resolve()
        given = Run((), options or {}).stored_keywords()
        machine = {name: given.pop(name) for name in given.keys() & _OF_THIS_MACHINE}
        self._open = partial(Document, folder=self.folder, machine=machine)
        self.entries, self.place = entries(inputs, given), 0
        self.changes = Changes()
        self.jobs = Jobs(self.changes)
        self.document: Document | None = None
        if len(self.entries) == 1:  # so that a mistake is told in the terminal, at once
            self.document = self._open(self.entries[0])

    def describe(self) -> dict[str, Any]:
        # In this order, a job is never seen to have ended before what it made is there.
        count, job, error = self.changes.count, self.jobs.current, self.jobs.error
        document = self.document
        return {
            "count": count,
            "stacks": [{"name": entry.name, "status": entry.status} for entry in self.entries],
            "place": self.place,
            "methods": METHODS,
            "folder": str(self.folder),
            "job": job and asdict(job),
            "error": error,
            "document": document and document.describe(),
        }

    def opened(self) -> Document:
        if not (document := self.document):
            raise Busy("no stack is open; choose one")
        return document

    def start(self) -> None:
        """Stack the first of the stacks."""
        if document := self.document:
            self.jobs.start("stack", partial(document.stack, document.project.run))
        else:
            self.open(0)

    def open(self, place: int) -> None:
        """Open one of the stacks and stack it."""
        if not 0 <= place < len(self.entries):
            raise OptionError(f"there is no stack {place}; choose one from the list")
        self._unless_exporting()

        def work(progress: Progress) -> None:
            document = self._open(self.entries[place])
            if self.place == place:  # another may have been chosen meanwhile
                self.document = document
                document.stack(document.project.run, progress)

        self.place, self.document = place, None
        self.jobs.start("stack", work)

    def stack(self, method: str, left_out: Sequence[int]) -> None:
        check_choice("method", method, METHODS)
        document = self.opened()
        known = frozenset(frame.index for frame in document.frames if frame.index in left_out)
        run = replace(document.project.run.changed(method=method), left_out=known)
        run.chosen(document.frames)  # refuses none at all
        self._unless_exporting()
        self.jobs.start("stack", partial(document.stack, run))

    def fuse(self, name: str) -> None:
        source, document = Source.parse(name), self._settled()
        if source.kind not in ("slab", "method") or not document.stacked().palette.span(source):
            raise OptionError(f"{source} cannot be fused; give a slab of this stack or a method")
        self._unless_exporting()
        self.jobs.start("source", partial(document.fuse, source))

    def paint(self, stroke: Stroke, result: str) -> None:
        """`result` names the one that the stroke was drawn on."""
        tiler = self._settled().stacked()
        if result != tiler.name:
            raise Busy("the picture has changed since that stroke began; paint it again")
        if not (tiler.palette.span(stroke.source) and tiler.palette.is_ready(stroke.source)):
            raise Busy(f"{stroke.source} is not ready to paint from; choose it as the source first")
        self.edit(lambda project: project.add(stroke))

    def edit(self, change: Callable[[Project], Project]) -> None:
        self._settled().edit(change)
        self.changes.note()

    def export(self, name: str, *, overwrite: bool) -> None:
        document = self._settled()
        path = document.export_path(name, overwrite=overwrite)
        self._unless_exporting()
        self.jobs.start("export", partial(document.export, path, overwrite=overwrite))

    def _settled(self) -> Document:
        if (job := self.jobs.current) and job.kind == "stack":
            raise Busy("the frames are being stacked; wait for that, or cancel it")
        return self.opened()

    def _unless_exporting(self) -> None:
        if (job := self.jobs.current) and job.kind == "export":
            raise Busy("a picture is being exported; wait for that")
