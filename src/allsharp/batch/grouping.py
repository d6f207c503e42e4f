"""Splitting a camera's folder into stacks, by when each picture was taken and what it shows."""

import itertools
import statistics
from collections.abc import Iterator, Sequence

import numpy as np

from allsharp.batch.shots import Shot
from allsharp.survey.screen.sketch import Sketch, likeness

# In seconds. A pause is also several times the pace of the frames around it.
_PAUSE, _LONG_PAUSE, _ANOTHER_OCCASION, _TIMES_THE_PACE = 5, 120, 900, 5
_CLOCK_SLACK = 2  # phones round the second and its fraction apart, so time may seem to go back
_ALIKE, _SAME_VIEW = 0.55, 0.95
_REACH = 4  # frames, so that a stray picture or two do not end a stack
_ONE_STEP = 1.3


def split(shots: Sequence[Shot]) -> list[list[Shot]]:
    """Runs of shots that belong together, in the order taken. `shots` come in name order."""
    readable = _as_taken([shot for shot in shots if not shot.is_damaged])
    groups = [group for burst in _bursts(readable) for group in _subjects(burst)]
    return _with_damaged(groups, shots)


def _as_taken(shots: list[Shot]) -> list[Shot]:
    """Names give the order, except where the counter starts again."""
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


def _bursts(shots: list[Shot]) -> Iterator[list[Shot]]:
    gaps = [_gap(*pair) for pair in itertools.pairwise(shots)]
    start = 0
    for index, gap in enumerate(gaps):
        if gap <= _PAUSE:
            continue
        around = gaps[max(index - _REACH, 0) : index] + gaps[index + 1 : index + 1 + _REACH]
        paused = gap > _TIMES_THE_PACE * statistics.median_low(around or [gap])
        if gap > _ANOTHER_OCCASION or (
            paused and (gap > _LONG_PAUSE or not _sweep_goes_on(shots, start, index + 1))
        ):
            yield shots[start : index + 1]
            start = index + 1
    if shots:
        yield shots[start:]


def _gap(first: Shot, second: Shot) -> float:
    return 0 if first.time is None or second.time is None else abs(second.time - first.time)


def _sweep_goes_on(shots: list[Shot], start: int, resumed: int) -> bool:
    """Whether the view is the same after a pause, and focus has moved by only one more step."""
    if not _alike(shots[resumed - 1].glimpse(), shots[resumed].glimpse(), _SAME_VIEW):
        return False
    first = max(resumed - 3, start)
    studies = [shot.study() for shot in shots[first : resumed + 3]]
    details = [np.float32(study.detail) for study in studies if study]
    if len(details) < max(len(studies), 3) or len({np.shape(d) for d in details}) > 1:
        return False
    steps = [float(np.abs(a - b).mean()) for a, b in itertools.pairwise(details)]
    across = steps.pop(resumed - 1 - first)
    return across <= _ONE_STEP * statistics.median_high(steps)


def _subjects(shots: list[Shot]) -> Iterator[list[Shot]]:
    """Within a stack it leaps ahead, and so looks at only a few of the frames."""
    start = reached = 0
    while reached < len(shots) - 1:
        links = (
            later
            for earlier in range(reached, max(reached - _REACH, start - 1), -1)
            for later in range(min(earlier + _REACH, len(shots) - 1), reached, -1)
            if _alike(shots[earlier].glimpse(), shots[later].glimpse(), _ALIKE)
        )
        ahead, recent = next(links, None), shots[max(reached + 1 - _REACH, start) : reached + 1]
        # A frame that is blurred to nothing, or cannot be decoded, stays with its neighbours.
        if ahead is None and shots[reached + 1].glimpse() and any(map(Shot.glimpse, recent)):
            yield shots[start : reached + 1]
            start = reached + 1
        reached = ahead or reached + 1
    yield shots[start:]


def _alike(first: Sketch | None, second: Sketch | None, least: float) -> bool:
    return first is not None and second is not None and likeness(first, [second]) > least


def _with_damaged(groups: list[list[Shot]], shots: Sequence[Shot]) -> list[list[Shot]]:
    """A file that tells nothing joins the shot named before it, or else the one after."""
    if not groups:
        return [list(shots)] if shots else []
    homes = {shot.path: group for group in groups for shot in group}
    home = next(homes[shot.path] for shot in shots if not shot.is_damaged)
    for shot in shots:
        if shot.is_damaged:
            home.append(shot)
        else:
            home = homes[shot.path]
    return groups
