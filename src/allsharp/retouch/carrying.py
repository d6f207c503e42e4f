"""Taking a project over to its frames as they are now: moved, renamed, fewer or more."""

import hashlib
import json
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from allsharp.errors import InputError
from allsharp.io.frames import Frames
from allsharp.retouch import ordering
from allsharp.retouch.project import Project
from allsharp.retouch.strokes import Stroke
from allsharp.run.fingerprint import Fingerprint, Recogniser


class Carried(NamedTuple):
    project: Project
    is_same: bool
    """Whether the frames are all there, and no others, so that nothing was renumbered."""
    notices: list[str]


def opened(project: Project) -> tuple[Carried, Frames]:
    """The project on the frames that its own inputs hold now."""
    frames = project.run.open()
    if not (found := carried(project, Recogniser(frames), in_place=True)):
        raise InputError(
            f"{project.run.inputs[0]}: holds other frames than those that were retouched; "
            "put those back, or open the folder with allsharp view to start afresh"
        )
    return found, frames


def carried(project: Project, known: Recogniser, *, in_place: bool) -> Carried | None:
    """None unless the frames are its own. `in_place` says that they are where it has them."""
    frames = known.frames
    if project.frames is None:
        if not in_place or project.listing not in ("", _listing(frames)):
            return None
        return Carried(replace(project, frames=Fingerprint.of(frames), listing=""), True, [])
    if not (indices := known.indices(project.frames, renamed=in_place)):
        return None
    unmoved = all(old == new for old, new in indices.items())
    if unmoved and len(indices) == len(frames) == len(project.frames.names):
        return Carried(project, True, [])
    strokes = _renumbered(project.strokes, indices, project.order)
    undone = _renumbered(project.undone, indices, project.order)
    lost = len(project.strokes) - len(strokes)
    notices = [f"strokes were dropped, since their frames are gone: {lost}"] if lost else []
    earlier, places = list(project.frames.names), {f.index: n for n, f in enumerate(frames)}
    run, reference = project.run, project.run.options.reference
    if reference is not None and reference < len(earlier):
        run = run.changed(reference=places.get(indices.get(earlier[reference], -1)))
    renumbered = Project(
        replace(run, left_out=frozenset(indices[i] for i in run.left_out if i in indices)),
        strokes=strokes,
        undone=undone,
        frames=Fingerprint.of(frames),
        anchors={indices[i]: matrix for i, matrix in project.anchors.items() if i in indices},
        order=tuple(indices[i] for i in project.order if i in indices),
    )
    return Carried(renumbered, False, notices)


def _renumbered(
    strokes: tuple[Stroke, ...], indices: dict[int, int], order: tuple[int, ...]
) -> tuple[Stroke, ...]:
    """A slab keeps those of its frames that are left."""
    kept, left = [], [old for old in ordering.merged(sorted(indices), order) if old in indices]
    for stroke in strokes:
        if ends := stroke.source.frames:
            within = [indices[left[n]] for n in ordering.span(stroke.source, left, order)]
            if not within:
                continue
            ends = tuple(indices[end] for end in ends if end in indices)
            if len(ends) < len(stroke.source.frames):
                ends = within[0], within[-1]
        kept.append(replace(stroke, source=replace(stroke.source, frames=ends)))
    return tuple(kept)


def _listing(frames: Frames) -> str:
    described = [(frame.index, PurePath(frame.name).name, frame.shape) for frame in frames]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:16]
