"""One open stack: its frames, its project file and, once it is stacked, its tiles."""

import secrets
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from allsharp.base.progress import Progress, Stage
from allsharp.errors import AllsharpError, Cancelled, OutputError
from allsharp.retouch.cache import Cache
from allsharp.retouch.project import SUFFIX, Project
from allsharp.retouch.strokes import Source
from allsharp.run.description import Run
from allsharp.viewer import choices, previews
from allsharp.viewer.background import Busy
from allsharp.viewer.catalogue import Entry
from allsharp.viewer.exporting import Export
from allsharp.viewer.look import Looks
from allsharp.viewer.tiler import Tiler

_THUMBNAILS = 2000


class Document:
    def __init__(
        self, entry: Entry, folder: Path, machine: Mapping[str, Any], looks: Looks, *, keep: bool
    ) -> None:
        """`machine` holds options, such as the threads, that the project is not to keep.

        With `keep`, the project is saved even before it has a stroke.
        """
        self.project, self.path, self.frames, self._notices = entry.open(folder)
        self.name = secrets.token_hex(4)
        self.tiler: Tiler | None = None
        self.preview: tuple[str, bytes] | None = None
        self.exports: list[str] = []
        self.folder = folder
        self._machine, self._looks, self._keep = machine, looks, keep
        self._is_outdated, self._skipped = False, 0
        self._lock, self._decoding = threading.Lock(), threading.Lock()
        self._thumbnails: Cache[bytes] = Cache(_THUMBNAILS)
        self._fused: set[Source] = set()
        self._saved = self._stamp()

    def describe(self) -> dict[str, Any]:
        project, tiler = self.project, self.tiler
        result = tiler and tiler.describe() | {
            "notices": [*self._notices, *tiler.result.notices],
            "ready": [str(s) for s in self._fused.copy() if tiler.palette.is_ready(s)],
        }
        return {
            "name": self.name,
            "frames": [{"index": f.index, "name": PurePath(f.name).name} for f in self.frames],
            "options": choices.of(project.run),
            "leftOut": sorted(project.run.left_out),
            "preview": self.preview and self.preview[0],
            "result": result,
            # With these the page knows which tiles a change has touched.
            "strokes": [[hash(stroke) % 2**32, *stroke.bounds] for stroke in project.strokes],
            "lastPoint": project.strokes[-1].points[-1] if project.strokes else None,
            "skipped": self._skipped,
            "outdated": self._is_outdated,
            "folder": str(self.folder),
            "undone": len(project.undone),
            "project": self.path.name if self._saved else None,
            "exportName": f"{self.path.name.removesuffix(SUFFIX)}-stacked",
            "exports": self.exports,
        }

    def thumbnail(self, place: int) -> bytes:
        def make() -> bytes:
            with self._decoding:  # one at a time, as some formats decode at full size
                return previews.thumbnail(self.frames, place, self._looks.of(self.frames))

        return self._thumbnails.get(place, 1, make)

    def stack(self, run: Run, progress: Progress) -> None:
        """The earlier result stays until the new one is complete, strokes and all."""
        if self.tiler:
            self.tiler.palette.release()
        try:
            here = run.changed(**self._machine)
            self._make_preview(here, progress)
            result = here.stack(self.frames, progress)
            project = replace(self.project, run=run).placed_on(result)
            tiler = Tiler(result, project.order, self._looks.of(result.sources.frames))
            for stroke in project.strokes:  # here, where the fusing of slabs shows its progress
                if not tiler.palette.is_ready(stroke.source):
                    tiler.palette.reader(stroke.source, progress)
                    self._fused.add(stroke.source)
            tiler.canvas.show(project.strokes, progress)
            with self._lock:
                if run != self.project.run or self._is_behind(project):
                    self._save(project)
                self.project, self.tiler, self._skipped = project, tiler, project.skipped(result)
        finally:
            self.preview = None

    def fuse(self, source: Source, progress: Progress) -> None:
        """Make a slab, or another method's result, ready to show and to paint from."""
        self.stacked().palette.reader(source, progress)
        self._fused.add(source)

    def edit(self, change: Callable[[Project], Project]) -> None:
        """Paint and save. If either fails, both the picture and the file stay as they were."""
        with self._lock:
            canvas, project = self.stacked().canvas, change(self.project)
            try:
                canvas.show(project.strokes)
                self._save(project)
            except AllsharpError:
                canvas.show(self.project.strokes)
                raise
            self.project, self._skipped = project, project.skipped(self.stacked().result)

    def export(self, wanted: Export, progress: Progress, *, overwrite: bool) -> None:
        Stage(progress, "exporting", 0)
        with self._lock:
            self.stacked().palette.release()
            wanted.write(overwrite=overwrite)
        self.exports.append(str(wanted.path))

    def stacked(self) -> Tiler:
        if not (tiler := self.tiler):
            raise Busy("there is no result yet; stack the frames first")
        return tiler

    def _make_preview(self, run: Run, progress: Progress) -> None:
        try:
            picture = previews.preview(self.frames, run, self._looks, progress)
        except Cancelled:
            raise
        except AllsharpError:  # it goes without screening, so the full run may yet succeed
            return
        self.preview = (secrets.token_hex(4), picture) if picture else None

    def _is_behind(self, project: Project) -> bool:
        """Whether `allsharp retouch` would make another picture from the file, or has none."""
        if self.path.exists():
            return Project.load(self.path) != project
        return self._keep or bool(project.strokes)

    def _save(self, project: Project) -> None:
        if self._stamp() not in (self._saved, None):
            self._is_outdated = True
            raise OutputError(
                f"{self.path}: was changed by another program, such as a second allsharp; "
                "close that, and press Load its changes"
            )
        project.save(self.path)
        self._saved = self._stamp()

    def _stamp(self) -> tuple[int, int] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_mtime_ns, status.st_size
