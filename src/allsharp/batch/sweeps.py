"""Where one sweep of a view ends and the next begins.

Within a sweep the detail of each part of the picture rises once and falls once. So a new sweep
shows as parts that were sharp, went soft and are sharp again. A sweep that goes there and back
has those too, but it turns smoothly and meets them in the opposite order.
"""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise, product
from typing import Self

import numpy as np

from allsharp.base.pixels import Floats
from allsharp.batch.shots import Shot, resemblance, reverses, same_subject
from allsharp.batch.timing import NEIGHBOURS, gap, pause_ratio
from allsharp.survey.screen.sketch import Sketch

_LEAST_UNLIKE = 0.05
_LONGEST = 500  # frames compared on either side, which keeps the work linear
# Shares of the change in detail, and of the detail itself, that are seen on both sides of a step.
_TWICE, _HARDLY_TWICE, _OVER_NOISE = 0.3, 0.15, 0.03
_NEARER = 0.6  # of a step: a frame that is this near to an earlier one has jumped back to it
_RETRACED = 0.3  # of a step: how far its two ends may lie from those of its twin
_SAME_ORDER = 0.5  # a correlation
_LONG_STEP, _STILL = 2.0, 0.1  # times the steps around
_HESITATION, _HALT = 1.25, 2.5  # times the pace, or the usual change
_FEWEST_TO_SAMPLE = 16
_MISFIRE = 3  # times darker than the frames around, which is over three stops


@dataclass(frozen=True)
class Series:
    """The shots of one subject that show its focus. Step k leads from shot k - 1 to shot k."""

    shots: Sequence[Shot]
    detail: Floats
    """(shots, cells)."""

    @classmethod
    def of(cls, shots: Sequence[Shot], look: Callable[[Shot], Sketch | None] = Shot.study) -> Self:
        seen = [(shot, sketch) for shot in shots if (sketch := look(shot))]
        bands = [sketch.detail[..., :2].astype(np.float32) for _, sketch in seen]
        detail = np.array([np.linalg.norm(pair, axis=2).ravel() for pair in bands], np.float32)
        return cls([shot for shot, _ in seen], detail)

    def without_odd_ones(self) -> Self:
        """A stray picture, a misfired flash or a shaken frame would look like two jumps."""
        kept = [index for index in range(len(self.shots)) if not self._is_odd(index)]
        return type(self)([self.shots[index] for index in kept], self.detail[kept])

    def distance(self, first: int, second: int) -> float:
        """A clear specimen has the same detail on both sides of its focus, with opposite signs."""
        sign = -1 if reverses(self.shots[first], self.shots[second]) else 1
        return float(np.abs(self.detail[first] - sign * self.detail[second]).sum())

    def steps_beside(self, step: int) -> list[float]:
        """The lengths of the two steps on either side."""
        near = range(max(step - 2, 1), min(step + 3, len(self.shots)))
        return [self.distance(other - 1, other) for other in near if other != step]

    def seen_twice(self, start: int, step: int) -> tuple[float, float]:
        """How much comes into focus on both sides of a step, and how alike the two orders are."""
        before, after = self._sides(start, step)
        between = np.minimum(before[-1], after[0])
        peaks = before.max(axis=0), after.max(axis=0)
        dips = np.minimum(*peaks) - between
        highest = np.maximum(*peaks)
        if dips.sum() <= _OVER_NOISE * highest.sum():
            return 0, 0
        change = highest - np.minimum(before.min(axis=0), after.min(axis=0))
        spread = np.cov(_centres(before), _centres(after), aweights=dips, ddof=0)
        order = spread[0, 1] / (np.sqrt(spread[0, 0] * spread[1, 1]) + 1e-9)
        return float(dips.sum() / change.sum()), float(order)

    def jumps_back(self, start: int, step: int) -> bool:
        """Whether a frame at the step is much nearer to another frame across it."""
        before, after = self._sides(start, step)
        others = np.vstack([before[:-1] - after[0], after[1:] - before[-1]])
        pairs = [(k, step) for k in range(step - len(before), step - 1)]
        pairs += [(step - 1, k) for k in range(step + 1, step + len(after))]
        is_near = np.abs(others).sum(axis=1) < _NEARER * self.distance(step - 1, step)
        # Its negative, beyond a clear specimen's focus, is no return to a frame.
        return any(
            resemblance(self.shots[a], self.shots[b]) > 0 for a, b in compress(pairs, is_near)
        )

    def is_retraced(self, step: int) -> bool:
        """Whether the same step is also taken the other way, as on a sweep's way back."""
        start, end = (np.abs(self.detail - self.detail[k]).sum(axis=1) for k in (step - 1, step))
        other = int((end[:-1] + start[1:]).argmin()) + 1
        apart = self.distance(other - 1, step) + self.distance(other, step - 1)
        return apart < _RETRACED * self.distance(step - 1, step)

    def leap(self, step: int) -> float:
        """The change in focus, over that of the steps beside it."""
        length = self.distance(step - 1, step)
        return length / (statistics.median(self.steps_beside(step) or [length]) + 1e-9)

    def turn(self, step: int) -> float:
        """The change in view, over the largest of the steps beside it."""
        near = self.shots[max(step - 3, 0) : step], self.shots[step : step + 3]
        usual = max((_unlike(*pair) for side in near for pair in pairwise(side)), default=1)
        return _unlike(*self.shots[step - 1 : step + 1]) / max(usual, _LEAST_UNLIKE)

    def _sides(self, start: int, step: int) -> tuple[Floats, Floats]:
        reach = min(step - start, _LONGEST)
        return self.detail[step - reach : step], self.detail[
            step : step + 2 * max(reach, NEIGHBOURS)
        ]

    def _is_odd(self, index: int) -> bool:
        if not 0 < index < len(self.shots) - 1:
            return False
        shot = self.shots[index]
        others = (*self.shots[max(index - 2, 0) : index], *self.shots[index + 1 : index + 3])
        if not any(same_subject(shot, other) for other in others):
            return True
        # Detail is measured against the brightness, so a dark frame's noise looks like much of it.
        if _MISFIRE * _brightness(shot) < min(map(_brightness, others)):
            return True
        before, own, after = self.detail[index - 1 : index + 2]
        lost = np.minimum(before, after) - own
        is_softer = lost.sum() > self.distance(index - 1, index + 1) / 2
        return bool(is_softer and not self._recurs(index))

    def _recurs(self, index: int) -> bool:
        """Whether a frame and the next come again, as the soft start of each short take does."""
        own, later = (np.abs(self.detail - self.detail[k]).sum(axis=1) for k in (index, index + 1))
        apart = np.delete(np.maximum(own[:-1], later[1:]), index)
        return bool(apart.min() < _NEARER * self.distance(index, index + 1))


def split(shots: Sequence[Shot]) -> list[int]:
    """The places in `shots` at which a new sweep begins."""
    if len(shots) < 3 or _is_plainly_one(shots):
        return []
    series, steps = Series.of(shots).without_odd_ones(), [0]
    while (step := _next_break(series, steps[-1])) is not None:
        steps.append(step)
    places = {shot.path: place for place, shot in enumerate(shots)}
    # Of the frames that were passed over, each goes with those that are nearer in time.
    spans = ([places[shot.path] for shot in series.shots[k - 1 : k + 1]] for k in steps[1:])
    return [max(range(b, a, -1), key=lambda k: gap(shots[k - 1], shots[k])) for a, b in spans]


def goes_on(before: Sequence[Shot], after: Sequence[Shot]) -> bool:
    """Whether the view is the same after a pause, and focus has moved by one more step."""
    # At its very focus a clear specimen resembles little, so the frames beside that one count too.
    pairs = product(before[-NEIGHBOURS:], after[:NEIGHBOURS])
    if not any(same_subject(*pair) for pair in pairs):
        return False
    sides = before[-_LONGEST:], after[:_LONGEST]
    earlier, later = (Series.of(side).without_odd_ones().shots for side in sides)
    series, step = Series.of([*earlier, *later]), len(earlier)
    if len(series.shots) < 3 or not (earlier and later) or series.turn(step) > _LONG_STEP:
        return False
    across, usual = series.distance(step - 1, step), max(series.steps_beside(step))
    if (twice := series.seen_twice(0, step)[0]) > _TWICE or across > _LONG_STEP * usual:
        return False
    pause = gap(before[-1], after[0])
    if any(len(side) < 2 or _HALT * gap(*side) > pause for side in (before[-2:], after[:2])):
        # A shot that stands alone, such as a test shot, must lie just one step from the rest.
        return across > usual / _LONG_STEP**2 and not series.jumps_back(0, step)
    # After a true jump back, something at least comes into focus again.
    if twice and series.jumps_back(0, step) and series.leap(step) > 1:
        return False
    # A burst at one focus is no part of the sweep beside it.
    travels = (np.ptp(side, axis=0).sum() for side in np.split(series.detail, [step]))
    return bool(min(travels) > _STILL * usual)


def keeps_pace(shots: Sequence[Shot], step: int) -> bool:
    """Whether the camera's clock shows no halt before `shots[step]`."""
    return shots[step].time is not None and len(shots) > 2 and pause_ratio(shots, step) < _HALT


def _is_plainly_one(shots: Sequence[Shot]) -> bool:
    """Of a long series at an even pace, a few frames tell."""
    steps = range(1, len(shots))
    if len(shots) < _FEWEST_TO_SAMPLE or any(pause_ratio(shots, k) > _HALT for k in steps):
        return False
    # The neighbours of the ends, since short sweeps may keep step with the sampling.
    places = sorted({*range(0, len(shots), NEIGHBOURS), 1, len(shots) - 2, len(shots) - 1})
    detail = Series.of([shots[place] for place in places], Shot.glimpse).detail
    if len(detail) < len(places):
        return False
    rising, falling = np.maximum.accumulate(detail), np.maximum.accumulate(detail[::-1])[::-1]
    dips = (np.minimum(rising, falling) - detail).max(axis=0)
    change = np.ptp(detail, axis=0).sum()
    return bool(dips.sum() < _HARDLY_TWICE * change and change > _OVER_NOISE * detail[0].sum())


def _next_break(series: Series, start: int) -> int | None:
    """The first sign of a new sweep may come early, so the strongest one soon after it counts."""
    steps = range(start + 1, len(series.shots))
    first = next((step for step in steps if _strength(series, start, step)), None)
    if first is None:
        return None
    soon = range(first, min(first + 2 * max(first - start, NEIGHBOURS), steps.stop))
    best = max(soon, key=lambda step: _strength(series, start, step))
    # What lies before it may be two short sweeps.
    earlier = best > first and _next_break(Series(series.shots[:best], series.detail[:best]), start)
    return earlier or best


def _strength(series: Series, start: int, step: int) -> float:
    """Of the signs that a sweep begins at this step; 0 if they do not suffice."""
    pause, leap, turn = pause_ratio(series.shots, step), series.leap(step), series.turn(step)
    twice, order = series.seen_twice(start, step)
    jumps, halts, turns = series.jumps_back(start, step), pause > _HALT, turn > _LONG_STEP
    suddenness = max(leap, 1) * max(turn, 1)
    ends = halts and (turns or (jumps and leap > _LONG_STEP))
    if twice > _TWICE and start + 1 < step < len(series.shots) - 1:
        is_return = order < -_SAME_ORDER
        is_sudden = jumps and suddenness > _LONG_STEP and not series.is_retraced(step)
        ends |= turns or (not is_return and (halts or is_sudden))
        ends |= order > _SAME_ORDER and (jumps or max(pause, turn) > _HESITATION)
    return ends * (twice + _HARDLY_TWICE) ** 3 * (1 + max(pause, 0)) ** 2 * suddenness


def _brightness(shot: Shot) -> float:
    return sketch.mean if (sketch := shot.glimpse()) else 0


def _unlike(first: Shot, second: Shot) -> float:
    """It grows in proportion to a small shift or turn."""
    return math.sqrt(max(1 - resemblance(first, second), 0))


def _centres(detail: Floats) -> Floats:
    """For each cell, the position around which it is sharp."""
    weights = (detail - detail.min(axis=0)) ** 2 + 1e-12
    return np.asarray(np.arange(len(detail)) @ weights / weights.sum(axis=0), np.float32)
