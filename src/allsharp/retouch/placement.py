"""Where the upright result lies on its frames, so that strokes stay on the subject."""

from dataclasses import replace

import numpy as np

from allsharp.base.pixels import Doubles
from allsharp.io.orientation import upright
from allsharp.output.sources import Sources
from allsharp.retouch.strokes import Stroke
from allsharp.survey.align import geometry

Anchors = dict[int, list[float]]
"""For some frames, by original index: the 3 x 3 transform from the result's pixels to theirs."""

_MOST_ANCHORS = 16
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
    """Several, since any one frame may be left out of the next stacking."""
    alignment, matrix = sources.survey.alignment, _to_reference(sources)
    chosen = (alignment.reference, *alignment.order[:: -(-len(sources) // _MOST_ANCHORS)])
    return {
        sources.frames[i].index: (alignment.matrices[i] @ matrix).ravel().tolist() for i in chosen
    }


def moved(strokes: tuple[Stroke, ...], old: Anchors, sources: Sources) -> tuple[Stroke, ...]:
    """Strokes that were drawn on an earlier result, in the pixels of this one."""
    alignment = sources.survey.alignment
    places = dict(zip(sources.indices, alignment.order, strict=True))
    shared = next((index for index in old if index in places), None)
    if shared is None:
        return strokes
    new = alignment.matrices[places[shared]] @ _to_reference(sources)
    change = np.linalg.solve(new, np.reshape(old[shared], (3, 3)))
    if geometry.distance(change, np.eye(3), alignment.shape) < _UNMOVED:
        return strokes

    def move(stroke: Stroke) -> Stroke:
        points = geometry.apply(change, np.array(stroke.points) - 0.5) + 0.5
        return replace(stroke, points=tuple(map(tuple, points.round(2).tolist())))

    return tuple(map(move, strokes))
