"""From a project file to the retouched result."""

import os
from typing import Any

from allsharp.base.progress import Progress
from allsharp.errors import InputError
from allsharp.output.result import Result
from allsharp.retouch.canvas import Canvas
from allsharp.retouch.palette import Palette
from allsharp.retouch.project import Project


def apply(
    project: Project | str | os.PathLike[str], *, progress: Progress | None = None, **running: Any
) -> Result:
    """Stack a project's frames and paint its strokes, at full size and bit depth.

    Args:
        project: A `Project`, or the file that `allsharp view` keeps.
        progress: As in `allsharp.stack`.
        running: `threads` and `memory`, as in `allsharp.stack`.
    """
    project = project if isinstance(project, Project) else Project.load(project)
    frames = project.setup.open()
    if not project.fits(frames):
        raise InputError(
            f"{project.setup.inputs[0]}: holds other frames than those that were retouched; "
            "put back the ones that were added, removed or renamed"
        )
    result = project.setup.stack(frames, progress, **running)
    project, palette = project.placed_on(result), Palette(result.sources, progress)
    Canvas(result, palette.reader).show(project.strokes, progress)
    result.report["notices"] += skipped(project, palette)
    return result


def skipped(project: Project, palette: Palette) -> list[str]:
    """A notice, if any strokes paint from frames that are no longer in the stack."""
    count = sum(not palette.span(stroke.source) for stroke in project.strokes)
    return [f"strokes were skipped, since their frames are left out: {count}"] if count else []
