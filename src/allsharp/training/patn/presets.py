"""The two ways to build and train PATN."""

from collections.abc import Callable
from dataclasses import dataclass

from allsharp.training.patn.model import Architecture

SCENE_SIDE = 224
LOSSES = ("dice", "bce", "ssim")


@dataclass(frozen=True)
class Preset:
    architecture: Architecture
    pairs: str
    """Either "published", for equations 20 and 21 alone, or "varied", with the simulator's too."""
    batches: tuple[tuple[int, int], ...]
    """(pairs, side in pixels) of a batch. Steps take these in turn."""
    steps: Callable[[int], int]
    """The length of a run, from the number of training pictures."""
    learning_rate: Callable[[float], float]
    """From the share of the run that is done."""
    tile: int


PRESETS = {
    "paper": Preset(
        Architecture(
            inputs="grey",
            widths=(96, 192, 384, 768),
            heads=(3, 6, 12, 24),
            downscaling=(2, 2, 2, 2),
            mlp_ratio=4,
            edge_width=48,
            edge_growth=24,
        ),
        pairs="published",
        batches=((8, 224),),
        steps=lambda pictures: 80 * -(-pictures // 8),
        learning_rate=lambda done: (2e-4, 8e-5, 5e-5, 2e-5)[int(4 * done)],
        tile=448,
    ),
    "compact": Preset(
        Architecture(
            inputs="energy",
            widths=(24, 32, 48, 64),
            heads=(1, 2, 2, 2),
            downscaling=(2, 2, 2, 1),
            mlp_ratio=2,
            edge_width=16,
            edge_growth=8,
            fold=2,
            expands_first=False,
        ),
        pairs="varied",
        # Small crops give variety. Large ones teach the deepest windows to have neighbours.
        batches=((8, 112), (8, 112), (2, 224)),
        steps=lambda _: 8_000,
        learning_rate=lambda done: 2e-3 * min(0.05 + 40 * done, 1, 1.5 * (1 - done)),
        tile=560,
    ),
}
