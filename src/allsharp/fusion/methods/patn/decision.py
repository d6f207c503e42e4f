"""Which frame is in focus where: each one is compared with the best of those before it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels, block_means
from allsharp.base.workers import Workers
from allsharp.fusion.aligned import AlignedFrame, AlignedStack
from allsharp.fusion.methods.patn.cuts import cheapest_cut, slope_of
from allsharp.networks.manifest import Manifest
from allsharp.networks.patn_inputs import grey_of, source_planes
from allsharp.networks.tiling import run_tiled
from allsharp.tiles import Region

MIN_EVIDENCE = 100.0
"""A region stands if its certainty, from 0 to 1 at each pixel, adds up to this."""
_LEAST_STAKE = 1 / 255  # a preference counts for something even where both pictures are flat
_STRIP = 32


class Source(NamedTuple):
    """One side of a comparison."""

    planes: Floats
    """(P, H, W), for the network."""
    grey: Floats
    slope: Floats


@dataclass(frozen=True)
class Judge:
    """Says which of two sources is the sharper."""

    run: Callable[[Floats], Floats]
    """The planes of A then of B, (2 P, H, W), to logits (1, H, W) that are positive for A."""
    manifest: Manifest

    def source(self, grey: Floats) -> Source:
        return Source(source_planes(grey, self.manifest.settings["inputs"]), grey, slope_of(grey))

    def preference(self, first: Source, second: Source, workers: Workers) -> Floats:
        """(H, W), from -1 where `second` is surely sharper to 1 where `first` is."""

        def both_ways(tile: Region) -> Floats:
            # The difference is exactly antisymmetric, so neither place in the pair is favoured.
            a, b = first.planes[:, *tile.slices], second.planes[:, *tile.slices]
            return (self.run(np.concatenate([a, b])) - self.run(np.concatenate([b, a]))) / 2

        logits = run_tiled(both_ways, _shape(first), self.manifest, workers)
        preference: Floats = np.tanh(logits[0] / 2)  # 2 sigmoid - 1
        return preference

    def checked(
        self, preference: Floats, first: Source, second: Source, workers: Workers
    ) -> Pixels:
        """The consistency check: where `first` wins, once cuts are moved and specks removed.

        A preference counts for more where more detail is at stake, whichever way it points.
        """

        def cut(tile: Region) -> Floats:
            at = tile.slices
            stake = np.abs(first.slope[at] - second.slope[at]) + np.float32(_LEAST_STAKE)
            return cheapest_cut(preference[at] * stake, first.grey[at] - second.grey[at])[None]

        return without_specks(run_tiled(cut, _shape(first), self.manifest, workers)[0])


def _shape(source: Source) -> tuple[int, int]:
    return source.grey.shape[0], source.grey.shape[1]


class Decision(NamedTuple):
    """Maps at 1 / step size."""

    winners: Pixels
    """The position in focus."""
    confidence: Floats
    detail: Floats
    """The most fine contrast that any frame has, on a scale where white is 1."""


def sweep_order(stack: AlignedStack, step: int) -> range:
    """From the end with less detail, so that a reversed stack is swept in the same way."""
    forward = range(len(stack))
    if len(stack) <= 2:  # a pair's decision has no order
        return forward
    first, last = (
        _fine_contrast(_reduced_frame(stack, stack.frame(position), step)).mean()
        for position in (0, len(stack) - 1)
    )
    return forward if first <= last else forward[::-1]


def decide(
    stack: AlignedStack, judge: Judge, *, order: range, step: int, consistency: bool
) -> Decision:
    """Compare the frames in `order`, reduced by `step`.

    The running best holds the planes of each winner as they were, never a blend. Nothing is
    blurred by repetition, and the cuts between winners add no edges of their own.
    """
    best = None
    shape = Region(0, 0, *stack.shape).reduced(step).shape
    confidence, detail = np.zeros((2, *shape), np.float32)
    winners, seen = np.full(shape, order[0], np.int32), np.zeros(shape, bool)
    for frame in stack.frames(order):
        grey, covered = _reduced_frame(stack, frame, step), _covered(frame, step)
        np.maximum(detail, _fine_contrast(grey), out=detail)
        source = judge.source(grey)
        if best is None:
            best = source
        else:
            pair = source, best, stack.workers
            preference = judge.preference(*pair)
            np.maximum(confidence, np.abs(preference), out=confidence, where=covered & seen)
            better = judge.checked(preference, *pair) if consistency else preference > 0
            wins = covered & (better | ~seen)
            for kept, new in zip(best, source, strict=True):
                np.copyto(kept, new, where=wins)
            winners[wins] = frame.position
        seen |= covered
    return Decision(winners, confidence, detail)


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


def _reduced_frame(stack: AlignedStack, frame: AlignedFrame, step: int) -> Floats:
    def one(strip: Region) -> Floats:
        return reduced(unit_grey(stack, frame.read(strip)), step)

    return np.vstack(stack.workers.map(one, Region(0, 0, *stack.shape).strips(_STRIP)))


def _covered(frame: AlignedFrame, step: int) -> Pixels:
    coverage = frame.coverage()
    if coverage is None:
        return np.array(True)
    return np.asarray(reduced((~coverage).astype(np.float32), step) == 0)
