"""Restorer weights that users trained with release 0.1, which correct the finest level alone."""

import numpy as np

from allsharp.base.pixels import Floats
from allsharp.fusion.aligned import AlignedStack
from allsharp.networks.restorer_inputs import (
    BRIGHTNESS,
    FINE_WEIGHTS,
    REACH,
    STRENGTH,
    WEIGHTS,
    Evidence,
)
from allsharp.networks.session import Network


def is_one(network: Network) -> bool:
    return "stages" not in network.manifest.settings


def answer(network: Network, evidence: Evidence, positions: Floats, stack: AlignedStack) -> Floats:
    """As today's network gives it. `positions` are those of the sharpest frames."""
    signal, (height, width) = stack.signal, positions.shape
    unit = signal.span / (signal.white - signal.black)
    parts = [
        part if part.shape[1] == 3 else part.mean(axis=1, keepdims=True).repeat(3, axis=1)
        for part in (evidence.fine, evidence.half)
    ]
    differences = np.concatenate([part.reshape(-1, height, width) for part in parts]) * unit
    brightness = (evidence.context[BRIGHTNESS] + (signal.low - signal.black) / signal.span) * unit
    context = (
        brightness.clip(0, 1),
        np.log(np.maximum(3 * evidence.context[STRENGTH] - 2, 1)) / 10,
        positions / max(len(stack) - 1, 1),
    )
    planes = np.concatenate((_compressed(differences, 1 / 160), _compressed(np.array(context), 16)))
    given = network.run(np.pad(planes, ((0, 0), (0, height % 2), (0, 0)), "edge"))[:, :height]
    weights = np.zeros((WEIGHTS, height, width), np.float32)
    weights[:12], weights[FINE_WEIGHTS:] = given[:12], given[12:]
    return np.ascontiguousarray(weights[:, REACH:-REACH, REACH:-REACH])


def _compressed(values: Floats, knee: float) -> Floats:
    return np.asarray(6 * values / np.sqrt(np.abs(values) + knee), np.float32)
