"""The order of a camera's files where its counter ran on from 9999 to 0001."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from allsharp.io.shooting import tags

_COUNTER = re.compile(r"\d{4}$")
_HALF_WAY = 5000


def counter(path: Path) -> int | None:
    """The four digits that a camera's name for a file ends in."""
    return int(found[0]) if (found := _COUNTER.search(path.stem)) else None


def as_taken(paths: Sequence[Path]) -> list[Path]:
    """`paths` come in name order. Any other order of names is the user's, and stays."""
    for cut, (low, high) in enumerate(pairwise(map(counter, paths)), 1):
        is_leap = low is not None and high is not None and high - low > _HALF_WAY
        if is_leap and _came_first(paths[cut], paths[cut - 1]):
            return [*paths[cut:], *paths[:cut]]
    return list(paths)


def _came_first(first: Path, second: Path) -> bool:
    with suppress(OSError):  # it is named when it is opened
        start, end = (tags.read(path).time for path in (first, second))
        return start is not None and end is not None and start <= end
    return False
