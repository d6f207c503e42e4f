"""What the page can ask for. Everything slow becomes a job."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from allsharp.base.progress import Progress, Stage
from allsharp.errors import OptionError, OutputError
from allsharp.options import METHODS
from allsharp.retouch import brush
from allsharp.retouch.project import Project
from allsharp.retouch.strokes import Source, Stroke
from allsharp.run.description import MACHINE_OPTIONS, Run
from allsharp.viewer import choices
from allsharp.viewer.background import Busy, Changes, Jobs
from allsharp.viewer.catalogue import Entry, entries
from allsharp.viewer.document import Document
from allsharp.viewer.exporting import Export
from allsharp.viewer.look import Looks

_OF_THIS_MACHINE = {"device", *MACHINE_OPTIONS}  # a project does not keep them


class Session:
    """The stacks in `inputs`, one open at a time. Files are written only into `folder`."""

    entries: list[Entry]
    document: Document | None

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
        self.asked = Run((), options or {}).stored_keywords()
        self.machine = {name: self.asked.pop(name) for name in self.asked.keys() & _OF_THIS_MACHINE}
        self.changes = Changes()
        self.jobs = Jobs(self.changes)
        self.page, self._keeps_all = "stack", False
        self.offer(entries(inputs, self.asked) if inputs else [])
        if len(self.entries) == 1:  # so that a mistake is told in the terminal, at once
            self.document = self._open(self.entries[0])

    def offer(self, found: list[Entry]) -> None:
        """Have these stacks in the list, with none of them open."""
        self.document = None
        self.place, self.entries, self._looks = 0, found, Looks()

    def describe(self) -> dict[str, Any]:
        # In this order, a job is never seen to have ended before what it made is there.
        count, job, error = self.changes.count, self.jobs.current, self.jobs.error
        document = self.document
        return {
            "count": count,
            "stacks": [{"name": e.label or e.name, "status": e.status} for e in self.entries],
            "place": self.place,
            "page": self.page,
            "methods": METHODS,
            "choices": choices.OFFERED,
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
        self.jobs.refuse_if_writing()
        entry = self.entries[place]

        def work(progress: Progress) -> None:
            document = self._open(entry)
            Stage(progress, "starting", 0)  # another may have been chosen meanwhile
            self.document = document
            document.stack(document.project.run, progress)

        self.jobs.cancel()
        self.place, self.document = place, None
        self.jobs.start("stack", work)

    def step(self, by: int) -> None:
        """From wherever the list is now, which the page may not have heard yet."""
        if 0 <= self.place + by < len(self.entries):
            self.open(self.place + by)

    def stack(self, options: Mapping[str, Any], left_out: Sequence[int]) -> None:
        document = self.opened()
        known = frozenset(frame.index for frame in document.frames if frame.index in left_out)
        run = replace(choices.applied(document.project.run, options), left_out=known)
        run.chosen(document.frames)  # refuses none at all
        self.jobs.start("stack", partial(document.stack, run))

    def adjust(self, levels: list[Any] | None) -> None:
        """Change how the picture is shown. None stands for the levels that suit this stack."""
        tiler = self.opened().stacked()
        if levels is None:
            tiler.look.measure(tiler.result.sources.frames)
        else:
            tiler.look.change(levels)
        self.changes.note()

    def fuse(self, name: str) -> None:
        source, document = Source.parse(name), self._settled()
        if source.kind not in ("slab", "method") or not document.stacked().palette.span(source):
            raise OptionError(f"{source} cannot be fused; give a slab of this stack or a method")
        self.jobs.start("source", partial(document.fuse, source))

    def paint(self, stroke: Stroke, result: str) -> None:
        """`result` names the one that the stroke was drawn on."""
        tiler = self._settled().stacked()
        if result != tiler.name:
            raise Busy("the picture has changed since that stroke began; paint it again")
        if not (tiler.palette.span(stroke.source) and tiler.palette.is_ready(stroke.source)):
            raise Busy(f"{stroke.source} is not ready to paint from; choose it as the source first")
        if any(cover.any() for _, cover in brush.opacities(stroke, tiler.canvas.region)):
            self.edit(lambda project: project.add(stroke))

    def edit(self, change: Callable[[Project], Project]) -> None:
        try:
            self._settled().edit(change)
        finally:
            self.jobs.forget_error()

    def exporting(self, name: str, *, scale_bar: bool = False, model: bool = False) -> Export:
        document = self._settled()
        return Export(document.stacked().result, document.folder, name, scale_bar, model)

    def export(self, wanted: Export, *, overwrite: bool) -> None:
        wanted.check(overwrite=overwrite)
        self.jobs.start("export", partial(self.opened().export, wanted, overwrite=overwrite))

    def _open(self, entry: Entry) -> Document:
        return Document(entry, self.folder, self.machine, self._looks, keep=self._keeps_all)

    def _settled(self) -> Document:
        if (job := self.jobs.current) and job.kind == "stack":
            raise Busy("the frames are being stacked; wait for that, or cancel it")
        return self.opened()
