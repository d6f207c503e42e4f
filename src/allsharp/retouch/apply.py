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

    The report's "strokes" is the number that were painted.

    Args:
        project: A `Project`, or the file that `allsharp view` keeps.
        progress: As in `allsharp.stack`.
        running: `threads` and `memory`, as in `allsharp.stack`.
    """
    project = project if isinstance(project, Project) else Project.load(project)
    (project, _, notices), frames = carrying.opened(project)
    result = project.run.changed(**running).stack(frames, progress)
    project = project.placed_on(result)
    palette = Palette(result.sources, progress, order=project.order)
    Canvas(result, palette.reader).show(project.strokes, progress)
    if count := project.skipped(result):
        notices.append(f"strokes were skipped, since their frames are left out: {count}")
    result.report["notices"] += notices
    result.report["strokes"] = len(project.strokes) - count
    return result
