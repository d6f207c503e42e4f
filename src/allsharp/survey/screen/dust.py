"""Dust on the sensor: round shadows that stay put, and equally dark, while the subject moves."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats
from allsharp.base.workers import Workers
from allsharp.survey.align import geometry
from allsharp.survey.align.sensor import Shadow
from allsharp.tiles import Region

MOST = 200
_SEARCH_SIDE = 560
_SIGMAS = 1.0, 2.0, 4.0, 8.0  # pixels at that size; spots are sought between each and the next
_FAINTEST = 0.008  # of a spot's response, which is about a quarter of its depth
_STEADY = 0.45  # a spot's least response, over its usual one
_LEFT_BEHIND = 0.5  # the most of it that may go along with the subject
_ROUND = 0.8  # the share of a shadow's variance that a round profile must explain
_SHOWN = 0.8  # the variance that the profile may leave in a typical frame, over its own
_BETTER = 0.6  # of the squared difference between frames
_DARKEST = 0.2
_UNLIT = 0.02


def shadows(
    greys: Sequence[Floats], matrices: Doubles, scale: int, workers: Workers
) -> tuple[Shadow, ...]:
    """From frames with a mean of 1, spread over the stack and `scale` times reduced.

    `matrices` are their full-size transforms.
    """
    step = 2 if max(greys[0].shape) > _SEARCH_SIDE else 1
    responses = np.stack(workers.map(partial(_responses, step), greys), axis=1)
    moves = np.array([geometry.rescaled(matrix, 1 / (scale * step)) for matrix in matrices])
    at_each_size = zip(_SIGMAS, workers.map(partial(_spots, moves=moves), responses), strict=False)
    spots = [(*spot, sigma) for sigma, some in at_each_size for spot in some]
    frame, found = Region(0, 0, *greys[0].shape), []
    moves_here = np.array([geometry.rescaled(matrix, 1 / scale) for matrix in matrices])
    taken = np.zeros(frame.shape, bool)
    for _, y, x, sigma in sorted(spots, reverse=True)[: 2 * MOST]:
        for radius in (round(step * (reach * sigma + 1)) for reach in (3, 4.5)):
            region = Region(y * step - radius, x * step - radius, 2 * radius + 1, 2 * radius + 1)
            if taken[y * step, x * step] or region.grown(0, within=frame) != region:
                break
            if (light := _light([grey[region.slices] for grey in greys])) is not None:
                if _helps(greys, moves_here, region, light):
                    found.append(Shadow(Region(*(value * scale for value in region)), light))
                taken[region.slices] = True
    return tuple(found[:MOST])


def _helps(greys: Sequence[Floats], matrices: Doubles, region: Region, light: Floats) -> bool:
    """Whether lifting a shadow makes the frames agree better, once they are aligned."""
    shade, size = np.log(light), region.shape[::-1]
    into, flags = geometry.shift(region.left, region.top), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    before = after = 0.0
    for index, grey in enumerate(greys):
        other = (index + len(greys) // 2) % len(greys)  # far enough for the subject to have moved
        matrix = matrices[other] @ np.linalg.inv(matrices[index]) @ into
        seen = cv2.warpPerspective(greys[other], matrix, size, None, flags, cv2.BORDER_REPLICATE)
        its_shade = cv2.warpPerspective(shade, np.linalg.solve(into, matrix), size, None, flags)
        difference = np.log(np.maximum(grey[region.slices], _UNLIT) / np.maximum(seen, _UNLIT))
        plain, lifted = difference.var(), (difference - shade + its_shade).var()
        before, after = (
            before + plain / (plain + lifted + 1e-12),
            after + lifted / (plain + lifted + 1e-12),
        )
    return after < _BETTER * before


def _responses(step: int, grey: Floats) -> Floats:
    """How much darker each pixel is than its surroundings, at each size."""
    small = cv2.pyrDown(grey) if step > 1 else grey
    log = cv2.log(np.maximum(small, 0) + np.float32(_UNLIT))
    blurred = [cv2.GaussianBlur(log, (2 * round(2.5 * s) + 1,) * 2, s) for s in _SIGMAS]
    return np.diff(np.array(blurred, np.float32), axis=0)


def _spots(responses: Floats, moves: Doubles) -> list[tuple[float, int, int]]:
    """The strength, row and column of dark spots that follow the sensor and not the subject."""
    least, mean = responses.min(axis=0), responses.mean(axis=0)
    peaks = (mean >= cv2.dilate(mean, np.ones((5, 5), np.uint8))) & (least > _FAINTEST)
    y, x = np.nonzero(peaks & (least > _STEADY * mean))
    points, last = np.column_stack((x, y)).astype(np.float64), np.array(mean.shape[::-1]) - 1
    followed = []
    for anchor in moves:
        along = []
        for response, move in zip(responses, moves @ np.linalg.inv(anchor), strict=True):
            column, row = np.rint(geometry.apply(move, points)).clip(0, last).astype(int).T
            along.append(response[row, column])
        followed.append(np.min(along, axis=0))
    fixed = np.max(followed, axis=0) < _LEFT_BEHIND * least[y, x]
    return list(zip(*(values[fixed].tolist() for values in (mean[y, x], y, x)), strict=True))


def _light(patches: Sequence[Floats]) -> Floats | None:
    """What a spot at the centre of these squares lets through, if it is round and ends in them."""
    radius = len(patches[0]) // 2
    y, x = np.indices(patches[0].shape) - radius
    rim = np.abs(np.hypot(x, y) - radius + 0.5) < 1
    plane = np.dstack((np.ones_like(x), x, y)).astype(np.float64)
    logs = np.log(np.maximum(patches, _UNLIT / 10))
    shades = (plane @ np.linalg.lstsq(plane[rim], logs[:, rim].T)[0]).transpose(2, 0, 1) - logs
    # Where the subject is sharp, it hides the shadow.
    weights = 1 / (shades[:, rim].var(axis=1) + 1e-5)
    shade = np.average(shades, axis=0, weights=weights)
    core = (shade > shade[radius, radius] / 2) * shade.clip(0) * (np.hypot(x, y) < 0.7 * radius)
    if not core.any():
        return None
    distance = np.hypot(x - np.average(x, weights=core), y - np.average(y, weights=core))
    inside, rings = distance < radius, np.rint(distance).astype(int)
    counts = np.bincount(rings[inside]).clip(1)
    at, profile = (np.bincount(rings[inside], v[inside]) / counts for v in (distance, shade))
    fitted = np.interp(distance, at, profile, right=0)
    ends = np.abs(profile[-3]) < 0.15 * profile.max()
    if not ends or (shade - fitted)[inside].var() > (1 - _ROUND) * shade[inside].var():
        return None
    if np.median((shades - fitted)[:, inside].var(axis=1)) > _SHOWN * fitted[inside].var():
        return None  # different things that are round only on average
    return np.asarray(np.exp(-fitted).clip(_DARKEST, 1).round(3), np.float32)
