"""The focus order of a project's frames, which says what a slab holds once an end is left out."""

from collections import defaultdict
from collections.abc import Sequence

from allsharp.retouch.strokes import Source


def merged(earlier: Sequence[int], now: Sequence[int]) -> tuple[int, ...]:
    """`now`, with the frames that only `earlier` has beside their neighbours of then."""
    positions = {index: position for position, index in enumerate(now)}
    shared = [positions[index] for index in earlier if index in positions]
    is_reversed = bool(shared) and shared[0] > shared[-1]
    followers: dict[int | None, list[int]] = defaultdict(list)
    last = None
    for index in reversed(earlier) if is_reversed else earlier:
        if index in positions:
            last = index
        else:
            followers[last].append(index)
    return (*followers[None], *(each for index in now for each in (index, *followers[index])))


def span(source: Source, now: Sequence[int], order: Sequence[int]) -> range:
    """The positions in `now` of a source's frames. There may be none."""
    if not source.frames:
        return range(len(now))
    known = {index: place for place, index in enumerate(merged(order, now))}
    if not known.keys() >= set(source.frames):  # all that is left to go by is their numbers
        known = {index: index for index in (*now, *source.frames)}
    ends = sorted(known[end] for end in source.frames)
    positions = [n for n, index in enumerate(now) if ends[0] <= known[index] <= ends[-1]]
    return range(positions[0], positions[-1] + 1) if positions else range(0)
