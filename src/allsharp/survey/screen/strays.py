"""Frames that do not belong: black ones, and pictures of something else."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.survey.screen.sketch import Sketch, likeness

_BLACK = 1 / 12  # of the usual brightness; past what a gain is allowed to make up for
_ALIKE = 0.5
_REACH = 4
_MOST_STRAYS = 0.34  # with more, there is no telling which pictures are the stack
_FAINT = 0.3
_FEWEST_FUSED, _FEWEST_TELLING = 4, 0.05  # frames; share of the cells
_DEFOCUSED, _NEARLY_BEST = 1.6, 0.75  # ratios of amplitudes


def black(sketches: Sequence[Sketch]) -> list[int]:
    levels = np.array([(sketch.mean, sketch.peak) for sketch in sketches])
    usual = np.quantile(levels, 0.5, axis=0, method="higher")
    return np.flatnonzero((levels < _BLACK * usual).all(axis=1)).tolist()


def unrelated(
    sketches: Sequence[Sketch], matched: Iterable[tuple[int, int]], ignored: Sequence[int]
) -> list[int]:
    """Frames that no chain of likeness, or of `matched` pairs, joins to most of the others."""
    lit = [index for index in range(len(sketches)) if index not in ignored]
    groups = np.arange(len(sketches))
    for first, second in matched:
        groups[groups == groups[second]] = groups[first]
    for place, index in enumerate(lit):
        for other in lit[max(place - _REACH, 0) : place]:
            if groups[other] != groups[index] and (
                likeness(sketches[index], [sketches[other]]) > _ALIKE
            ):
                groups[groups == groups[index]] = groups[other]
    main = Counter(groups[lit].tolist()).most_common(1)[0][0]
    members = [sketches[index] for index in lit if groups[index] == main]
    # A frame that is blurred to nothing resembles no other, but is no stranger.
    least = _FAINT * float(np.median([_contrast(sketch) for sketch in members]))
    strays = [
        index
        for index in lit
        if groups[index] != main
        and _contrast(sketches[index]) > least
        and likeness(sketches[index], members) < _ALIKE
    ]
    return strays if len(lit) - len(members) <= _MOST_STRAYS * len(lit) else []


def composite(detail: Pixels) -> list[int]:
    """From `Evidence.detail`: the first or last frame, if the camera fused it from the others.

    It is sharp wherever any other frame is, which no single plane of focus can be.
    """
    amplitudes = detail[..., :2].astype(np.float32).sum(axis=3).reshape(len(detail), -1)
    for index in (len(detail) - 1, 0) if len(detail) >= _FEWEST_FUSED else ():
        others = np.delete(amplitudes, index, axis=0)
        best = others.max(axis=0)
        telling = best > _DEFOCUSED * others.min(axis=0)
        if telling.mean() < _FEWEST_TELLING:
            continue
        shares = (amplitudes[:, telling] > _NEARLY_BEST * best[telling]).mean(axis=1)
        adds_much = np.mean(amplitudes[index, telling] > _DEFOCUSED * best[telling]) > 0.2
        if shares[index] > 0.9 and np.delete(shares, index).max() < 0.65 and not adds_much:
            return [index]
    return []


def _contrast(sketch: Sketch) -> float:
    return float(sketch.looks.astype(np.float32).std()) * sketch.mean
