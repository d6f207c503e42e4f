"""PATN (Wu, Hua and Li): a network says which of two pictures is in focus at each pixel."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods.patn.blend import MARGIN, blend
from allsharp.fusion.methods.patn.decision import Decision, Judge, decide, sweep_order
from allsharp.fusion.methods.patn.maps import Allocate
from allsharp.fusion.protocol import Fused, Plan
from allsharp.io.spill import Spill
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

    decided: list[Decision] = []

    def fuse(window: AlignedStack) -> Fused:
        # Each comparison depends on all before it, ever further around. No margin would do, so
        # the decision is made once for the whole canvas: on disk, if the canvas comes in regions.
        if decided:
            for _ in order:
                window.advance()
        else:
            allocate: Allocate = np.empty if window.shape == stack.shape else Spill().sheet
            whole = replace(stack, advance=window.advance)
            decided.append(
                decide(whole, judge, allocate, order=order, step=step, consistency=consistency)
            )
        place = window.region.moved(-stack.region.top, -stack.region.left).reduced(step)
        winners, confidence, detail = (values[place.slices] for values in decided[0])
        image = blend(window, winners, detail, step=step)
        return Fused(image, winners.astype(np.float32), confidence)

    deciding = 4 * (manifest.channels + 22) / step**2
    blending = 4 * (2 * stack.channels + 1) + 32 / step**2
    return Plan(
        fuse,
        margin=MARGIN * step,
        grid=MARGIN * step,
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
