"""What analysts compare a fusion with: the best single plane, the maximum and the mean."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from allsharp.base.pixels import Floats, Pixels, quantise
from allsharp.fusion.aligned import AlignedFrame, AlignedStack
from allsharp.fusion.methods.focus_scores import focus_scores
from allsharp.fusion.protocol import Fused, Plan


@dataclass(frozen=True)
class BestPlane:
    """The plane with the highest focus score."""

    def plan(self, stack: AlignedStack) -> Plan:
        used = stack.source.take(stack.survey.alignment.order)
        scores = focus_scores(used, stack.detail, stack.workers)
        return _plan(partial(_one_plane, int(np.argmax(scores))), stack)


@dataclass(frozen=True)
class Maximum:
    """Each channel's greatest value. The depth is that of the brightest plane."""

    def plan(self, stack: AlignedStack) -> Plan:
        return _plan(_maximum, stack)


@dataclass(frozen=True)
class Mean:
    """The mean of the planes, rounded to their type. It knows no depth."""

    def plan(self, stack: AlignedStack) -> Plan:
        return _plan(_mean, stack)


def _plan(fuse: Callable[[AlignedStack], Fused], stack: AlignedStack) -> Plan:
    return Plan(fuse, margin=0, grid=64, bytes_per_pixel=24 + 24 * stack.channels)


def _one_plane(position: int, stack: AlignedStack) -> Fused:
    (frame,) = stack.frames([position])
    for _ in range(len(stack) - 1):
        stack.advance()
    return _fused(frame.pixels(), np.full(stack.shape, position, np.float32), stack)


def _maximum(stack: AlignedStack) -> Fused:
    greatest = np.full((*stack.shape, stack.channels), -np.inf, np.float32)
    brightest, depth = np.full(stack.shape, -np.inf, np.float32), np.zeros(stack.shape, np.float32)
    for frame in stack.frames():
        pixels, shown = frame.pixels(), _shown(frame)
        np.maximum(greatest, pixels, out=greatest, where=shown[..., None])
        light = pixels[..., : stack.colours].sum(axis=2)
        wins = shown & (light > brightest)
        brightest[wins], depth[wins] = light[wins], frame.position
    return _fused(np.nan_to_num(greatest, neginf=0), depth, stack)


def _mean(stack: AlignedStack) -> Fused:
    total, count = np.zeros((*stack.shape, stack.channels)), np.zeros((*stack.shape, 1), np.uint16)
    for frame in stack.frames():
        shown = _shown(frame)[..., None]
        np.add(total, frame.pixels(), out=total, where=shown)
        count += shown
    middle = np.full(stack.shape, (len(stack) - 1) / 2, np.float32)
    return _fused(total / np.maximum(count, 1), middle, stack)


def _shown(frame: AlignedFrame) -> Pixels:
    coverage = frame.coverage()
    return np.ones(frame.shape, bool) if coverage is None else coverage


def _fused(values: Pixels, depth: Floats, stack: AlignedStack) -> Fused:
    """None of these measures a height, so there is no confidence in the depth."""
    return Fused(quantise(values, stack.dtype), depth, np.zeros_like(depth))
