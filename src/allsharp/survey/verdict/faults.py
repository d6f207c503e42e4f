"""The faults of a shoot, found from how each cell's detail rises and falls."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels
from allsharp.survey.align.pair import USABLE
from allsharp.survey.verdict import steps
from allsharp.survey.verdict.coverage import Coverage
from allsharp.survey.verdict.defocus import Defocus

# Blurs, in sizes of the finest detail. They take a quarter, three fifths and six sevenths of it.
_SOFT, _VERY_SOFT, _BACKDROP = 0.8, 2.0, 5.0
# Shares of the subject.
_NOTICED, _MISALIGNED = 0.05, 0.02
_MINOR = 0.25  # of the harm: a smaller part of it is not named
_USUAL, _MOST = 0.8, 0.9  # quantiles of the cells
_BLURRED = 0.65  # the finest octave over the next, which are about equal in a sharp picture
_NO_SUBJECT = 0.6  # what is sharp beside a backdrop that takes so much attention is no subject
_FEWEST_CELLS = 3
_NEARLY_BEST = 0.9  # of a cell's best detail; flicker and noise move its peak by that much
_LOPSIDED = 0.7  # the frames on either side of one that is in focus are more alike than this
_SAME_PLACES = 0.6  # a correlation


class Fault(NamedTuple):
    kind: str
    positions: tuple[int, ...]
    cells: Pixels
    amount: int = 0
    """The frames that are missing, or what to divide the step by."""


def find(
    coverage: Coverage, scores: Floats | None, magnifications: Doubles, *, is_clear: bool
) -> list[Fault]:
    """`is_clear` if the specimen is known to be clear, and to have passed through its focus."""
    if len(coverage.peak) < _FEWEST_CELLS:
        is_empty = not coverage.has_texture and coverage.subject.size > _FEWEST_CELLS**2
        return [Fault("focus", (), np.ones_like(coverage.subject))] * is_empty
    unmatched = [] if scores is None else np.flatnonzero(scores < USABLE).tolist()
    # A clear specimen turns into its negative, which cannot be matched but has not moved. It has
    # then passed through its focus, and its contrast does not rise and fall as blur would have it.
    still = [step for step in unmatched if _in_place(coverage, step)]
    reversals = [step for step in still if _is_detailed(coverage, step)]
    faults = list(_misalignments(sorted({*unmatched} - {*still}), coverage))
    if faults or reversals or is_clear:
        return faults  # with a fault, a cell is not the same part of the subject in every frame
    kept = steps.distinct(coverage)
    faults = _of_focus(coverage.of_frames(kept), magnifications[kept])
    return [fault._replace(positions=tuple(kept[p] for p in fault.positions)) for fault in faults]


def _of_focus(coverage: Coverage, magnifications: Doubles) -> list[Fault]:
    stretches, turns = steps.stretches(coverage, magnifications), steps.turns(coverage)
    runs = steps.runs(len(coverage), [*stretches, *(turn + 1 for turn in turns)])
    defocus = Defocus.fitted(coverage, runs)
    missed = list(_missed(defocus, stretches))
    faults, soft = [], np.zeros_like(coverage.subject)
    if (total := sum(harm for _, harm in missed)) > _NOTICED:
        faults = [fault for fault, harm in missed if harm > _MINOR * min(total, 2 * _NOTICED)]
    for fault in faults:
        soft |= fault.cells
    return [*(faults if soft.sum() >= _FEWEST_CELLS else ()), *_long_steps(defocus, soft)]


def _in_place(coverage: Coverage, step: int) -> bool:
    """Whether two frames have their coarse detail in the same cells."""
    first, second = np.log(coverage.amplitude[step : step + 2, :, 2])
    common = np.mean((first - first.mean()) * (second - second.mean()))
    return bool(common > _SAME_PLACES * first.std() * second.std())


def _is_detailed(coverage: Coverage, step: int) -> bool:
    """Whether two frames both show enough that a match was to be expected."""
    totals = coverage.sharpness @ coverage.interest
    return bool(totals[step : step + 2].min() > totals.max() / 3)


def _misalignments(unmatched: list[int], coverage: Coverage) -> Iterator[Fault]:
    """A break in the chain does harm only if frames on both sides of it have something to give."""
    for step in unmatched:
        before = coverage.peak <= step
        smaller = min(before, ~before, key=np.count_nonzero)
        if coverage.share(smaller) > _MISALIGNED:
            yield Fault("alignment", (step, step + 1), coverage.as_map(smaller))


def _missed(defocus: Defocus, stretches: dict[int, float]) -> Iterator[tuple[Fault, float]]:
    """What was still coming into focus where a run of frames ends, and the attention it gets."""
    coverage = defocus.coverage
    finest, finer, _ = coverage.best.T
    is_blurred = np.quantile(finest / finer, _MOST) < _BLURRED
    gaps: dict[int, Pixels] = {step: np.zeros(len(coverage.peak), bool) for step in stretches}
    for run in defocus.runs:
        for end, inward, step in (run[0], 1, run.start), (run[-1], -1, run.stop):
            if inward == 1 and step not in (0, *stretches):
                continue  # after a turn, the run before holds the furthest frame
            frames = _still_ahead(defocus, end, defocus.limit(end, inward))
            if is_blurred and step in (0, *stretches, len(coverage)):
                # With nothing in focus, the fit cannot tell how quickly blur grows.
                frames = np.maximum(frames, (coverage.peak == end) * _VERY_SOFT / defocus.rate)
            soft = frames * defocus.rate > _SOFT
            if step in stretches:
                # Nothing can lie further from both frames than the step is long.
                gaps[step] |= soft & (stretches[step] * defocus.rate > _SOFT)
            elif soft.any():
                # The further out of focus, the more it looks like a backdrop, and is meant.
                weights = coverage.interest * soft
                if weights.sum() < _NO_SUBJECT:
                    weights = weights / (1 + (frames * defocus.rate / _BACKDROP) ** 2)
                missing = np.quantile(frames, _USUAL, weights=weights, method="inverted_cdf")
                cells = coverage.as_map(soft)
                yield Fault("short", (end,), cells, math.ceil(missing)), float(weights.sum())
    for step, soft in gaps.items():
        fault = Fault("gap", (step - 1, step), coverage.as_map(soft), round(stretches[step]) - 1)
        yield fault, coverage.attention(fault.cells)


def _still_ahead(defocus: Defocus, end: int, limit: int) -> Floats:
    """The frames by which each cell's focus lies past the end; 0 if it is better elsewhere."""
    coverage = defocus.coverage
    sharpness, frames = coverage.sharpness, np.zeros(len(coverage.peak), np.float32)
    if abs(limit - end) < defocus.stride:
        return frames
    before = end + int(np.clip(limit - end, -2 * defocus.stride, 2 * defocus.stride))
    rising = sharpness[end] > np.maximum(_NEARLY_BEST * sharpness.max(axis=0), sharpness[before])
    # Beside its focus a clear specimen gains coarse contrast, but not the finest detail.
    rising &= coverage.amplitude[end, :, 0] > _NEARLY_BEST**2 * coverage.amplitude[..., 0].max(
        axis=0
    )
    frames[rising] = defocus.beyond(np.flatnonzero(rising), end, limit)
    return frames


def _long_steps(defocus: Defocus, known: Pixels) -> Iterator[Fault]:
    """Where steps are all long: cells that lie between two frames, and so are soft in both."""
    coverage, blur = defocus.coverage, defocus.rate / 2
    if blur < _VERY_SOFT or len(coverage) < 3:
        return
    inner, cells = coverage.peak.clip(1, len(coverage) - 2), np.arange(len(coverage.peak))
    before, own, after = (coverage.sharpness[inner + side, cells] for side in (-1, 0, 1))
    nearer, further = np.maximum(before, after), np.minimum(before, after)
    midway = (inner == coverage.peak) & (nearer > own / 2) & (further < _LOPSIDED * nearer)
    soft = coverage.as_map(midway) & ~known
    if soft.sum() > _FEWEST_CELLS**2 and coverage.attention(soft) > 2 * _NOTICED:
        yield Fault("step", (), soft, math.ceil(blur / (2 * _SOFT)))
