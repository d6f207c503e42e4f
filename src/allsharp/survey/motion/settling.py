"""A second look at a stack in which something moves, which gives its fields and masks."""

from typing import NamedTuple

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.base.progress import Progress, Stage
from allsharp.base.workers import Workers
from allsharp.survey.align import geometry, grids
from allsharp.survey.align.alignment import Alignment
from allsharp.survey.linking import Linker
from allsharp.survey.motion import choosing
from allsharp.survey.motion.following import follow
from allsharp.survey.motion.small import Small, blurred

_LONGEST_SIDE = 560
_MOST_FOLLOWED = 48  # frames, so that memory does not grow; the others get fields between theirs
_ZONE_RIM = 15  # cells, over which fields fade out
_NODE_SPACING = 6  # pixels of the small frames


class Settled(NamedTuple):
    """Frames go by their place in the focus order."""

    fields: dict[int, Floats]
    allowed: dict[int, Pixels]
    softened: Pixels
    """Where what moved could not be had sharp."""


def settle(
    linker: Linker, alignment: Alignment, zone: Floats, workers: Workers, progress: Progress | None
) -> Settled:
    """`zone` is a coarse picture that is 1 where things move."""
    count, reference = len(linker.frames), alignment.reference
    reduction = 2 if max(linker.frames.shape) > _LONGEST_SIDE * linker.scale else 1
    size = linker.scale * reduction
    stage = Stage(progress, "following motion", 3)

    def small(place: int) -> Small:
        matrix = geometry.rescaled(alignment.matrices[place], 1 / linker.scale)
        picture, grey = linker.evened(place, alignment)
        shown = picture if picture.shape[2] <= 3 else grey[..., None]
        return Small.of(shown, grey, matrix, reduction)

    followed = _spread_over(list(range(count)), reference, _MOST_FOLLOWED)
    frames = dict(zip(followed, workers.map(small, followed), strict=True))
    stage.advance()
    flows = follow(list(frames.values()), followed.index(reference), workers)
    near = blurred(cv2.dilate(zone, np.ones((_ZONE_RIM,) * 2)), _ZONE_RIM / 6)
    flows = [flow * cv2.resize(near, flow.shape[1::-1])[..., None] for flow in flows]
    stage.advance()
    keys = _spread_over(followed, reference, choosing.MOST_FRAMES)
    key_flows = [flows[followed.index(key)] for key in keys]
    key_frames = [frames[key] for key in keys]
    choice = choosing.choose(key_frames, key_flows, keys.index(reference), zone, size, workers)
    stage.advance()
    height, width = (max(side // _NODE_SPACING, 2) for side in flows[0].shape[:2])
    coarse = [grids.resized(flow, (height, width)) * size for flow in flows]
    fields, allowed = {}, {}
    for place in range(count):
        between = float(np.interp(place, followed, range(len(followed))))
        before, after = coarse[int(between)], coarse[int(np.ceil(between))]
        if (field := grids.as_stored(before + between % 1 * (after - before))).any():
            fields[place] = field
        if not (mask := choice.allowed[np.abs(np.subtract(keys, place)).argmin()]).all():
            allowed[place] = mask
    softened = cv2.resize(
        np.asarray(choice.softened, np.float32), zone.shape[::-1], interpolation=cv2.INTER_AREA
    )
    return Settled(fields, allowed, softened > 0.5)


def _spread_over(places: list[int], kept: int, most: int) -> list[int]:
    """At most so many of them, evenly, with `kept` in place of the nearest."""
    chosen = [places[round(at)] for at in np.linspace(0, len(places) - 1, min(len(places), most))]
    chosen[int(np.abs(np.subtract(chosen, kept)).argmin())] = kept
    return chosen
