"""Correcting the levels of a blend with the network, tile by tile, from the top down."""

from typing import Any

import numpy as np

from allsharp.base.jit import kernel, subroutine
from allsharp.base.lanes import (
    LANES,
    above,
    load,
    maximum,
    minimum,
    store,
    weave_first,
    weave_second,
    whole_lanes,
)
from allsharp.base.pixels import Floats, Pixels
from allsharp.fusion.methods import bands, single_level
from allsharp.fusion.methods.blend import Blend, enlarged
from allsharp.fusion.methods.evidence import doubled, gather, repeat_outwards
from allsharp.networks import restorer_inputs as inputs
from allsharp.networks.restorer_inputs import (
    FEATURES,
    FINE_WEIGHTS,
    MEMORY,
    REACH,
    WEIGHTS,
    Evidence,
    terms_at,
)
from allsharp.networks.session import Network
from allsharp.tiles import Region

MARGIN = REACH + 1
"""Cells around a tile that its correction draws on. A cell is 2 x 2 pixels of the level."""
# A veiled background is darker or brighter than any frame shows it, so a value may leave the
# frames' range by this share of that range, but never go more than half way to black or white.
_OVERSHOOT = 0.5
# Where no frame is clearly sharper than the rest, correcting a coarse level would only give the
# blurred shapes of a backdrop more contrast. In multiples of the noise's energy.
_CLEAR_LEAD = 15


class Restoring:
    """A `blend.Rebuild`. Its answer does not depend on how the levels are cut into tiles."""

    def __init__(self, network: Network, blend: Blend, finest: int) -> None:
        self._network, self._blend, self._finest = network, blend, finest
        self._notes = {
            depth: np.zeros((MEMORY, *blend.canvas(depth + 1).shape), np.float32)
            for depth in range(finest + 1, len(blend.levels) + 1)
        }

    def __call__(self, depth: int, coarse: Floats, tile: Region) -> Floats:
        blend, cells = self._blend, tile.reduced(2)
        is_early = single_level.is_one(self._network)
        if not self._is_wanted(depth, tile) or (is_early and depth > self._finest):
            return blend.rebuild(depth, coarse, tile)
        known = cells.grown(MARGIN, within=blend.canvas(depth + 1))
        inner = known.moved(MARGIN - cells.top, MARGIN - cells.left)
        shape = cells.height + 2 * MARGIN, whole_lanes(cells.width) + LANES
        picture, parts = gather(blend, depth, known)
        picture, evidence = (
            _filled(picture, inner, shape),
            Evidence(*(_filled(p, inner, shape) for p in parts)),
        )
        if is_early:
            positions = blend.levels[depth].means[:, bands.POSITION][known.slices]
            positions = _filled(positions, inner, shape)
            answer = single_level.answer(self._network, evidence, positions, blend.stack)
        else:
            answer = self._answer(depth, evidence, enlarged(self._notes[depth + 1], known), inner)
        if depth > self._finest:
            self._notes[depth][:, *cells.slices] = answer[WEIGHTS:, 1:-1, 1 : 1 + cells.width]
        if (chosen := blend.stack.chosen(known, 2 ** (depth + 1))) is not None:
            _free_seams(evidence, inner, chosen > 0)
        signal, unit = blend.stack.signal, blend.unit
        limits = signal.black * unit, signal.white * unit, 1 / blend.levels[depth].envelope_scale
        out = np.empty((len(picture), 2 * cells.height, 2 * whole_lanes(cells.width)), np.float32)
        _correct(picture, evidence, answer, signal.span * unit, *limits, out)
        return out[:, : tile.height, : tile.width]

    def _answer(self, depth: int, evidence: Evidence, notes: Floats, inner: Region) -> Floats:
        signal, level = self._blend.stack.signal, depth - self._finest
        planes = np.empty((FEATURES + MEMORY, *evidence.context.shape[1:]), np.float32)
        inputs.describe(evidence, signal.noise / signal.span, level, planes)
        planes[FEATURES:, *inner.slices] = notes
        repeat_outwards(planes[FEATURES:], inner)
        switches = {"finest": np.array(level == 0), "rounded": np.array(self._network.on_cpu)}
        answer = self._network.run(planes, **switches)[: WEIGHTS + MEMORY]
        _temper(answer, planes[inputs.GATE], evidence.context, level > 0)
        return answer

    def _is_wanted(self, depth: int, tile: Region) -> bool:
        """A region's margin matters only at the levels that reach across it."""
        if (wanted := self._blend.stack.wanted) is None:
            return True
        near = wanted.reduced(2**depth).grown(4 * (MARGIN + 1), within=tile)
        return min(near.shape) > 0


def _filled(planes: Floats, inner: Region, shape: tuple[int, int]) -> Floats:
    """Planes that are known at `inner`, with their edges repeated to fill `shape`."""
    if planes.shape[-2:] == shape and inner.shape == (shape[0], shape[1] - LANES + 2 * MARGIN):
        return planes
    out = np.empty((*planes.shape[:-2], *shape), np.float32)
    out[..., *inner.slices] = planes[..., : inner.width]
    repeat_outwards(out, inner)
    return out


def _free_seams(evidence: Evidence, inner: Region, chosen: Pixels) -> None:
    """Held to the range of one chosen frame, the picture would lose the pyramid's soft seams."""
    bounds = evidence.fine[: inputs.BAND][..., *inner.slices]
    bounds *= ~chosen | (bounds[inputs.HIGH] > bounds[inputs.LOW])


@kernel
def _temper(answer: Floats, gate: Floats, context: Floats, needs_lead: bool) -> None:
    """Scale the weights down by the `inputs.GATE`, and where no frame has a `_CLEAR_LEAD`."""
    shares = np.ones(answer.shape[2], np.float32)
    for y in range(answer.shape[1]):
        gates, strengths = gate[y + REACH, REACH:], context[:, y + REACH, REACH:]
        for x in range(len(shares) * needs_lead):
            lead = max(strengths[inputs.STRENGTH, x] - strengths[inputs.PLAIN_STRENGTH, x], 0)
            shares[x] = lead / (lead + _CLEAR_LEAD)
        for k in range(WEIGHTS):
            weights, is_gated = answer[k, y], k in inputs.GATED
            for x in range(len(shares) * (is_gated or needs_lead)):
                weights[x] *= shares[x] * gates[x] if is_gated else shares[x]


@subroutine
def _bounded(
    value: Any, change: Any, low: Any, high: Any, black: float, white: float, step: float
) -> Any:
    """`low` and `high` are the frames' range, which was rounded inwards by up to a `step`."""
    slack = maximum(high - low, 0) * _OVERSHOOT
    lowest = low - step - minimum(slack, maximum(low - black, 0) * 0.5)
    highest = high + step + minimum(slack, maximum(white - high, 0) * 0.5)
    return minimum(maximum(value + change * above(slack, 0), lowest), highest)


@kernel
def _correct(
    picture: Floats,
    evidence: Evidence,
    answer: Floats,
    span: float,
    black: float,
    white: float,
    step: float,
    out: Floats,
) -> None:
    """Weave the phases of the picture into `out`, with both corrections added."""
    fine, half, _ = evidence
    height, width = out.shape[1] // 2, out.shape[2] // 2
    smooth = np.zeros((1, height + 2, width + LANES), np.float32)
    pair = np.empty((2, LANES), np.float32)
    for c in range(len(picture)):
        decides = c < fine.shape[1]
        for y in range(height + 2 if decides else 0):
            for start in range(0, width + 1, LANES):
                x, total = min(start, width + 2 - LANES), above(0, 1)
                for k in range(3):
                    weight = load(answer, (FINE_WEIGHTS + k, y, x))
                    total = total + weight * load(half, (k, c, y + REACH, x + REACH))
                store(smooth, (0, y, x), total)
        for row in range(2 * height):
            y, lower = divmod(row, 2)
            for x in range(0, width, LANES):
                changes = doubled(smooth, 0, y, x, lower)
                for column in range(2):
                    phase, change = 2 * lower + column, changes[column]
                    value = load(picture, (c, phase, y + MARGIN, x + MARGIN))
                    if decides:
                        terms = terms_at(fine, half, c, phase, y + MARGIN, x + MARGIN)
                        for k in range(5):
                            change = change + load(answer, (4 * k + phase, y + 1, x + 1)) * terms[k]
                        low, high = value + terms[0] * span, value + terms[1] * span
                        value = _bounded(value, change * span, low, high, black, white, step)
                    store(pair, (column, 0), value)
                even, odd = load(pair, (0, 0)), load(pair, (1, 0))
                store(out, (c, row, 2 * x), weave_first(even, odd))
                store(out, (c, row, 2 * x + LANES), weave_second(even, odd))
