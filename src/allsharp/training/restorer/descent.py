"""A batch of examples through the network, from the top of the pyramid down, with gradients."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from allsharp.base.lanes import whole_lanes
from allsharp.base.pixels import Pixels
from allsharp.networks import restorer_inputs as inputs
from allsharp.networks.restorer_inputs import FINE_WEIGHTS, MEMORY, WEIGHTS, Evidence
from allsharp.training.restorer.model import Restorer
from allsharp.training.restorer.scenes import SIDE, Example
from allsharp.training.task import Batch

_CROPS = 64, 48  # cells of the two finest levels that a step learns from
_TRANSPOSED_PHASES = [0, 2, 1, 3]


class Errors(NamedTuple):
    """(3, 4, B, H, W): the truth less the picture, at one level."""

    plain: Tensor
    restored: Tensor


def batched(examples: list[Example], rng: Generator | None = None) -> Batch:
    """Each level's parts as (..., B, H, W). With `rng`, they are cropped and turned at random."""
    sides = [SIDE // 2 >> level for level in range(len(examples[0].levels))]
    corners = np.zeros((len(sides), 2), int)
    if rng:
        corners[1] = rng.integers(sides[1] - _CROPS[1] + 1, size=2)
        corners[0] = 2 * corners[1] + rng.integers(2 * _CROPS[1] - _CROPS[0] + 1, size=2)
        sides[:2] = _CROPS
    turned = [bool(rng and rng.random() < 0.5) for _ in examples]
    batch = {"noise": np.array([example.noise for example in examples]), "corners": corners}
    for level, (side, (top, left)) in enumerate(zip(sides, corners, strict=True)):
        for number, name in enumerate((*Evidence._fields, "error")):
            parts = []
            for example, turn in zip(examples, turned, strict=True):
                evidence, error = example.levels[level]
                part = (*evidence, error)[number]
                part = (part.swapaxes(-1, -2) if turn else part)[..., top:, left:][
                    ..., :side, :side
                ]
                has_phases = name in ("fine", "error")
                parts.append(part[..., _TRANSPOSED_PHASES, :, :] if turn and has_phases else part)
            batch[f"{name}{level}"] = np.stack(parts, axis=-3)
    return batch


def descend(model: Restorer, batch: dict[str, Tensor]) -> list[Errors]:
    """The finest level first. Gradients reach the levels above through their notes alone."""
    corners, errors = batch["corners"].tolist(), list[Errors]()
    top = batch[f"error{len(corners) - 1}"]
    change = torch.zeros(3, *top.shape[2:], device=top.device)
    notes = torch.zeros(top.shape[2], MEMORY, *top.shape[3:], device=top.device)
    for level in reversed(range(len(corners))):
        fine, half, context, error = (
            batch[f"{name}{level}"].float() for name in (*Evidence._fields, "error")
        )
        if errors:
            y, x = np.subtract(corners[level], np.multiply(2, corners[level + 1])).tolist()
            side = error.shape[-1]
            change, notes = (each[..., y : y + side, x : x + side] for each in (change, notes))
        inherited = enlarged_phases(change)
        fine[: inputs.BAND] -= inherited
        half[: inputs.NEXT_BAND] -= change
        context[inputs.BRIGHTNESS] += change.mean(0)
        context[inputs.STRENGTH : inputs.PLAIN_STRENGTH + 1].square_()
        features, terms = _described(Evidence(fine, half, context), batch["noise"].tolist(), level)
        stage = model.coarse if level else model.fine
        answer = stage(torch.cat((features, notes), dim=1), repeat_edges=True)
        weights = answer[:, :WEIGHTS].transpose(0, 1).float().contiguous()
        gates = torch.ones_like(weights)
        gates[list(inputs.GATED)] = features[:, inputs.GATE]
        weights = weights * gates
        at_full = (weights[:FINE_WEIGHTS].unflatten(0, (-1, 1, 4)) * terms).sum(0)
        at_half = (weights[FINE_WEIGHTS:, None] * half).sum(0)
        total = inherited + at_full + enlarged_phases(at_half)
        errors.insert(0, Errors(error, error - total))
        if level:
            change = _woven(total.detach())
            notes = _woven(enlarged_phases(answer[:, WEIGHTS:].float()))
    return errors


def _described(evidence: Evidence, noises: list[float], level: int) -> tuple[Tensor, Tensor]:
    """The (B, FEATURES, H, W) features and the (5, 3, 4, B, H, W) terms, by inference's kernels."""
    count, height, width = evidence.context.shape[1:]
    wide = whole_lanes(width)
    features = np.empty((count, inputs.FEATURES, height, wide), np.float32)
    parts = [_padded(part, wide) for part in evidence]
    for number, noise in enumerate(noises):
        own = Evidence(*(np.ascontiguousarray(part[..., number, :, :]) for part in parts))
        inputs.describe(own, noise, level, features[number])
    terms = np.empty((5, 3, 4, count * height, wide), np.float32)
    inputs.fine_terms(Evidence(*(p.reshape(*p.shape[:-3], -1, wide) for p in parts)), terms)
    both = features, terms.reshape(5, 3, 4, count, height, wide)
    first, second = (torch.from_numpy(each[..., :width]).to(evidence.fine.device) for each in both)
    return first, second


def _padded(part: Tensor, width: int) -> Pixels:
    missing = width - part.shape[-1]
    return (functional.pad(part, (0, missing), value=1) if missing else part).cpu().numpy()


def enlarged_phases(half: Tensor) -> Tensor:
    """The pyramid's enlargement, with gradients: (A, B, H, W) to (A, 4, B, H, W)."""
    padded = functional.pad(half, (1, 1, 1, 1), "replicate")
    return torch.stack([phase for rows in _doubled(padded, -2) for phase in _doubled(rows, -1)], 1)


def _doubled(planes: Tensor, axis: int) -> list[Tensor]:
    before, here, after = (planes.narrow(axis, i, planes.shape[axis] - 2) for i in range(3))
    return [here.lerp((before + after) / 2, 0.25), (here + after) / 2]


def _woven(phases: Tensor) -> Tensor:
    """(A, 4, B, H, W) to (A, B, 2H, 2W)."""
    return functional.pixel_shuffle(phases.transpose(1, 2), 2)[:, :, 0]
