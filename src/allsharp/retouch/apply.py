"""From a project file to the retouched result."""

import os
from typing import Any

from allsharp.base.progress import Progress
from allsharp.output.result import Result
from allsharp.retouch import carrying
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
    (project, _, notices), frames = carrying.opened(project)
    result = project.run.changed(**running).stack(frames, progress)
    project, palette = project.placed_on(result), Palette(result.sources, progress)
    Canvas(result, palette.reader).show(project.strokes, progress)
    result.report["notices"] += notices + skipped(project, palette)
    return result


def skipped(project: Project, palette: Palette) -> list[str]:
    """A notice, if any strokes paint from frames that are no longer in the stack."""
    count = sum(not palette.span(stroke.source) for stroke in project.strokes)
    return [f"strokes were skipped, since their frames are left out: {count}"] if count else []
