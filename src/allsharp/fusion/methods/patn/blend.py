"""From a map of winning frames to the picture: every frame is blended in once, at full size."""

from functools import partial

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels, quantise
from allsharp.fusion.aligned import AlignedFrame, AlignedStack
from allsharp.fusion.methods.patn.decision import reduced, unit_grey
from allsharp.tiles import Region

MARGIN = 32
"""Pixels of the map around a place that can affect it."""

_REACH = 3  # of the guided filter and of enlarging its result, in pixels of the map
_EDGE_VARIANCE = 0.1**2  # weights follow edges of more contrast than this
_FLOOR = 1e-3  # the winner always has some weight
_FEATHER = 17  # the side of the box that is applied twice to a cut through a plain area
_PLAIN = 0.4 / 255  # fine contrast up to this is no detail, and from twice this it is
_TILE = 64, 128


def blend(stack: AlignedStack, winners: Pixels, detail: Floats, *, step: int) -> Pixels:
    """Cuts follow edges where there is detail. Where no frame has any, they are feathered.

    Frames seldom agree on the tone of a blurred backdrop, and a narrow cut would show there.
    The maps are those of a `Decision`.
    """
    canvas = Region(0, 0, *stack.shape)
    total = np.zeros((*stack.shape, stack.channels), np.float32)
    weights = np.zeros(stack.shape, np.float32)
    nearby = cv2.dilate(detail, np.ones((_FEATHER, _FEATHER), np.uint8))
    plain = (2 - nearby / np.float32(_PLAIN)).clip(0, 1)

    def add(frame: AlignedFrame, won: Floats, feathered: Floats, tile: Region) -> None:
        around = tile.grown(_REACH * step, within=canvas)
        on_map, inner = around.reduced(step).slices, tile.moved(-around.top, -around.left).slices
        if not (won[on_map].any() or feathered[on_map].any()):
            return
        pixels = frame.read(around)
        grey = unit_grey(stack, pixels)
        slope, offset = _guided(won[on_map], reduced(grey, step))
        planes = slope, offset, 1 - plain[on_map], feathered[on_map] + _FLOOR * won[on_map]
        slope, offset, detailed, rest = (_enlarged(plane, step)[inner] for plane in planes)
        weight = detailed * (slope * grey[inner] + offset).clip(0, 1) + rest
        if (covered := frame.coverage(tile)) is not None:
            weight *= covered
        total[tile.slices] += pixels[inner] * weight[..., None]
        weights[tile.slices] += weight

    tiles = list(canvas.tiles(*(side * max(step, 2) for side in _TILE)))
    for frame in stack.frames():
        won = (winners == frame.position).astype(np.float32)
        feathered = plain * _mean(_mean(won, _FEATHER), _FEATHER).clip(0)
        stack.workers.map(partial(add, frame, won, feathered), tiles)
    total /= np.maximum(weights, np.finfo(np.float32).tiny, out=weights)[..., None]
    return quantise(total, stack.dtype)


def _guided(won: Floats, guide: Floats) -> tuple[Floats, Floats]:
    """The guided filter's line at each pixel. It holds for the guide at any size."""

    def mean(plane: Floats) -> Floats:
        return np.asarray(cv2.GaussianBlur(plane, (3, 3), 0))

    mean_guide, mean_won = mean(guide), mean(won)
    variance = np.maximum(mean(guide * guide) - mean_guide**2, 0)
    slope = (mean(guide * won) - mean_guide * mean_won) / (variance + _EDGE_VARIANCE)
    return mean(slope), mean(mean_won - slope * mean_guide)


def _mean(plane: Pixels, side: int) -> Floats:
    return np.asarray(cv2.blur(plane, (side, side)))


def _enlarged(plane: Pixels, step: int) -> Floats:
    return np.asarray(cv2.resize(plane, (plane.shape[1] * step, plane.shape[0] * step)))
