"""What the training loop needs to know about a network and its data."""

from typing import Any, Protocol

from torch import Tensor, nn

from allsharp.base.pixels import Pixels
from allsharp.networks.manifest import Manifest

Batch = dict[str, Pixels]
"""Arrays of (batch, planes, height, width), unless the task has a `predict` of its own."""


class Task(Protocol):
    """The model is given a batch's "input", or else to the task's `predict(model, batch)`.

    A task may also have an `export(model, path)` of its own. With a number of `lanes`, it says
    that only steps a multiple of that apart share any work, so that processes may make its batches.
    """

    @property
    def manifest(self) -> Manifest:
        """Stored in the export. A run resumes only under the manifest that began it."""

    @property
    def steps(self) -> int: ...

    @property
    def seed(self) -> int: ...

    def model(self) -> nn.Module:
        """A new network from one (batch, channels, H, W) tensor to another, at any size."""

    def learning_rate(self, step: int) -> float: ...

    def batch(self, step: int) -> Batch:
        """Depends on the seed and `step` alone, which is what makes resuming exact."""

    def validation(self) -> list[Batch]:
        """The same batches for every seed, from pictures that `batch` never uses."""

    def losses(self, output: Any, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Named terms. Their sum is what training lowers."""

    def scores(self, output: Any, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Named figures that validation records beside the loss."""
