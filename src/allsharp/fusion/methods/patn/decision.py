"""Which frame is in focus where: each one is compared with the best of those before it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels, block_means
from allsharp.base.workers import Workers
from allsharp.fusion.aligned import AlignedFrame, AlignedStack
from allsharp.fusion.methods.patn import maps
from allsharp.fusion.methods.patn.cuts import cheapest_cut, slope_of
from allsharp.fusion.methods.patn.maps import Allocate, Map
from allsharp.networks.manifest import Manifest
from allsharp.networks.patn_inputs import grey_of, source_planes
from allsharp.tiles import Region

MIN_EVIDENCE = 100.0
"""A region stands if its certainty, from 0 to 1 at each pixel, adds up to this."""
_LEAST_STAKE = 1 / 255  # a preference counts for something even where both pictures are flat
_FILTERS_REACH = 12
_SPECK_REACH = 112  # a region that runs on this far past a piece is no speck
_STRIP, _READ = 32, (1024, 2048)  # multiples of every step
_GREY, _SLOPE = -2, -1  # after the network's own planes

Parts = Iterator[tuple[Region, Floats, Pixels]]
"""Pieces of a reduced frame: their place, their grey, and which pixels the frame really shows."""


@dataclass(frozen=True)
class Judge:
    """Says which of two sources is the sharper. A source is a map of what `planes` gives."""

    run: Callable[[Floats], Floats]
    """The planes of A then of B, (2 P, H, W), to logits (1, H, W) that are positive for A."""
    manifest: Manifest

    def planes(self, grey: Floats) -> Floats:
        """(H, W, P + 2): those for the network, then the grey itself and its slope."""
        return np.dstack(
            (*source_planes(grey, self.manifest.settings["inputs"]), grey, slope_of(grey))
        )

    def compare(self, first: Map, second: Map, logits: Map, workers: Workers) -> None:
        """Fill in `logits`, which are positive where `first` is sharper."""

        def both_ways(tile: Region) -> Floats:
            # The difference is exactly antisymmetric, so neither place in the pair is favoured.
            a, b = (np.moveaxis(each[tile.slices][..., :_GREY], 2, 0) for each in (first, second))
            return (self.run(np.concatenate([a, b])) - self.run(np.concatenate([b, a]))) / 2

        maps.join_into(logits, both_ways, self.manifest, workers)

    def cut(self, first: Map, second: Map, logits: Map, sides: Map, workers: Workers) -> None:
        """Fill in `sides`, which are positive where `first` wins once the cuts are moved.

        A preference counts for more where more detail is at stake, whichever way it points.
        """

        def one(tile: Region) -> Floats:
            a, b = first[tile.slices], second[tile.slices]
            stake = np.abs(a[..., _SLOPE] - b[..., _SLOPE]) + np.float32(_LEAST_STAKE)
            gain = _preference(logits[tile.slices]) * stake
            return cheapest_cut(gain, a[..., _GREY] - b[..., _GREY])[None]

        maps.join_into(sides, one, self.manifest, workers)


class Decision(NamedTuple):
    """Maps at 1 / step size."""

    winners: Map
    """The position in focus."""
    confidence: Map
    detail: Map
    """The most fine contrast that any frame has, on a scale where white is 1."""


def sweep_order(stack: AlignedStack, step: int) -> range:
    """From the end with less detail, so that a reversed stack is swept in the same way."""
    forward = range(len(stack))
    if len(stack) <= 2:  # a pair's decision has no order
        return forward
    first, last = (
        sum(_fine_contrast(grey).sum(dtype=float) for _, grey, _ in _greys(stack, position, step))
        for position in (0, len(stack) - 1)
    )
    return forward if first <= last else forward[::-1]


def decide(
    stack: AlignedStack,
    judge: Judge,
    allocate: Allocate,
    *,
    order: range,
    step: int,
    consistency: bool,
) -> Decision:
    """Compare the frames in `order`, reduced by `step`, over the whole canvas.

    The running best holds the planes of each winner as they were, never a blend. Nothing is
    blurred by repetition, and the cuts between winners add no edges of their own.
    """
    shape, workers = Region(0, 0, *stack.shape).reduced(step).shape, stack.workers
    depth = judge.manifest.channels // 2 + 2
    best, source = (allocate((*shape, depth), np.float32) for _ in range(2))
    grey, contrast, logits, sides = (allocate(shape, np.float32) for _ in range(4))
    confidence, detail = (allocate(shape, np.float32) for _ in range(2))
    covered, seen, better = (allocate(shape, bool) for _ in range(3))
    winners = allocate(shape, np.int32)
    for values, start in (winners, order[0]), (confidence, 0), (detail, 0), (seen, 0):
        maps.fill(values, start)

    def keep_better(position: int, piece: Region) -> None:
        at = piece.slices
        shows, was_seen = covered[at], seen[at]
        detail[at] = np.maximum(detail[at], contrast[at])
        seen[at] = was_seen | shows
        if position == order[0]:
            best[at] = source[at]
            return
        certainty = np.abs(_preference(logits[at])) * (shows & was_seen)
        confidence[at] = np.maximum(confidence[at], certainty)
        wins = shows & ((better[at] if consistency else logits[at] > 0) | ~was_seen)
        best[at] = np.where(wins[..., None], source[at], best[at])
        winners[at] = np.where(wins, position, winners[at])

    for position, parts in _sweep(stack, order, step):
        for piece, part, shown in parts:
            grey[piece.slices], covered[piece.slices] = part, shown
        maps.filter_into(source, grey, judge.planes, _FILTERS_REACH, workers)
        maps.filter_into(contrast, grey, _fine_contrast, _FILTERS_REACH, workers)
        if position != order[0]:
            judge.compare(source, best, logits, workers)
            if consistency:
                judge.cut(source, best, logits, sides, workers)
                maps.filter_into(better, sides, without_specks, _SPECK_REACH, workers)
        workers.map(partial(keep_better, position), maps.pieces(best))
    return Decision(winners, confidence, detail)


def _preference(logits: Floats) -> Floats:
    """From -1 to 1: twice the sigmoid, less 1."""
    return np.asarray(np.tanh(logits / 2))


def _fine_contrast(grey: Floats) -> Floats:
    band = cv2.Laplacian(cv2.GaussianBlur(grey, (7, 7), 1.2), cv2.CV_32F)
    return np.asarray(cv2.blur(np.abs(band), (7, 7)))


def without_specks(preference: Floats) -> Pixels:
    """Threshold, then give each small region to the side around it.

    Regions are measured by evidence and not by area alone, so that a clear detail survives.
    """
    wins = preference > 0
    for _ in range(2):  # a hole in a small island comes out of the first round as an island
        wins = wins ^ _weak(wins, preference) ^ _weak(~wins, -preference)
    return wins


def _weak(side: Pixels, support: Floats) -> Pixels:
    count, labels = cv2.connectedComponents(side.view(np.uint8), connectivity=4)
    evidence = np.bincount(labels.ravel().astype(np.intp), support.ravel(), count)
    # In a small picture, or one without detail, the strongest region of all is weak too.
    weak = evidence < min(MIN_EVIDENCE, 0.01 * np.abs(support).sum())
    weak[0] = False
    return np.asarray(weak[labels.astype(np.intp)])


def unit_grey(stack: AlignedStack, pixels: Floats) -> Floats:
    """The grey of (H, W, C) pixels, with black at 0 and white at 1."""
    grey = grey_of(pixels[..., : stack.colours])
    grey -= stack.black
    grey /= stack.white - stack.black
    return grey


def reduced(plane: Floats, step: int) -> Floats:
    """Means over squares of `step` pixels. The last row and column are repeated to fill theirs."""
    below, right = (-side % step for side in plane.shape)
    filled = cv2.copyMakeBorder(plane, 0, below, 0, right, cv2.BORDER_REPLICATE)
    return block_means(filled, step)


def _sweep(stack: AlignedStack, order: range, step: int) -> Iterator[tuple[int, Parts]]:
    """One pass. Frames that must be decoded whole are decoded ahead."""
    if not stack.source.cheap_regions:
        yield from ((f.position, _parts(stack, f, step)) for f in stack.frames(order))
        return
    for position in order:
        yield position, _greys(stack, position, step)
        stack.advance()


def _greys(stack: AlignedStack, position: int, step: int) -> Parts:
    """One frame, of which no more is held than its format demands."""
    canvas = Region(0, 0, *stack.shape)
    for window in canvas.tiles(*_READ) if stack.source.cheap_regions else [canvas]:
        for piece, grey, shown in _parts(stack, stack.window(window).frame(position), step):
            yield piece.moved(window.top // step, window.left // step), grey, shown


def _parts(stack: AlignedStack, frame: AlignedFrame, step: int) -> Parts:
    def one(strip: Region) -> Floats:
        return reduced(unit_grey(stack, frame.read(strip)), step)

    for part in Region(0, 0, *frame.shape).tiles(*_READ):
        grey, coverage = (
            np.vstack(stack.workers.map(one, part.strips(_STRIP))),
            frame.coverage(part),
        )
        hidden = (
            np.zeros_like(grey)
            if coverage is None
            else reduced((~coverage).astype(np.float32), step)
        )
        yield part.reduced(step), grey, hidden == 0
