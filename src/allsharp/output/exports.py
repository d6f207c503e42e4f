"""Folders of aligned frames and of slabs, for retouching in another program."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from allsharp import io
from allsharp.base import files
from allsharp.base.pixels import Pixels
from allsharp.base.progress import Progress, Stage
from allsharp.errors import OutputError
from allsharp.fusion.memory import Budget
from allsharp.io.discovery import TIFFS
from allsharp.io.frames import Frames
from allsharp.io.orientation import upright_shape
from allsharp.io.pictures import Headers
from allsharp.options import Encoding, Series
from allsharp.output.keeping import Keeper
from allsharp.tiles import Region


@dataclass(frozen=True, kw_only=True)
class Exports(Series, Encoding):
    """The folders are made if need be. A series replaces the whole of an earlier one there."""

    suffix: str = ".tif"

    @property
    def pages(self) -> Path | None:
        """`aligned`, if it names one TIFF in place of a folder."""
        is_tiff = self.aligned and self.aligned.suffix.lower() in TIFFS
        return self.aligned if self.aligned and is_tiff and not self.aligned.is_dir() else None

    @property
    def _frames_folder(self) -> Path | None:
        return None if self.pages else self.aligned

    def spans(self, count: int) -> list[tuple[int, int]]:
        starts = range(0, max(count - self.slab_overlap, 1), self.slab_size - self.slab_overlap)
        return [(start, min(start + self.slab_size, count)) for start in starts]

    def check(self, count: int, *, overwrite: bool, inputs: Sequence[Path]) -> None:
        if self.pages:
            io.check_output(self.pages, overwrite=overwrite, inputs=inputs)
        for folder in filter(None, (self._frames_folder, self.slabs)):
            if not folder.exists():
                io.check_output(folder, overwrite=overwrite)
            elif not folder.is_dir():
                raise OutputError(f"{folder}: is a file; give a folder")
            elif any(folder.samefile(parent) for parent in {path.parent for path in inputs}):
                raise OutputError(f"{folder}: holds the frames; give a folder of its own")
        for path, _, _ in self._files(count):
            if path.parent.is_dir():
                io.check_output(path, overwrite=overwrite, inputs=inputs)
        headers = Headers()
        for path in self._superseded(count):
            io.check_output(path, overwrite=overwrite, inputs=inputs)
            if not headers.is_result(path):
                raise OutputError(
                    f"{path}: would pass for one of the new files, and allsharp did not write it; "
                    "move it, or choose another folder"
                )

    def check_room(self, frames: Frames, budget: Budget) -> None:
        if self.aligned or self.slabs:
            each = len(frames.roles) * (8 + 4 * frames.dtype.itemsize)
            budget.check(math.prod(frames.shape) * each, "writing whole frames or slabs")

    def write(self, keeper: Keeper, progress: Progress | None) -> list[Path]:
        """After `check`. The files appear together, and their names sort in focus order."""
        sources = keeper.sources
        wanted = list(self._files(len(sources)))
        steps = len(wanted) + len(sources) * bool(self.pages)
        stage = Stage(progress if steps else None, "exporting", steps)
        with ExitStack() as waiting:
            if self.pages:
                with files.staged(waiting, self.pages) as file:
                    _write_pages(keeper, self.pages, file, stage)
            for path, start, stop in wanted:
                picture = sources.slab(start, stop) if stop else sources.frame(start)
                with files.naming(path.parent):
                    path.parent.mkdir(exist_ok=True)
                with files.staged(waiting, path) as file:
                    keeper.write_whole(path, file, picture, stop and stop - start)
                stage.advance()
        for path in self._superseded(len(sources)):
            with files.naming(path):
                path.unlink()
        return [*filter(None, [self.pages]), *(path for path, _, _ in wanted)]

    def _files(self, count: int) -> Iterator[tuple[Path, int, int | None]]:
        if folder := self._frames_folder:
            for position in range(count):
                yield folder / f"aligned_{position:04}{self.suffix}", position, None
        if self.slabs:
            for start, stop in self.spans(count):
                yield self.slabs / f"slab_{start:04}-{stop - 1:04}{self.suffix}", start, stop

    def _superseded(self, count: int) -> list[Path]:
        """The files of an earlier series that no file of this one replaces."""
        new = {path for path, _, _ in self._files(count)}
        stems = (self._frames_folder, r"aligned_\d{4,}"), (self.slabs, r"slab_\d{4,}-\d{4,}")
        return [
            path
            for folder, stem in stems
            for path in (sorted(folder.glob(f"*{self.suffix}")) if folder else ())
            if re.fullmatch(stem, path.stem) and path not in new
        ]


def _write_pages(keeper: Keeper, path: Path, file: Path, stage: Stage) -> None:
    sources = keeper.sources

    @lru_cache(1)
    def frame(position: int) -> Pixels:
        stage.advance()
        return np.atleast_3d(sources.frame(position))

    def part(position: int, region: Region) -> Pixels:
        return frame(position)[region.slices]

    whole = Region(0, 0, *upright_shape(sources.survey.canvas.shape, sources.frames.orientation))
    keeper.write_pages(path, file, [partial(part, n) for n in range(len(sources))], whole)
