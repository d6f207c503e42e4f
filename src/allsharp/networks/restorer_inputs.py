"""What the default method's network is told, and what its answer means.

The network never gives pixel values. For each pixel it gives one weight for each of a few
differences between things that the frames show, and the weighted sum corrects one level of the
pyramid's picture. The same weights serve every channel. Training and inference both come here.

Everything is at half the level's size; a full-size plane is held as its four phases. The unit is
the range that the subject fills. Rows are padded to whole lanes.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from allsharp.base.jit import kernel, subroutine
from allsharp.base.lanes import (
    LANES,
    above,
    load,
    maximum,
    minimum,
    root,
    store,
    whole_lanes,
)
from allsharp.base.pixels import Floats

KIND = "restorer"
LOW, HIGH, BAND = range(3)
SHARPEST, MEAN, NEXT_BAND = range(3)
BRIGHTNESS, STRENGTH, PLAIN_STRENGTH, AVERAGED, DEPTH_STEP, DEPTH_CHANGE = range(6)
CONTEXT = 6

FEATURES, MEMORY = 40, 8
"""Planes of its input: what `describe` makes, then what it noted at the level above."""
FINE_WEIGHTS, WEIGHTS = 20, 23
"""Planes of its output: five weights for each phase, then three at half size. Its notes follow."""
REACH = 3
"""It reads this many pixels more on each side than it writes."""

GATE = 38
"""The feature, from 0 to 1, by which the `GATED` weights are multiplied.

They move a pixel across the frames' whole spread. That is allowed as far as some frame has detail
of this level's size there, so a smooth area under a wide veil cannot be painted in blotches.
"""
GATED = *range(8), *range(12, 16), FINE_WEIGHTS, FINE_WEIGHTS + 1

_SIDEDNESS, _HALF_OPEN = 0.1, 0.15  # shares of the spread


class Evidence(NamedTuple):
    """What is known of one region. In training each part is a batch of tensors."""

    fine: Any
    """(3, C, 4, H, W): the frames' least and greatest value less the picture, and its band."""
    half: Any
    """(3, C, H, W): the sharpest frames' mean and the plain one less the picture, and its band."""
    context: Any
    """(CONTEXT, H, W): the picture's brightness; the energy of the sharpest frames and of all,
    in multiples of the noise's; how many frames were averaged; and by how many frames the depth
    differs from its neighbours' and from that of the level above."""

    @classmethod
    def room(cls, colours: int, height: int, width: int) -> Self:
        shapes = (3, colours, 4), (3, colours), (CONTEXT,)
        return cls(*(np.empty((*s, height, whole_lanes(width)), np.float32) for s in shapes))


@subroutine
def _size(value: Any) -> Any:
    return maximum(value, 0 - value)


@subroutine
def _side(half: Floats, c: int, y: int, x: int, spread: Any) -> Any:
    """Near 1 where blur darkens a channel, and near -1 where it brightens it."""
    lead = load(half, (SHARPEST, c, y, x)) - load(half, (MEAN, c, y, x))
    return lead / (_size(lead) + spread * _SIDEDNESS + 1e-9)


@subroutine
def _spread(fine: Floats, c: int, y: int, x: int) -> Any:
    return load(fine, (HIGH, c, 0, y, x)) - load(fine, (LOW, c, 0, y, x))


@subroutine
def _outer(side: Any, low: Any, high: Any) -> Any:
    """The way to the frames' least or greatest value, whichever is further from the blurred."""
    return maximum(side, 0) * high - minimum(side, 0) * low


@subroutine
def _squeezed(ratio: Any, middle: float) -> Any:
    """Like its logarithm, but bounded, and 0 at `middle`."""
    quarter = root(root(maximum(ratio, 0) * (1 / middle)))
    return (quarter - 1) / (quarter + 1) * 4


@subroutine
def _soft(value: Any) -> Any:
    return value * 3 / root((_size(value) + 0.05) * (_size(value) + 2))


@subroutine
def _add(sums: Floats, plane: int, value: Any) -> None:
    store(sums, (plane, 0), load(sums, (plane, 0)) + value)


@kernel
def describe(evidence: Evidence, noise: float, level: int, out: Floats) -> None:
    """Fill the `FEATURES`. `level` counts from the finest that is restored.

    Differences are shares of the frames' spread at that place, so that contrast does not matter.
    The channels are averaged as they are, and again turned so that blur darkens them all.
    """
    fine, half, context = evidence
    colours, sums = fine.shape[1], np.empty((26, LANES), np.float32)
    for y in range(fine.shape[3]):
        for x in range(0, fine.shape[4], LANES):
            for plane in range(26):
                store(sums, (plane, 0), 0)
            widest = sided = above(0, 1)
            for c in range(colours):
                side, spread = _side(half, c, y, x, _spread(fine, c, y, x)), above(0, 1)
                for phase in range(4):
                    low, high = (
                        load(fine, (LOW, c, phase, y, x)),
                        load(fine, (HIGH, c, phase, y, x)),
                    )
                    band = load(fine, (BAND, c, phase, y, x))
                    terms = low, high, band, side * band, side * _outer(side, low, high)
                    for k in range(5):
                        _add(sums, 4 * k + phase, terms[k])
                    spread = maximum(spread, high - low)
                for k in range(3):
                    value = load(half, (k, c, y, x))
                    _add(sums, 20 + k, value)
                    _add(sums, 23 + k, side * value)
                widest, sided = widest + spread, sided + side
            unit = widest * (1 / colours) + (noise + 1e-3)
            scale, brightness = (1 / colours) / unit, load(context, (BRIGHTNESS, y, x))
            darkest = brightness + load(sums, (0, 0)) * (1 / colours)
            brightest = brightness + load(sums, (4, 0)) * (1 / colours)
            for plane in range(26):
                store(out, (plane, y, x), _soft(load(sums, (plane, 0)) * scale))
            strength = load(context, (STRENGTH, y, x))
            step, change = load(context, (DEPTH_STEP, y, x)), load(context, (DEPTH_CHANGE, y, x))
            store(out, (26, y, x), _squeezed(unit, 0.1))
            store(out, (27, y, x), _squeezed(unit * (1 / noise), 20))
            store(out, (28, y, x), _soft(darkest - 0.1))
            store(out, (29, y, x), _soft(brightest - 0.9))
            store(out, (30, y, x), maximum(minimum(brightness, 2), -1) * 2 - 1)
            store(out, (31, y, x), _squeezed(strength, 10))
            store(out, (32, y, x), _squeezed(strength / load(context, (PLAIN_STRENGTH, y, x)), 1))
            store(
                out, (33, y, x), _squeezed((strength - 1) * (noise * noise) / (unit * unit), 1e-3)
            )
            store(out, (34, y, x), _squeezed(load(context, (AVERAGED, y, x)), 2) * 2)
            store(out, (35, y, x), step / (step + 2) * 2)
            store(out, (36, y, x), change / (change + 2) * 2)
            store(out, (37, y, x), sided * (1 / colours))
            detail = maximum(strength - load(context, (PLAIN_STRENGTH, y, x)), 0) * (3 * noise**2)
            needed = widest * (_HALF_OPEN / colours)
            store(out, (GATE, y, x), detail / (detail + needed * needed + 1e-12))
            store(out, (39, y, x), min(level, 3) - 1)


@kernel
def fine_terms(evidence: Evidence, out: Floats) -> None:
    """The (5, C, 4, H, W) differences that the fine weights are for."""
    fine, half, _ = evidence
    for c in range(fine.shape[1]):
        for y in range(fine.shape[3]):
            for x in range(0, fine.shape[4], LANES):
                for phase in range(4):
                    terms = terms_at(fine, half, c, phase, y, x)
                    for k in range(5):
                        store(out, (k, c, phase, y, x), terms[k])


@subroutine
def terms_at(fine: Floats, half: Floats, c: int, phase: int, y: int, x: int) -> tuple[Any, ...]:
    """The evidence, the way to its outer bound, and the way back into the frames' range."""
    low, high = load(fine, (LOW, c, phase, y, x)), load(fine, (HIGH, c, phase, y, x))
    outer = _outer(_side(half, c, y, x, _spread(fine, c, y, x)), low, high)
    return low, high, load(fine, (BAND, c, phase, y, x)), outer, maximum(low, 0) + minimum(high, 0)
