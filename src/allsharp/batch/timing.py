"""The order and the pace of shots, by the camera's clock."""

import statistics
from collections.abc import Sequence
from itertools import pairwise

from allsharp.batch.shots import Shot
from allsharp.io.shooting.rollover import counter

NEIGHBOURS = 4
"""The frames on either side that set the pace, or that a stray picture may be passed over to."""
_CLOCK_SLACK = 2  # phones round the second and its fraction apart, so time may seem to go back
_QUICKEST = 0.02  # seconds between two frames


def as_taken(shots: Sequence[Shot]) -> list[Shot]:
    """Names give the order, except where time goes back."""
    runs: list[tuple[float, list[Shot]]] = []
    last = None
    for shot in shots:
        time = shot.time
        if not runs or (time is not None and last is not None and time < last - _CLOCK_SLACK):
            runs.append((time or 0, []))
        runs[-1][1].append(shot)
        last = last if time is None else time
    if len(runs) > 1 and all(shot.time is not None for shot in shots):
        return sorted(shots, key=lambda shot: shot.time or 0)
    return [shot for _, run in sorted(runs, key=lambda run: run[0]) for shot in run]


def gap(first: Shot, second: Shot) -> float:
    return 0 if first.time is None or second.time is None else abs(second.time - first.time)


def pause_ratio(shots: Sequence[Shot], step: int, start: int = 0, stop: int | None = None) -> float:
    """The time before `shots[step]`, over the pace of the quicker side within `start:stop`."""
    before = shots[max(step - 1 - NEIGHBOURS, start) : step]
    after = shots[step : min(step + 1 + NEIGHBOURS, len(shots) if stop is None else stop)]
    sides = [[gap(*pair) for pair in pairwise(side)] for side in (before, after) if len(side) > 1]
    if not sides:
        return 1
    # A clock without fractions, or with wrong ones, may add a second to any gap.
    times = [shot.time for shot in (*before, *after) if shot.time is not None]
    tick = float(all(time % 1 == 0 for time in times) or times != sorted(times))
    pace = max(min(map(statistics.median, sides)), tick / 2, _QUICKEST)
    return (gap(shots[step - 1], shots[step]) - tick) / pace / _taken(*shots[step - 1 : step + 1])


def _taken(first: Shot, second: Shot) -> int:
    """How many shots led from one to the other: a few that were deleted are no pause."""
    before, after = counter(first.path), counter(second.path)
    return after - before if before and after and 0 < after - before <= NEIGHBOURS + 1 else 1
