"""The cheapest frame for each pixel, seams included, by tree-reweighted message passing.

After Kolmogorov (2006). The frames of a pixel are one set of lanes.
"""

from typing import Any

import numpy as np

from allsharp.base.jit import kernel, subroutine
from allsharp.base.lanes import LANES, above, load, maximum, minimum, store
from allsharp.base.pixels import Floats, Pixels

_ROUNDS = 4
_ANY_SEAM = 0.004
_NEVER = 1e3


def cheapest_labels(costs: Floats, colours: Floats) -> Pixels:
    """From (N, H, W) costs and (N, H, W, C) colours, whose difference is the cost of a seam."""
    count, height, width, channels = colours.shape
    own = np.full((height, width, LANES), _NEVER, np.float32)
    values = np.zeros((height, width, channels, LANES), np.float32)
    own[..., :count], values[..., :count] = np.moveaxis(costs, 0, 2), np.moveaxis(colours, 0, 3)
    messages = np.zeros((height, width, 4, LANES), np.float32)
    for direction in (1, -1) * _ROUNDS:
        _sweep(own, values, count, direction, messages)
    labels = np.empty((height, width), np.intp)
    _decide(own, values, messages, labels)
    return labels


@subroutine
def _seam(values: Floats, y: int, x: int, label: int) -> Any:
    """Half the cost of changing from one frame to each other, beside this pixel."""
    largest = above(0, 1)
    for c in range(values.shape[2]):
        difference = load(values, (y, x, c, 0)) - values[y, x, c, label]
        largest = maximum(largest, maximum(difference, 0 - difference))
    return (largest + minimum(largest * 1e3, _ANY_SEAM)) * 0.5


@kernel
def _sweep(own: Floats, values: Floats, count: int, direction: int, messages: Floats) -> None:
    """A pixel's messages are those from its left, from above, from its right and from below."""
    height, width = own.shape[:2]
    offer, sent = np.empty((2, LANES), np.float32), 0 if direction > 0 else 2
    for i in range(height):
        for j in range(width):
            y, x = (i, j) if direction > 0 else (height - 1 - i, width - 1 - j)
            belief = load(own, (y, x, 0))
            for side in range(4):
                belief = belief + load(messages, (y, x, side, 0))
            for axis in range(2):
                row, column = y + axis * direction, x + (1 - axis) * direction
                if not (0 <= row < height and 0 <= column < width):
                    continue
                store(offer, (axis, 0), belief * 0.5 - load(messages, (y, x, 2 - sent + axis, 0)))
                message, least = above(1, 0) * _NEVER, offer[axis, 0]
                for label in range(count):
                    seam = _seam(values, y, x, label) + _seam(values, row, column, label)
                    message = minimum(message, seam + offer[axis, label])
                    least = min(least, offer[axis, label])
                store(messages, (row, column, sent + axis, 0), message - least)


@kernel
def _decide(own: Floats, values: Floats, messages: Floats, labels: Pixels) -> None:
    """In order, each given the choices before it."""
    costs = np.empty((1, LANES), np.float32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            cost = (
                load(own, (y, x, 0)) + load(messages, (y, x, 2, 0)) + load(messages, (y, x, 3, 0))
            )
            for row, column in ((y, x - 1), (y - 1, x)):
                if row >= 0 and column >= 0:
                    label = labels[row, column]
                    cost = cost + _seam(values, y, x, label) + _seam(values, row, column, label)
            store(costs, (0, 0), cost)
            best = 0
            for label in range(LANES):
                best = label if costs[0, label] < costs[0, best] else best
            labels[y, x] = best
