"""The optimisers that a task can name in its manifest."""

from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM, _DECAY = 0.95, 0.05
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315


class Muon(torch.optim.Adam):
    """Orthogonalised momentum (Jordan, 2024) for hidden convolutions, and Adam for the rest.

    PyTorch's own takes only matrices, and no other parameters beside them.
    """

    def __init__(self, model: nn.Module) -> None:
        named = model.named_parameters()
        hidden = [p for name, p in named if p.ndim == 4 and not name.endswith("write.weight")]
        others = [p for p in model.parameters() if not any(p is other for other in hidden)]
        super().__init__([{"params": others}, {"params": hidden}], betas=(0.9, 0.99), foreach=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        group = self.param_groups[1]
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            self.state[weight].setdefault("step", torch.zeros(()))  # Adam looks for it on loading
            update = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
            matrix = _orthogonalised(update.reshape(len(weight), -1))
            # Scaled to the size of Adam's steps, so that one learning rate serves both.
            size = group["lr"] * 0.2 * max(matrix.shape) ** 0.5
            weight.mul_(1 - group["lr"] * _DECAY).sub_(matrix.view(weight.shape), alpha=size)
            weight.grad = None  # so that Adam passes over it
        super().step(closure)


def _orthogonalised(matrix: Tensor) -> Tensor:
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (torch.linalg.norm(matrix) + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


def create(name: str, model: nn.Module) -> torch.optim.Optimizer:
    return Muon(model) if name == "muon" else torch.optim.Adam(model.parameters(), fused=True)
