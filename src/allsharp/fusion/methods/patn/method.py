"""PATN (Wu, Hua and Li): a network says which of two pictures is in focus at each pixel."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods.patn.blend import blend
from allsharp.fusion.methods.patn.decision import Judge, decide, sweep_order
from allsharp.fusion.protocol import Fused, Plan
from allsharp.networks.patn_inputs import KIND
from allsharp.networks.session import SHIPPED, Network
from allsharp.options import NetworkSettings

_AMPLE = 12_500_000  # pixels compared in all


@dataclass(frozen=True)
class Patn:
    weights: str | Path | None = None
    """An export of `allsharp train`, in place of the shipped weights."""
    consistency: bool = NetworkSettings.consistency
    """Whether cuts are moved to where the frames agree, and small regions removed."""
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.weights is not None or self.device != "cpu":
            self.judge()  # refuses bad weights or a missing device before any frame is read

    def judge(self) -> Judge:
        path = SHIPPED / "patn.onnx" if self.weights is None else self.weights
        network = Network(path, kind=KIND, device=self.device)
        return Judge(network.run, network.manifest)

    def plan(self, stack: AlignedStack) -> Plan:
        return plan_with(self.judge(), stack, consistency=self.consistency)


def plan_with(judge: Judge, stack: AlignedStack, *, consistency: bool) -> Plan:
    """The method, around any judge of pairs."""
    step, manifest = _deciding_step(stack), judge.manifest
    order = sweep_order(stack, step)

    def fuse(window: AlignedStack) -> Fused:
        decision = decide(window, judge, order=order, step=step, consistency=consistency)
        image = blend(window, decision, step=step)
        return Fused(image, decision.winners.astype(np.float32), decision.confidence)

    deciding = 4 * (manifest.channels + 22) / step**2
    blending = 4 * (2 * stack.channels + 1) + 32 / step**2
    return Plan(
        fuse,
        margin=manifest.overlap * step,
        grid=manifest.overlap * step,
        bytes_per_pixel=max(deciding, blending),
        passes=2,
        map_step=step,
    )


def _deciding_step(stack: AlignedStack) -> int:
    """The reduction at which frames are compared: that of their detail, give or take a halving.

    Finer is a little better and four times the work, so the size of the job chooses.
    """
    compared = (len(stack) - 1) * stack.shape[0] * stack.shape[1]
    finer = (max(stack.detail // 2, 1), stack.detail)
    return next((step for step in finer if compared <= _AMPLE * step**2), 2 * stack.detail)
