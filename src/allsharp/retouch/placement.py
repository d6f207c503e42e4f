"""Where the upright result lies on its frames, so that strokes stay on the subject."""

from dataclasses import replace

import numpy as np

from allsharp.base.pixels import Doubles
from allsharp.io.orientation import upright
from allsharp.output.sources import Sources
from allsharp.retouch.strokes import Stroke
from allsharp.survey.align import geometry

Anchors = dict[int, list[float]]
"""For each frame, by original index: the 3 x 3 transform from the result's pixels to theirs."""

_UNMOVED = 0.01  # pixels


def _to_reference(sources: Sources) -> Doubles:
    """From pixel centres of the upright result to those of the reference frame, as stored."""
    canvas = sources.survey.canvas
    # Turning the corners of a unit square shows where the origin and both axes go.
    square = upright(np.dstack(np.meshgrid((0, 1), (0, 1))), sources.frames.orientation)
    origin = square[0, 0] * (canvas.width - 1, canvas.height - 1) + (canvas.left, canvas.top)
    matrix = np.eye(3)
    matrix[:2] = np.c_[square[0, 1] - square[0, 0], square[1, 0] - square[0, 0], origin]
    return matrix


def anchors(sources: Sources) -> Anchors:
    """Of every frame, since any may be all that the next stacking shares with this one."""
    alignment, matrix = sources.survey.alignment, _to_reference(sources)
    return {
        sources.frames[i].index: (alignment.matrices[i] @ matrix).ravel().tolist()
        for i in (alignment.reference, *alignment.order)
    }


def change(old: Anchors, new: Anchors, shape: tuple[int, int]) -> Doubles | None:
    """From an earlier result's pixels to this one's; None if they agree, or nothing links them."""
    shared = next((index for index in old if index in new), None)
    if shared is None:
        return None
    matrix = np.linalg.solve(np.reshape(new[shared], (3, 3)), np.reshape(old[shared], (3, 3)))
    return None if geometry.distance(matrix, np.eye(3), shape) < _UNMOVED else matrix


def with_absent(new: Anchors, old: Anchors, change: Doubles | None) -> Anchors:
    """Frames that are left out keep their anchor and its turn, so strokes come back exactly."""
    back = np.eye(3) if change is None else np.linalg.inv(change)
    return {i: (np.reshape(old[i], (3, 3)) @ back).ravel().tolist() for i in old} | new


def moved(strokes: tuple[Stroke, ...], change: Doubles | None) -> tuple[Stroke, ...]:
    if change is None:
        return strokes

    def move(stroke: Stroke) -> Stroke:
        points = geometry.apply(change, np.array(stroke.points) - 0.5) + 0.5
        return replace(stroke, points=tuple(map(tuple, points.round(2).tolist())))

    return tuple(map(move, strokes))
