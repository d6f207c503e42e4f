"""Where a sweep is broken: by a step much longer than those beside it, or by turning back."""

from itertools import pairwise

import numpy as np

from allsharp.base.pixels import Doubles, Pixels
from allsharp.survey.verdict.coverage import Coverage

# A step of twice the length changes detail by less than twice as much, since detail levels off.
_LONG, _LONG_BY_SIZE = 1.6, 2.0
_BREATHING = 0.003  # the least change of magnification that measures a step
_REPEAT, _REPEATS = 0.15, 4  # of a usual step; and how many steps to either side show that
_TURN = 0.5  # of the steps on either side: the frames before and after a turn are this alike


def distinct(coverage: Coverage) -> list[int]:
    """The frames, without those that repeat the one before, as a sorted way back does."""
    changes, kept = _changes(coverage), [0]
    for step, change in enumerate(changes):
        around = np.sort(changes[max(step - _REPEATS, 0) : step + _REPEATS + 1])
        # The longest of them may be a gap.
        if len(around) < 3 or change >= _REPEAT * around[-2]:
            kept.append(step + 1)
    return kept


def stretches(coverage: Coverage, magnifications: Doubles) -> dict[int, float]:
    """For each frame that a long step leads to, about how many usual steps long that is."""
    if len(coverage) < 4:
        return {}
    changes, sizes = _changes(coverage), np.diff(np.log(magnifications))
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
    steps, across = _changes(coverage), _changes(coverage, 2)
    turning = across < _TURN * np.minimum(steps[:-1], steps[1:])
    return [int(place) + 1 for place in np.flatnonzero(turning)]


def runs(count: int, breaks: list[int]) -> list[range]:
    return [range(*ends) for ends in pairwise([0, *sorted(set(breaks)), count])]


def _changes(coverage: Coverage, apart: int = 1) -> Pixels:
    """How much the coarser detail differs between frames that lie so many apart."""
    levels = np.log(coverage.amplitude[..., 1:] + coverage.noise[1:])
    return np.asarray(np.abs(levels[apart:] - levels[:-apart]).mean(axis=(1, 2)))
