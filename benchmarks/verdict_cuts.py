"""Stacks cut short or with a gap, and how much of the subject each cut leaves clearly softer."""

import cv2
import numpy as np

from allsharp.survey.screen.sketch import on_reference

# Shares of the frames: those kept at either end; and the middles and the lengths of gaps.
TUNING_CUTS = (0.3, 0.45, 0.6, 0.75, 0.88), (0.3, 0.5, 0.7), (0.2, 0.4)
HELD_OUT_CUTS = (0.38, 0.52, 0.68, 0.82), (0.4, 0.6), (0.3, 0.5)
CELLS = 32  # across the longer side
# Clearly softer: half of the amplitude of the finest detail is lost.
SOFTER, SPOILT = 0.5, 1 / 20
# The subject is what the whole stack shows with detail: over the noise, and not faint.
OVER_NOISE, FAINT = 2.0, 0.2


def cuts(count, plan):
    """For a stack of `count` frames, the positions that each cut leaves, and its kind."""
    (shares, middles, lengths), found = plan, {}
    for share in shares:
        kept = round(share * count)
        found[tuple(range(kept))] = found[tuple(range(count - kept, count))] = "short"
    for middle in middles:
        for share in lengths:
            length = max(round(share * count), 1)
            start = min(max(round(middle * count - length / 2), 1), count - length - 1)
            found.setdefault((*range(start), *range(start + length, count)), "gap")
    return [(kept, kind) for kept, kind in found.items() if 2 <= len(kept) < count]


def finest_detail(result, size, grid):
    """The amplitude of detail of `size` pixels, in cells over the result's reference frame."""
    survey = result.sources.survey
    grey = np.atleast_3d(result.layers.fused.image[:, :]).mean(axis=2, dtype=np.float32)
    grey = cv2.resize(grey, None, fx=1 / size, fy=1 / size, interpolation=cv2.INTER_AREA)
    energy = (cv2.GaussianBlur(grey, (0, 0), 0.6) - cv2.GaussianBlur(grey, (0, 0), 1.5)) ** 2
    whole = np.full(np.floor_divide(survey.alignment.shape, size) + 2, np.nan, np.float32)
    top, left = survey.canvas.top // size, survey.canvas.left // size
    whole[top : top + energy.shape[0], left : left + energy.shape[1]] = energy / grey.mean() ** 2
    return np.sqrt(cv2.resize(whole[:-2, :-2], grid[::-1], interpolation=cv2.INTER_AREA))


def softer_share(whole, cut, kept):
    """Of the whole stack's subject. `kept` are the indices of the frames that `cut` was given."""
    size, shape = whole.report["signal"]["detail"], whole.alignment.shape
    grid = np.rint(np.divide(shape, max(shape)) * CELLS).astype(int)
    sharp = finest_detail(whole, size, grid)
    matrix = whole.alignment.matrices[kept[cut.alignment.reference]]
    left = on_reference(
        finest_detail(cut, size, grid),
        matrix,
        cut.alignment.shape,
        shape,
        cv2.INTER_LINEAR,
    )
    quiet, strong = np.nanquantile(sharp, (0.05, 0.95))
    least = max(min(OVER_NOISE * quiet, strong / 2), FAINT * strong)
    subject = (sharp > least) & np.isfinite(left)
    return float(np.mean(left[subject] < SOFTER * sharp[subject]))
