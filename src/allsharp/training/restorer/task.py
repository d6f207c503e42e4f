"""The default method's network as a task for the training loop."""

from functools import cache
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from allsharp.networks.manifest import Manifest
from allsharp.networks.restorer_inputs import FEATURES, KIND, MEMORY
from allsharp.simulate import Photos
from allsharp.simulate.simulation import stream
from allsharp.training.export import exported_weights
from allsharp.training.pictures import Pictures
from allsharp.training.restorer import exporting
from allsharp.training.restorer.descent import Errors, batched, descend
from allsharp.training.restorer.model import Restorer
from allsharp.training.restorer.scenes import Example, clear_example, example
from allsharp.training.task import Batch

STEPS = 60_000
VALIDATION_SCENES = 96

_BATCH_SIZE = 4
_PEAK_RATE, _WARM_UP = 2e-3, 300
# Rendering a scene costs several steps, so steps draw on a growing pool, at 2.7 MB a scene.
_FIRST_POOL, _POOL, _STEPS_PER_SCENE = 1000, 3600, 5
_NEGLIGIBLE = (0.8 / 255) ** 2
_COARSE_SHARE = 0.25
# Mottle on a smooth area costs little PSNR but shows, so fine errors also count block by block.
_MOTTLE, _BLOCK, _UNSEEN = 0.06, 8, (0.3 / 255) ** 2
_SCENE, _BATCH, _HELD_OUT = range(3)


class RestorerTask:
    def __init__(
        self,
        pictures: Pictures,
        *,
        steps: int | None = None,
        seed: int = 0,
        start: Path | None = None,
        batch_scale: int = 1,
    ) -> None:
        """`start` is an export to go on from, in place of random weights."""
        self.steps, self.seed = steps or STEPS, seed
        self._batch_size = _BATCH_SIZE * batch_scale
        self._start = start and exported_weights(start, KIND, Restorer())
        self._photos = Photos(photograph.path for photograph in pictures.training)
        self._held_out = Photos(photograph.path for photograph in pictures.validation)
        self._pooled = cache(self._render)
        settings = {
            "stages": 2,
            "steps": self.steps,
            "seed": seed,
            "pictures": len(pictures.training),
            "optimiser": "muon",
            # A checkpoint that names none was begun with batches of the usual size.
            "batch_scale": batch_scale if batch_scale > 1 else None,
        }
        self.manifest = Manifest(KIND, FEATURES + MEMORY, tile=192, overlap=8, settings=settings)

    def model(self) -> Restorer:
        model = Restorer()
        if self._start:
            model.load_state_dict(self._start)
        return model

    def learning_rate(self, step: int) -> float:
        return _PEAK_RATE * min((step + 1) / _WARM_UP, 1) * (1 - step / self.steps)

    def batch(self, step: int) -> Batch:
        rng = stream(self.seed, _BATCH, step)
        pool = min(_FIRST_POOL + step // _STEPS_PER_SCENE, _POOL)
        numbers = rng.integers(pool, size=self._batch_size).tolist()
        return batched([self._pooled(number) for number in numbers], rng)

    def validation(self) -> list[Batch]:
        count = min(VALIDATION_SCENES, max(self.steps // 8 * 8, 8))
        examples = [_example(0, _HELD_OUT, n, self._held_out) for n in range(count)]
        return [batched(examples[start : start + 8]) for start in range(0, count, 8)]

    def predict(self, model: nn.Module, batch: dict[str, Tensor]) -> list[Errors]:
        assert isinstance(model, Restorer)
        return descend(model, batch)

    def losses(self, output: list[Errors], batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Errors are weighed as in PSNR, and those of coarser levels against the finest."""
        finest, *coarser = (_mean_squares(errors.restored) + _NEGLIGIBLE for errors in output)
        shares = [(level - _NEGLIGIBLE) / (finest + level).detach() for level in coarser]
        greys = [errors.restored.mean(0) for errors in output]
        greys.append(functional.avg_pool2d(greys[0].mean(0, keepdim=True), 2))  # its blotches
        mottles = [_MOTTLE * (_roughness(grey) / _UNSEEN).log1p().mean() for grey in greys]
        return {
            "error": (finest / _NEGLIGIBLE).log().mean(),
            "coarse": _COARSE_SHARE * torch.stack(shares).sum(0).mean(),
            "mottle": torch.stack(mottles).sum(),
        }

    def scores(self, output: list[Errors], batch: dict[str, Tensor]) -> dict[str, Tensor]:
        before, after = (_mean_squares(errors) + 1e-12 for errors in output[0])
        return {"gain_db": 10 * torch.log10(before / after).mean()}

    def export(self, model: nn.Module, path: Path) -> None:
        assert isinstance(model, Restorer)
        exporting.export(model, self.validation(), self.manifest, path)

    def _render(self, number: int) -> Example:
        return _example(self.seed, _SCENE, number, self._photos)


def _example(seed: int, purpose: int, number: int, photos: Photos) -> Example:
    rng = stream(seed, purpose, number)
    if purpose == _SCENE and number % 30 == 17:
        return clear_example(rng)
    return example(rng, photos, backdrop=number % 5 == 4)


def _mean_squares(errors: Tensor) -> Tensor:
    return errors.square().mean((0, 1, 3, 4))


def _roughness(grey: Tensor) -> Tensor:
    """The mean square, over blocks, of the change in (phases, B, H, W) errors from cell to cell."""
    here = grey[..., :-1, :-1]
    change = (grey[..., 1:, :-1] - here).square() + (grey[..., :-1, 1:] - here).square()
    return functional.avg_pool2d(change.mean(0) / 4, _BLOCK, ceil_mode=True)
