"""Where a sweep is broken: by a step much longer than those beside it, or by turning back."""

from itertools import pairwise

import numpy as np

from allsharp.base.pixels import Doubles, Pixels
from allsharp.survey.verdict.coverage import Coverage

# A step of twice the length changes detail by less than twice as much, since detail levels off.
_LONG, _LONG_BY_SIZE = 1.6, 2.0
_BREATHING = 0.003  # the least change of magnification that measures a step
_TURN = 0.5  # of the steps on either side: the frames before and after a turn are this alike


def stretches(coverage: Coverage, magnifications: Doubles) -> dict[int, float]:
    """For each frame that a long step leads to, about how many usual steps long that is."""
    if len(coverage) < 4:
        return {}
    levels, sizes = _levels(coverage), np.diff(np.log(magnifications))
    changes = np.abs(np.diff(levels, axis=0)).mean(axis=1)
    found = {}
    for step, change in enumerate(changes):
        beside = [k for k in range(max(step - 2, 0), min(step + 3, len(changes))) if k != step]
        ratio = change / (np.median(changes[beside]) + 1e-9)
        # Most lenses magnify in step with the focus, which still tells once all detail has gone.
        usual = np.median(sizes[beside])
        breathes = abs(usual) > _BREATHING and (sizes[beside] / usual > 0.3).all()
        by_size = sizes[step] / usual if breathes else 0
        if ratio > _LONG or by_size > _LONG_BY_SIZE:
            found[step + 1] = float(max(ratio, by_size))
    return found


def turns(coverage: Coverage) -> list[int]:
    """The frames at which the focus goes back the way that it came."""
    levels = _levels(coverage)
    steps = np.abs(np.diff(levels, axis=0)).mean(axis=1)
    across = np.abs(levels[2:] - levels[:-2]).mean(axis=1)
    turning = across < _TURN * np.minimum(steps[:-1], steps[1:])
    return [int(place) + 1 for place in np.flatnonzero(turning)]


def runs(count: int, breaks: list[int]) -> list[range]:
    return [range(*ends) for ends in pairwise([0, *sorted(set(breaks)), count])]


def _levels(coverage: Coverage) -> Pixels:
    coarser = coverage.amplitude[..., 1:] + coverage.noise[1:]
    return np.asarray(np.log(coarser).reshape(len(coverage), -1))
