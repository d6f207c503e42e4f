"""Splitting a camera's folder into stacks, by when each picture was taken and what it shows."""

from bisect import bisect, insort
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from allsharp.batch import refocusing, sweeps
from allsharp.batch.found import Splitting
from allsharp.batch.shots import Shot, faintly_alike, same_subject
from allsharp.batch.timing import NEIGHBOURS, as_taken, gap, pause_ratio

# In seconds. A pause is also several times the pace of the frames beside it.
_PAUSE, _LONG_PAUSE, _ANOTHER_OCCASION, _TIMES_THE_PACE = 5, 120, 900, 5

LAST = "no more frames follow"
COMPOSITE = "the camera's own composite"

Cuts = Iterable[tuple[int, str]]
"""The places at which a new group begins, in order, each with why the one before it ends."""


class Group(NamedTuple):
    shots: list[Shot]
    ending: str = LAST
    refusal: str | None = None
    """Why it is no stack."""


def split(shots: Sequence[Shot], told: Splitting, *, timed: bool) -> list[Group]:
    """Runs of shots that belong together, in the order taken. `shots` come in name order.

    Without times the names may be in any order, so nothing is made of how the focus moves.
    """
    composites = [Group([shot], refusal=COMPOSITE) for shot in shots if shot.mark.is_composite]
    shots = [shot for shot in shots if not shot.mark.is_composite]
    if not shots:
        return composites
    if told.overrules:  # a damaged file counts too
        groups = _cut([Group(as_taken(shots))], lambda run: _pauses_over(run, told.gap))
        return [*composites, *_cut(groups, lambda run: _every(run, told.every))]
    groups = [Group(as_taken([shot for shot in shots if not shot.is_damaged]))]
    groups = _cut(_cut(groups, _marks), _occasions)
    # Cutting can leave a stray picture at the end of a group, so subjects are looked at again.
    for rule in (_subjects, _pauses, _sweeps, _subjects) if timed else (_subjects,):
        groups = _cut(groups, rule, spared=_is_numbered)
    groups = _with_damaged(_cut(groups, _counts), shots)
    return [*composites, *(map(_judged, groups) if timed else groups)]


def _cut(
    groups: list[Group],
    rule: Callable[[list[Shot]], Cuts],
    spared: Callable[[list[Shot]], bool] = lambda shots: False,
) -> list[Group]:
    pieces = []
    for shots, ending, _ in groups:
        cuts = [] if len(shots) < 2 or spared(shots) else rule(shots)
        bounds = pairwise([(0, ""), *cuts, (len(shots), ending)])
        pieces += [Group(shots[start:stop], why) for (start, _), (stop, why) in bounds]
    return pieces


def _judged(group: Group) -> Group:
    if len(group.shots) < 2 or any(s.mark.is_bracket or s.is_damaged for s in group.shots):
        return group
    return group._replace(refusal=refocusing.why_no_stack(group.shots))


def _is_numbered(shots: list[Shot]) -> bool:
    return shots[0].mark.number is not None


def _every(shots: list[Shot], count: int | None) -> Cuts:
    places = range(count, len(shots), count) if count else ()
    return [(place, f"it has the {count} frames of --split-every") for place in places]


def _pauses_over(shots: list[Shot], seconds: float | None) -> Iterator[tuple[int, str]]:
    timed = [(place, shot) for place, shot in enumerate(shots) if shot.time is not None]
    for (_, earlier), (place, later) in pairwise(timed):
        if seconds is not None and gap(earlier, later) > seconds:
            yield place, _pause(earlier, later)


def _pause(earlier: Shot, later: Shot) -> str:
    seconds = gap(earlier, later)
    length = f"{seconds:.3g} s" if seconds < _LONG_PAUSE else f"{seconds / 60:.0f} min"
    return f"shooting pauses for {length}"


def _occasions(shots: list[Shot]) -> Cuts:
    return _pauses_over(shots, _ANOTHER_OCCASION)


def _marks(shots: list[Shot]) -> Iterator[tuple[int, str]]:
    for place, (earlier, later) in enumerate(pairwise(shot.mark for shot in shots), 1):
        restarts = earlier.number and later.number and later.number <= earlier.number
        if restarts or (earlier.is_bracket, earlier.most) != (later.is_bracket, later.most):
            yield place, f"the camera's bracket {'ends' if earlier.is_bracket else 'begins'}"


def _counts(shots: list[Shot]) -> Cuts:
    return [(place, "the camera's bracket ends") for place, _ in _every(shots, shots[0].mark.most)]


def _pauses(shots: list[Shot]) -> Cuts:
    """The longest first, so that the pace of a slow stack is not taken from a quick one nearby."""
    gaps = {place: gap(*pair) for place, pair in enumerate(pairwise(shots), 1)}
    bounds = [0, len(shots)]
    for place in sorted((k for k in gaps if gaps[k] > _PAUSE), key=lambda k: -gaps[k]):
        side = bisect(bounds, place)
        start, stop = bounds[side - 1 : side + 1]
        if pause_ratio(shots, place, start, stop) > _TIMES_THE_PACE and (
            gaps[place] > _LONG_PAUSE or not sweeps.goes_on(shots[start:place], shots[place:stop])
        ):
            insort(bounds, place)
    return [(place, _pause(*shots[place - 1 : place + 1])) for place in bounds[1:-1]]


def _sweeps(shots: list[Shot]) -> Cuts:
    return [(place, "the focus jumps back") for place in sweeps.split(shots)]


def _subjects(shots: list[Shot]) -> Iterator[tuple[int, str]]:
    """Within a stack it leaps ahead, and so looks at only a few of the frames."""
    start = reached = 0
    while reached < len(shots) - 1:
        links = (
            later
            for earlier in range(reached, max(reached - NEIGHBOURS, start - 1), -1)
            for later in range(min(earlier + NEIGHBOURS, len(shots) - 1), reached, -1)
            if same_subject(shots[earlier], shots[later])
        )
        ahead, recent = next(links, None), shots[max(reached + 1 - NEIGHBOURS, start) : reached + 1]
        # A frame that is blurred to nothing, or cannot be decoded, stays with its neighbours.
        differs = ahead is None and shots[reached + 1].glimpse() and any(map(Shot.glimpse, recent))
        # It takes time to change the subject, so at an even pace a faint likeness will do.
        if differs and not (
            sweeps.keeps_pace(shots, reached + 1) and faintly_alike(*shots[reached : reached + 2])
        ):
            start = reached + 1
            yield start, "the subject changes"
        reached = ahead or reached + 1


def _with_damaged(groups: list[Group], shots: Sequence[Shot]) -> list[Group]:
    """A file that tells nothing joins the shot named before it, or else the one after."""
    homes = {shot.path: group for group in groups for shot in group.shots}
    home = next((homes[shot.path] for shot in shots if not shot.is_damaged), groups[0])
    for shot in shots:
        if shot.is_damaged:
            home.shots.append(shot)
        else:
            home = homes[shot.path]
    return groups
