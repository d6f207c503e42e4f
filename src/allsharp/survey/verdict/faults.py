"""The four faults of a shoot, found from how each cell's detail rises and falls."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.survey.align.pair import USABLE
from allsharp.survey.evidence import Evidence
from allsharp.survey.verdict.coverage import Coverage

# Shares of the subject.
_SHORT_SHARE, _GAP_SHARE, _MISALIGNED_SHARE = 0.1, 0.04, 0.02
_FEWEST_CELLS = 6
_JUMP = 2.2  # times the change that the steps on either side make
# Detail is flat at its peak. There, its first step down is a third of its second.
_RISING, _LEAST_RISE = 0.55, 0.04
# Crispness, over that of the rest of the subject.
_SOFTER, _SOFT = 0.85, 0.75
_COARSE_STEP, _MIDWAY = 0.55, 0.6  # logarithms of ratios of detail
_FLOOR = 2e-3


class Fault(NamedTuple):
    kind: str
    positions: tuple[int, ...]
    cells: Pixels


def find(evidence: Evidence, coverage: Coverage) -> list[Fault]:
    unmatched = [] if evidence.scores is None else np.flatnonzero(evidence.scores < USABLE).tolist()
    faults = [*_misalignments(unmatched, coverage)]
    if not faults:  # or else a cell is not the same part of the subject in every frame
        gaps = list(_gaps(evidence.detail, coverage))
        if sum(coverage.share(gap.cells) for gap in gaps) >= _GAP_SHARE:
            faults += gaps
        faults += _short_ends(evidence.detail, coverage)
    if len(steps := np.flatnonzero(evidence.moving.any(axis=(1, 2)))):
        span = int(steps[0]), int(steps[-1]) + 1
        faults.append(Fault("motion", span, evidence.moving.max(axis=0)))
    return faults


def _misalignments(unmatched: list[int], coverage: Coverage) -> Iterator[Fault]:
    """A break in the chain does harm only if frames on both sides of it have something to give."""
    for step in unmatched:
        before = coverage.subject & (coverage.peak <= step)
        smaller = min(before, coverage.subject & ~before, key=np.count_nonzero)
        if coverage.share(smaller) > _MISALIGNED_SHARE:
            yield Fault("alignment", (step, step + 1), smaller)


def _short_ends(detail: Pixels, coverage: Coverage) -> Iterator[Fault]:
    for end, inward in ((0, detail[:3]), (len(detail) - 1, detail[:-4:-1])):
        cells = coverage.subject & (coverage.peak == end)
        if (
            len(inward) == 3
            and _enough(cells, coverage, _SHORT_SHARE)
            and _rising(inward, cells)
            and _crispness(cells, coverage) < _SOFTER
        ):
            yield Fault("short", (end,), _softer(cells, coverage))


def _gaps(detail: Pixels, coverage: Coverage) -> Iterator[Fault]:
    if len(detail) < 4 or not coverage.subject.any():
        return
    changes = np.array(
        [
            np.abs(_drop(*detail[i : i + 2, coverage.subject, 1:])).mean()
            for i in range(len(detail) - 1)
        ]
    )
    beside = np.pad(changes, 1, "reflect")
    for step, change in enumerate(changes):
        sides = (step, detail[step::-1][:3]), (step + 1, detail[step + 1 : step + 4])
        cells = np.zeros_like(coverage.subject)
        for position, outward in sides:
            near = coverage.subject & (coverage.peak == position)
            if len(outward) < 3 or not near.any():
                continue
            if change > _JUMP * max(beside[step], beside[step + 2]):
                cells |= near & _rising(outward, near)  # the sweep ends, and starts again later
            else:
                cells |= _stranded(near, outward, detail[2 * step + 1 - position], coverage)
        if _enough(cells, coverage, _GAP_SHARE / 4):
            yield Fault("gap", (step, step + 1), cells)


def _stranded(near: Pixels, outward: Pixels, across: Pixels, coverage: Coverage) -> Pixels:
    """Where steps are long: cells that are as good in the next frame, and soft in both."""
    midway = near & (_drop(outward[0, ..., 1], across[..., 1]) < _MIDWAY)
    if midway.sum() < _FEWEST_CELLS / 2:
        return np.zeros_like(near)
    long_steps = np.median(_drop(*outward[:2, midway, 2])) > _COARSE_STEP
    stranded: Pixels = midway & long_steps & (_crispness(midway, coverage) < _SOFT)
    return stranded


def _rising(outward: Pixels, cells: Pixels) -> bool:
    """Whether detail was still on its way up when it reached the first of three frames."""
    first, second = np.median(_drop(outward[:2, cells, 1], outward[1:, cells, 1]), axis=1)
    return bool(first > max(_RISING * second, _LEAST_RISE))


def _crispness(cells: Pixels, coverage: Coverage) -> float:
    return float(np.median(coverage.crispness[cells])) / _usual_crispness(cells, coverage)


def _softer(cells: Pixels, coverage: Coverage) -> Pixels:
    softer: Pixels = cells & (coverage.crispness < _SOFTER * _usual_crispness(cells, coverage))
    return softer


def _usual_crispness(cells: Pixels, coverage: Coverage) -> float:
    """That of the rest of the subject. Where there is no rest, nothing is known to be sharp."""
    rest = coverage.crispness[coverage.subject & ~cells]
    return max(float(np.quantile(rest, 0.75)), 1e-6) if len(rest) >= _FEWEST_CELLS else np.inf


def _drop(higher: Pixels, lower: Pixels) -> Floats:
    return np.asarray(np.log((np.float32(higher) + _FLOOR) / (np.float32(lower) + _FLOOR)))


def _enough(cells: Pixels, coverage: Coverage, share: float) -> bool:
    return bool(cells.sum() >= _FEWEST_CELLS and coverage.share(cells) >= share)
