"""From an input to files: every stack in it, with all that can be refused refused first."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from allsharp import io
from allsharp.base.progress import Progress
from allsharp.errors import OptionError, OutputError
from allsharp.fusion.memory import Budget
from allsharp.io.frames import Frames
from allsharp.options import Options, parse_memory
from allsharp.options.reading import taken_for_reading
from allsharp.output.outputs import Outputs
from allsharp.output.result import Result
from allsharp.output.saving import saving
from allsharp.output.sources import Exports
from allsharp.run import pipeline

if TYPE_CHECKING:
    from allsharp.recipes import Recipe

REPORTS_FORMAT = "allsharp-reports"

Report = dict[str, Any]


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
    return Job.prepare(source, path, options, overwrite=overwrite).run(progress)


@dataclass(frozen=True)
class Job:
    stacks: Sequence[Frames]
    fuse: Callable[..., Result]
    options: dict[str, Any]
    """The keywords for `fuse`."""
    outputs: Outputs
    exports: Exports
    budget: Budget
    overwrite: bool

    @classmethod
    def prepare(
        cls, source: io.Source, path: str | os.PathLike[str], given: dict[str, Any], *,
        exports: Exports | None = None, recipe: "Recipe | None" = None, overwrite: bool,
    ) -> Self:  # fmt: skip
        """A `recipe` stands in for the source, and for the options that are not given."""
        given, exports = dict(given), exports or Exports()
        outputs = Outputs.taken_from(path, given)
        reading = taken_for_reading(given)
        wishes = {
            **(pipeline.stack.__kwdefaults__ or {}),
            **(recipe.options if recipe else {}),
            **given,
        }
        wishes["memory"] = None if wishes["memory"] is None else parse_memory(wishes["memory"])
        wanted = Options(**{field.name: wishes[field.name] for field in fields(Options)})
        if recipe and reading:
            raise OptionError(f"--recipe decides how the frames are read; leave out {min(reading)}")
        stacks = recipe.stacks() if recipe else io.open_stacks(source, **reading)
        inputs = dict.fromkeys(value for value in given.values() if isinstance(value, Path))
        if recipe:
            inputs |= dict.fromkeys([recipe.path, *chain(*recipe.inputs.values())])
        for frames in stacks:
            options, budget = pipeline.settle(frames, wanted, wishes["dark"], wishes["flat"])
            inputs |= dict.fromkeys(frames.paths)
        exact = options.values == "source"
        outputs.check(stacks, budget, exact=exact, overwrite=overwrite, inputs=inputs)
        if len(stacks) > 1 and (folder := exports.aligned or exports.slabs):
            raise OutputError(
                f"{folder}: cannot hold the frames of {len(stacks)} stacks; "
                "leave it out, or use allsharp batch"
            )
        exports.check(len(frames), overwrite=overwrite, inputs=frames.paths)
        exports.check_room(frames, budget)
        return cls(
            stacks,
            recipe.run if recipe else pipeline.stack,
            given,
            outputs,
            exports,
            budget,
            overwrite,
        )

    def run(self, progress: Progress | None = None) -> list[Report]:
        if len(self.stacks) > 1:
            return self._run_several(progress)
        result = self.fuse(self.stacks[0], progress=progress, **self.options)
        files = dict(vars(self.outputs))
        result.save(files.pop("picture"), overwrite=self.overwrite, progress=progress, **files)
        self.exports.write(result.sources, result.metadata, progress)
        return [result.report]

    def _run_several(self, progress: Progress | None) -> list[Report]:
        reports, options = [], self.options | {"crop": False}  # time points share one size
        with saving(self.outputs, self.stacks, self.budget) as saver:
            for number, frames in enumerate(self.stacks):
                counted = _counted(progress, f"{number + 1} of {len(self.stacks)}")
                result = self.fuse(frames, progress=counted, **options)
                result.add_to(saver, number, counted)
                reports.append(result.recipe() if self.outputs.report else result.report)
                del result
            if self.outputs.report:
                version = pipeline.REPORT_VERSION
                content = {"format": REPORTS_FORMAT, "version": version, "stacks": reports}
                saver.put(self.outputs.report, io.encode_json(content))
        return reports


def _counted(progress: Progress | None, which: str) -> Progress | None:
    if progress is None:
        return None
    return lambda stage, done, total: progress(f"{stage} {which}", done, total)
