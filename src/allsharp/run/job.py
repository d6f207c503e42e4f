"""From an input to files: every stack in it, with all that can be refused refused first."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from allsharp import io
from allsharp.base.files import folded
from allsharp.base.progress import Progress
from allsharp.errors import OutputError
from allsharp.io.frames import Frames
from allsharp.io.ome import is_ome
from allsharp.options import Encoding, Extras, Series
from allsharp.output.exports import Exports
from allsharp.output.outputs import Outputs
from allsharp.output.provenance import REPORTS
from allsharp.output.result import Result
from allsharp.output.saving import saving
from allsharp.run import pipeline
from allsharp.run.description import Run

Report = dict[str, Any]
Fuse = Callable[[Run, Frames, Progress | None], Result]


def stack_to(
    source: io.Source,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> list[Report]:
    """Fuse each time point and position of a source into one file, and give their reports.

    `options` are those of `allsharp.stack` and of `Result.save`. Several stacks need an OME
    output, and are not cropped.
    """
    outputs, exports, keywords = sorted_out(Path(path), options)
    run = Run(source, keywords)
    return Job.prepare(run, run.stacks(), outputs, exports, overwrite=overwrite).do(progress)


def sorted_out(picture: Path, given: Mapping[str, Any]) -> tuple[Outputs, Exports, dict[str, Any]]:
    """The files that some keywords ask for, and the keywords that remain for the run."""
    extras, series = Extras.among(given), Series.among(given)
    suffix = ".tif" if is_ome(picture) else picture.suffix
    rest = {name: value for name, value in given.items() if name not in extras | series}
    return (
        Outputs(picture, **extras),
        Exports(suffix=suffix, **series, **Encoding.among(given)),
        rest,
    )


@dataclass(frozen=True)
class Job:
    run: Run
    stacks: Sequence[Frames]
    outputs: Outputs
    exports: Exports
    overwrite: bool

    @classmethod
    def prepare(
        cls,
        run: Run,
        stacks: Sequence[Frames],
        outputs: Outputs,
        exports: Exports,
        *,
        overwrite: bool,
        protected: Sequence[Path] = (),
    ) -> Self:
        """No output may replace the run's inputs, or a file that is `protected`."""
        inputs = dict.fromkeys((*run.files, *protected))
        for frames in stacks:
            options, budget = pipeline.settle(frames, run.options)
            inputs |= dict.fromkeys(frames.paths)
        outputs.check(stacks, budget, exact=options.copies, overwrite=overwrite, inputs=inputs)
        if len(stacks) > 1 and (folder := exports.aligned or exports.slabs):
            raise OutputError(
                f"{folder}: cannot hold the frames of {len(stacks)} stacks; "
                "leave it out, or use allsharp batch"
            )
        named = {folded(str(path.resolve())) for path in outputs.paths.values()}
        if exports.pages and folded(str(exports.pages.resolve())) in named:
            raise OutputError(f"{exports.pages}: is named for two outputs; give each its own file")
        exports.check(len(frames), overwrite=overwrite, inputs=frames.paths)
        exports.check_room(frames, budget)
        return cls(run, stacks, outputs, exports, overwrite)

    def do(self, progress: Progress | None = None, fuse: Fuse = Run.stack) -> list[Report]:
        if len(self.stacks) > 1:
            return self._do_several(progress, fuse)
        result = fuse(self.run, self.stacks[0], progress)
        # Screening may have dropped frames, which leaves other files of an earlier series over.
        self.exports.check(len(result.sources), overwrite=self.overwrite, inputs=result.inputs)
        extras = Extras.among(vars(self.outputs))
        result.save(self.outputs.picture, overwrite=self.overwrite, progress=progress, **extras)
        self.exports.write(result.keeper(self.exports), progress)
        return [result.report]

    def _do_several(self, progress: Progress | None, fuse: Fuse) -> list[Report]:
        reports, run = [], self.run.changed(crop=False)  # time points share one size
        exact = pipeline.settle(self.stacks[0], run.options)[0].copies
        with saving(self.outputs, self.stacks, exact=exact) as saver:
            for number, frames in enumerate(self.stacks):
                told = counted(progress, number, len(self.stacks))
                result = fuse(run, frames, told)
                result.add_to(saver, number, told)
                reports.append(result.recipe() if self.outputs.report else result.report)
                del result
            if self.outputs.report:
                saver.put(self.outputs.report, io.encode_json(REPORTS.stamped({"stacks": reports})))
        return reports


def counted(progress: Progress | None, number: int, count: int) -> Progress | None:
    """With the stack's number in the name of each stage."""
    if progress is None:
        return None
    return lambda stage, done, total: progress(f"{stage} {number + 1} of {count}", done, total)
