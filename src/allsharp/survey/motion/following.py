"""Following what moves, by optical flow from frame to frame, outwards from the reference.

A frame matters only where it is in focus. So its field is that of its sharp parts, carried on
smoothly over the rest, and those parts keep their outlines. A shift is kept only where it makes
the frame agree clearly better with the reference than its transform alone does.
"""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.base.workers import Workers
from allsharp.survey.motion.small import Small, blurred, moved, places

_STEP = 4  # pixels between the nodes of a field
_INVISIBLE = 0.001  # of white
_BETTER, _SLIGHTLY_BETTER = 0.8, 0.98  # of the squared difference
_FAR = 0.03
_ALONE = 10  # per square pixel
_SMOOTHING, _WINDOW = 2.0, 2.0  # pixels; nodes
_REACHES = 5, 16  # in nodes
_NEGLIGIBLE = 0.08  # pixels


def follow(frames: Sequence[Small], reference: int, workers: Workers) -> list[Floats]:
    """For each frame, (H, W, 2) shifts on the reference's pixels."""
    shape = frames[reference].grey.shape
    here = places(shape)
    greys = workers.map(lambda frame: moved(frame.grey, frame.points(here)), frames)
    top = 255 / max(float(np.quantile(greys[reference][::4, ::4], 0.99)), 1e-9)
    stretched = [cv2.convertScaleAbs(grey, alpha=top) for grey in greys]
    links = [*pairwise(range(reference, len(frames))), *pairwise(range(reference, -1, -1))]
    steps = workers.map(lambda link: _flow(stretched[link[0]], stretched[link[1]]), links)
    chained = {reference: np.zeros_like(here)}
    for (before, after), step in zip(links, steps, strict=True):
        chained[after] = chained[before] + moved(step, here + chained[before])

    def energy(index: int) -> Floats:
        return _on_nodes(moved(frames[index].energy, frames[index].points(here + chained[index])))

    energies = np.array(workers.map(energy, range(len(frames))))
    best, floor = energies.max(axis=0), np.quantile(energies, 0.1) + 1e-12
    target = _shapes(greys[reference])

    def field(index: int) -> Floats:
        if index == reference:
            return chained[index]
        in_focus = (energies[index] / (best + 2 * floor)) ** 4
        frame, flow = frames[index], chained[index]
        flow = _resized(_spread(_on_nodes(flow), in_focus), shape)
        flow += _remainder(moved(frame.grey, frame.points(here + flow)), greys[reference])
        flow = _resized(_spread(_on_nodes(flow), in_focus), shape)
        shifts = _verified(frame, flow, target, in_focus)
        smooth = _resized(blurred(shifts, 1), shape)
        return np.asarray(smooth * (np.abs(smooth).max() > _NEGLIGIBLE), np.float32)

    return workers.map(field, range(len(frames)))


def _flow(fixed: Pixels, moving: Pixels) -> Floats:
    """Dense inverse search (Kroeger and others, 2016)."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(1)
    search.setVariationalRefinementIterations(0)
    return np.asarray(search.calc(fixed, moving, np.empty(0)), np.float32)


def _remainder(moving: Floats, fixed: Floats) -> Floats:
    """The small shifts that a chain of steps has added up, measured against the reference itself.

    Each window's difference is explained by a shift, and by a change of blur and of brightness.
    """
    first, second = blurred(fixed, _SMOOTHING), blurred(moving, _SMOOTHING)
    both = (first + second) / 2
    x, y = cv2.Sobel(both, -1, 1, 0, scale=1 / 8), cv2.Sobel(both, -1, 0, 1, scale=1 / 8)
    terms = [x, y, first - second, cv2.Laplacian(both, -1), x * x + y * y]
    sums = np.empty((*_on_nodes(x).shape, 5, 5))
    for i in range(5):
        for j in range(i + 1):
            sums[..., i, j] = sums[..., j, i] = blurred(_on_nodes(terms[i] * terms[j]), _WINDOW)
    for _ in range(2):
        last = sums[..., :-1, -1:]
        sums = sums[..., :-1, :-1] - last * last.swapaxes(2, 3) / (sums[..., -1:, -1:] + 1e-16)
    damping = 0.02 * (sums[..., 0, 0] + sums[..., 1, 1]) + 0.1 * sums[..., 2, 2] + 1e-7
    xx, yy, xy = sums[..., 0, 0] + damping, sums[..., 1, 1] + damping, sums[..., 0, 1]
    u, v = sums[..., 0, 2], sums[..., 1, 2]
    shifts = np.dstack((yy * u - xy * v, xx * v - xy * u)) / (xx * yy - xy * xy)[..., None]
    return _resized(shifts.astype(np.float32), fixed.shape)


def _resized(nodes: Floats, shape: tuple[int, ...]) -> Floats:
    return np.asarray(cv2.resize(nodes, shape[::-1]), np.float32)


def _on_nodes(values: Pixels) -> Floats:
    size = max(values.shape[1] // _STEP, 2), max(values.shape[0] // _STEP, 2)
    return np.asarray(cv2.resize(values, size, interpolation=cv2.INTER_AREA), np.float32)


def _shapes(grey: Floats) -> Floats:
    """What is large enough to survive defocus, without the brightness."""
    return blurred(grey, 2) - blurred(grey, 8)


def _verified(frame: Small, chained: Floats, target: Floats, weights: Floats) -> Floats:
    """On the nodes: the frame's transform alone, no motion at all, or the flow."""
    shapes, here = _shapes(frame.grey), places(target.shape)
    unmoved = np.asarray(cv2.perspectiveTransform(here, np.linalg.inv(frame.matrix))) - here

    def misfit(shifts: Floats) -> Floats:
        squares = _on_nodes((moved(shapes, frame.points(here + shifts)) - target) ** 2)
        return _pooled(squares * (weights + 1e-3))

    unseen = _INVISIBLE**2 * _pooled(weights + 1e-3)
    chosen, least = np.zeros_like(_on_nodes(chained)), misfit(np.zeros_like(here))
    at_rest = np.full(least.shape, not unmoved.any())
    for shifts in (unmoved, chained) if unmoved.any() else (chained,):
        # On a tripod most things are at rest. A camera that wanders shifts each depth a little.
        own = misfit(shifts)
        better = own + unseen < np.where(at_rest, _BETTER, _SLIGHTLY_BETTER) * least
        chosen[better], least[better] = _on_nodes(shifts)[better], own[better]
        at_rest |= better
    return chosen


def _pooled(values: Floats) -> Floats:
    """Sums over what is near or, where that is next to nothing, over what is further."""
    near, far = (blurred(values, reach) for reach in _REACHES)
    return near + far * np.asarray(_FAR, np.float32)


def _spread(shifts: Floats, weights: Floats) -> Floats:
    """The shifts with weight, carried on over those without. Any that stand alone lose theirs."""
    smooth, trusted = shifts, weights
    for _ in range(3):
        sums = np.dstack((shifts * trusted[..., None], trusted))
        pooled = _pooled(sums) + np.asarray(cv2.mean(sums)[:3], np.float32) * _FAR**2
        smooth = np.asarray(pooled[..., :2] / (pooled[..., 2:] + 1e-7), np.float32)
        trusted = weights / (1 + _ALONE * np.square(shifts - smooth).sum(axis=2))
    return smooth
