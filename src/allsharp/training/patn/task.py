"""PATN as a task for the training loop."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from allsharp.base.pixels import Pixels
from allsharp.errors import OptionError
from allsharp.networks.manifest import Manifest
from allsharp.networks.patn_inputs import KIND, PLANES, source_planes
from allsharp.options import check_choice
from allsharp.simulate.simulation import stream
from allsharp.training.losses import dice_loss, ssim_loss
from allsharp.training.patn.augment import noisy, photographed, random_view
from allsharp.training.patn.model import PatnNetwork
from allsharp.training.patn.presets import LOSSES, PRESETS, SCENE_SIDE
from allsharp.training.patn.scenes import Scene, Scenes
from allsharp.training.pictures import Pictures
from allsharp.training.task import Batch

PARTS = ("psa", "drb", *LOSSES, "energy")
"""What a run may do without."""
VALIDATION_PAIRS = 48

# Rendering costs more than a step can afford, so a lane's steps share scenes, in a moving pool.
_LANES, _POOL, _STEPS_PER_SCENE = 16, 24, 2
_DRAWS, _VISIBLE, _TELLING_SHARE = 3, 2 / 255, 0.25
_SCENE, _BATCH, _HELD_OUT, _VALIDATION, _SCORED = range(5)


@dataclass(frozen=True)
class Recipe:
    preset: str = "compact"
    steps: int | None = None
    """The preset's schedule is stretched to this length."""
    seed: int = 0
    without: str | None = None
    """One of `PARTS`."""
    batch_scale: int = 1
    """Each batch is this many times as large as the preset's."""

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, tuple(PRESETS))
        if self.without is not None:
            check_choice("without", self.without, PARTS)
        if self.steps is not None and self.steps < 1:
            raise OptionError(f"steps is {self.steps}; give 1 or more")
        if self.batch_scale < 1:
            raise OptionError(f"batch_scale is {self.batch_scale}; give 1 or more")
        if not 0 <= self.seed < 2**63:
            raise OptionError(f"seed is {self.seed}; give a number from 0 to 2^63 - 1")


class PatnTask:
    lanes = _LANES

    def __init__(self, recipe: Recipe, pictures: Pictures) -> None:
        self._recipe, self._preset = recipe, PRESETS[recipe.preset]
        whole = self._preset.architecture
        self._design = replace(
            whole,
            inputs="grey" if recipe.without == "energy" else whole.inputs,
            psa=recipe.without != "psa",
            drb=recipe.without != "drb",
        )
        self._varied = self._preset.pairs == "varied"
        self._training = Scenes(list(pictures.training), SCENE_SIDE)
        self._held_out = Scenes(list(pictures.validation), SCENE_SIDE)
        self._pooled = lru_cache(2 * _POOL * _LANES)(self._render)
        self.seed = recipe.seed
        self.steps = recipe.steps or self._preset.steps(len(pictures.training))
        self.manifest = Manifest(
            KIND,
            channels=2 * PLANES[self._design.inputs],
            tile=self._preset.tile,
            overlap=self._design.period,
            settings={
                **asdict(replace(recipe, steps=self.steps)),
                # A checkpoint that names none was begun with the preset's own batches.
                "batch_scale": recipe.batch_scale if recipe.batch_scale > 1 else None,
                "inputs": self._design.inputs,
                "pictures": len(pictures.training),
                "masks": sum(len(photograph.objects) for photograph in pictures.training),
            },
        )

    def share_scenes(self, other: PatnTask) -> None:
        """Reuse what a task of the same pictures has rendered, if its seed is the same too."""
        if other.seed == self.seed:
            self._pooled = other._pooled

    def model(self) -> PatnNetwork:
        return PatnNetwork(self._design)

    def learning_rate(self, step: int) -> float:
        return self._preset.learning_rate(step / self.steps)

    def batch(self, step: int) -> Batch:
        rng = stream(self.seed, _BATCH, step)
        count, side = self._preset.batches[step % len(self._preset.batches)]
        count *= self._recipe.batch_scale
        if self._varied:
            views = [self._telling_view(rng, step, side) for _ in range(count)]
        else:
            views = [random_view(rng, self._training.as_published(rng), side) for _ in range(count)]
        return self._assemble(rng, views)

    def held_out_pairs(self, count: int) -> Iterator[tuple[Pixels, Pixels, Pixels]]:
        """Two noisy sources and their truth, to be scored. They are the same for every seed."""
        for number in range(count):
            rng = stream(0, _SCORED, number)
            yield noisy(rng, self._held_out.varied(rng))

    def validation(self) -> list[Batch]:
        make = self._held_out.varied if self._varied else self._held_out.as_published
        scenes = [make(stream(0, _HELD_OUT, number)) for number in range(VALIDATION_PAIRS)]
        rng = stream(0, _VALIDATION)
        return [self._assemble(rng, scenes[i : i + 4]) for i in range(0, len(scenes), 4)]

    def losses(self, output: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Equation 15."""
        decision = output.sigmoid()
        terms = {
            "dice": dice_loss(decision, batch["mask"]),
            "bce": functional.binary_cross_entropy_with_logits(output, batch["mask"]),
            "ssim": ssim_loss(batch["b"].lerp(batch["a"], decision), batch["truth"]),
        }
        return {name: term for name, term in terms.items() if name != self._recipe.without}

    def scores(self, output: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"accuracy": ((output > 0) == (batch["mask"] > 0.5)).float().mean()}

    def _render(self, number: int) -> Scene:
        return self._training.varied(stream(self.seed, _SCENE, number))

    def _telling_view(self, rng: Generator, step: int, side: int) -> Scene:
        """Where the sources look alike the mask cannot be learnt, so such views are kept rare."""
        turn, lane = divmod(step, _LANES)
        for _ in range(_DRAWS):
            place = turn // _STEPS_PER_SCENE + int(rng.integers(_POOL))
            view = random_view(rng, self._pooled(place * _LANES + lane), side)
            if (np.abs(view.a - view.b) > _VISIBLE).mean() > _TELLING_SHARE:
                break
        return view

    def _assemble(self, rng: Generator, views: list[Scene]) -> Batch:
        pairs = [photographed(rng, view) if self._varied else view[:2] for view in views]
        inputs = [[source_planes(grey, self._design.inputs) for grey in pair] for pair in pairs]
        planes = zip(Scene._fields, zip(*views, strict=True), strict=True)
        return {
            "input": np.stack([np.concatenate(pair) for pair in inputs]),
            **{name: np.stack(plane)[:, None] for name, plane in planes},
        }
