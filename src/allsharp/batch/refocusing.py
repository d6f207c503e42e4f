"""Whether focus moves in a series of shots of one view.

Defocus takes more from fine detail than from coarse. Exposure and the tone curve scale both alike,
and motion only takes both to another place. So their ratio is compared, place for place.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.batch.shots import STUDY, THUMBNAIL, Shot, reverses

_SIDES = STUDY, 4 * STUDY  # a deep field shows its blur only in a larger picture
_MOST_SHOTS = 5
_CELLS = 16  # across the longer side
_MATCHED = 0.8  # the correlation of a cell's coarse detail in the two shots
_OVER_NOISE = 8  # in energy
_CHANGE, _SHARE = 0.12, 0.1  # the log of a ratio of amplitudes, in this share of the cells
_PER_EXPOSURE = 0.35  # a darker shot loses detail to noise and compression, a brighter to clipping
_FEWEST_CELLS = 6
_ANOTHER_EXPOSURE = 1.2  # a ratio of brightness: about half a stop
_BEYOND_COMPARING = 1.0  # the log of such a ratio: about three stops
_BURNT_OUT = 245
_LEAST_SIDE = 32

EXPOSURES = "an exposure bracket: the brightness changes, and the focus does not"
REPEATS = "a burst or repeated shots: the focus does not move"


class _Change(NamedTuple):
    sharper: bool
    softer: bool
    is_unclear: bool = False
    """Whether the two have too little in common to tell, at one exposure."""


def why_no_stack(shots: Sequence[Shot]) -> str | None:
    """None if focus moves, or if the pictures cannot tell."""
    visible = _spread(shots)
    if len(visible) < 2:
        return None
    if any(reverses(*pair) for pair in combinations(visible, 2)):
        return None
    if all(shot.has_thumbnail for shot in visible) and _focus_moves(visible, THUMBNAIL):
        return None
    for side in _SIDES:
        if _focus_moves(visible, side):
            return None
        if max(shot.pixels for shot in visible) < STUDY**2 * 2:  # that was all there is to see
            break
    means = [sketch.mean for shot in visible if (sketch := shot.glimpse())]
    return EXPOSURES if max(means) > _ANOTHER_EXPOSURE * min(means) else REPEATS


def _spread(shots: Sequence[Shot]) -> list[Shot]:
    places = np.unique(np.linspace(0, len(shots) - 1, _MOST_SHOTS).round().astype(int))
    return [shots[place] for place in places if shots[place].glimpse()]


def _focus_moves(shots: list[Shot], side: int) -> bool:
    @cache
    def grey(index: int) -> Floats | None:
        return shots[index].grey(side)

    places = range(len(shots))
    middle, softer_ones, is_unclear = len(shots) // 2, [0] * len(shots), False
    for first, second in sorted(combinations(places, 2), key=lambda pair: middle not in pair):
        pair = grey(first), grey(second)
        if pair[0] is None or pair[1] is None or _is_too_narrow(pair[0]):
            return True
        change = _compare(pair[0], pair[1])
        softer_ones[first] += change.softer
        softer_ones[second] += change.sharper
        # Shake cannot make one part sharper and another softer. A flat subject comes into focus
        # as a whole, so there the sign is that several shots are softer than the best.
        if (change.sharper and change.softer) or max(softer_ones) > 1:
            return True
        is_unclear |= change.is_unclear
    # Long steps leave little in common, which shake in one frame does not explain.
    return is_unclear and any(softer_ones)


def _is_too_narrow(grey: Floats) -> bool:
    return bool(min(grey.shape) < _LEAST_SIDE * max(max(grey.shape) // STUDY, 1))


def _compare(first: Floats, second: Floats) -> _Change:
    size = first.shape[::-1]
    second = np.asarray(cv2.resize(second, size, interpolation=cv2.INTER_AREA), np.float32)
    exposure = abs(np.log(max(np.abs(first).mean(), 1e-9) / max(np.abs(second).mean(), 1e-9)))
    if exposure > _BEYOND_COMPARING:
        return _Change(False, False)
    first, second = _with_equal_tones(first, second)
    follow = _following(first, second)
    (fine, coarse), (other_fine, other_coarse) = map(_bands, (first, second))
    grid = np.maximum(np.rint(np.divide(size, max(size)) * _CELLS), 1).astype(int).tolist()

    def cells(values: Pixels) -> Pixels:
        return np.asarray(cv2.resize(values, grid, interpolation=cv2.INTER_AREA)) + 1e-9

    # Resampling would blur, so the finest detail is moved only as its energy.
    fines = cells(fine**2), cells(follow(cv2.blur(other_fine**2, (3, 3))))
    other_coarse = follow(other_coarse)
    coarses = cells(coarse**2), cells(other_coarse**2)
    likeness = cells(coarse * other_coarse) / np.sqrt(coarses[0] * coarses[1])
    noises = [_noise(band) for band in (fine, other_fine)]
    clear = (np.abs(likeness) > _MATCHED) & (np.maximum(*fines) > _OVER_NOISE * max(noises))
    if exposure > np.log(_ANOTHER_EXPOSURE):  # the edge of a burnt-out patch is sharp in itself
        clear &= cells((first > _BURNT_OUT).astype(np.float32)) < _SHARE
    if clear.sum() < _FEWEST_CELLS:
        return _Change(False, False, bool(exposure <= np.log(_ANOTHER_EXPOSURE)))
    # Each is given the other's noise too, so that both have the same.
    before, after = (fines[0] + noises[1]) / coarses[0], (fines[1] + noises[0]) / coarses[1]
    changes = np.log(after / before)[clear] / 2
    least = _CHANGE + _PER_EXPOSURE * exposure
    few, many = sorted(np.mean(side > least) for side in (changes, -changes))
    # Once much has changed one way, a small part that goes the other way is a subject in front.
    if many > _SHARE and few * len(changes) >= _FEWEST_CELLS / 2:
        return _Change(True, True)
    return _Change(*(bool(np.mean(side > least) > _SHARE) for side in (changes, -changes)))


def _with_equal_tones(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """From 0 to 255, with the darker one lifted to the tones of the other, and clipped like it."""
    levels = np.linspace(0, 1, 33)
    tones = [np.quantile(grey[::4, ::4], levels) for grey in (first, second)]
    pictures, dark = [first, second], int(tones[1].mean() < tones[0].mean())
    if tones[1 - dark].mean() > _ANOTHER_EXPOSURE * tones[dark].mean():
        pictures[dark] = np.interp(pictures[dark], tones[dark], tones[1 - dark]).astype(np.float32)
    gain = np.float32(255 / max(np.abs(tones).max(), 1e-9))
    return pictures[0] * gain, pictures[1] * gain


def _following(first: Floats, second: Floats) -> Callable[[Pixels], Pixels]:
    """A function that moves a map of the second picture to lie over the first."""
    size, shrink = first.shape[::-1], max(max(first.shape) // STUDY, 1)
    small = [
        cv2.convertScaleAbs(cv2.GaussianBlur(grey, (0, 0), shrink)[::shrink, ::shrink])
        for grey in (first, second)
    ]
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    finder.setFinestScale(1)
    flow = cv2.resize(finder.calc(small[0], small[1], None), size) * shrink  # type: ignore[call-overload]
    places = flow + np.dstack(np.meshgrid(*(np.arange(n, dtype=np.float32) for n in size)))
    return lambda values: cv2.remap(values, places, None, cv2.INTER_LINEAR)


def _bands(grey: Floats) -> tuple[Pixels, Pixels]:
    little, more, most = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (1, 2, 4))
    return grey - little, more - most


def _noise(fine: Pixels) -> float:
    """The energy in the quietest parts. A picture that has detail all over overstates it."""
    blocks = cv2.resize(fine**2, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA)
    return max(float(np.quantile(blocks, 0.02)), 1 / 48)
