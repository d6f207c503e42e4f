"""Two small stacks of convolutions, from the evidence at one level to its corrections."""

import torch
from torch import Tensor, nn
from torch.nn.functional import hardtanh

from allsharp.networks.restorer_inputs import FEATURES, MEMORY, REACH, WEIGHTS

_WIDTH = 32  # a multiple of 16, which is how onnxruntime blocks channels
# Without bounds a few wild values would leave the rest too few of the 8 bits that it runs in.
LARGEST_INPUT, LARGEST_INNER, LARGEST_ANSWER = 4.0, 2.0, 3.0


def _convolution(inputs: int, outputs: int, size: int) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, size)
    nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    assert layer.bias is not None
    nn.init.zeros_(layer.bias)
    return layer


def _rectified(planes: Tensor) -> Tensor:
    return hardtanh(planes, 0, LARGEST_INNER)


def _with_edges(planes: Tensor) -> Tensor:
    """Several times quicker than PyTorch's own padding, for channels-last tensors."""
    pixels = planes.permute(0, 2, 3, 1)
    for axis in (1, 2):
        first, last = pixels.narrow(axis, 0, 1), pixels.narrow(axis, -1, 1)
        pixels = torch.cat([first] * REACH + [pixels] + [last] * REACH, dim=axis)
    return pixels.permute(0, 3, 1, 2)


class Stage(nn.Module):
    """Unless it repeats the edges, its answer is smaller by `REACH` on each side."""

    def __init__(self) -> None:
        super().__init__()
        self.read = _convolution(FEATURES + MEMORY, _WIDTH, 1)
        self.layers = nn.ModuleList(_convolution(_WIDTH, _WIDTH, 3) for _ in range(REACH))
        self.write = _convolution(2 * _WIDTH, WEIGHTS + MEMORY, 1)
        with torch.no_grad():
            for layer in self.layers:  # each starts near the identity, as a residual one would
                assert isinstance(layer, nn.Conv2d)
                layer.weight.mul_(0.5)[..., 1, 1] += torch.eye(_WIDTH)
            self.write.weight[:WEIGHTS] = 0  # it starts as the plain pyramid

    def forward(self, planes: Tensor, *, repeat_edges: bool = False) -> Tensor:
        quick = self.training and torch.cpu._is_avx512_bf16_supported()
        with torch.autocast("cpu", torch.bfloat16, enabled=quick):
            planes = planes.contiguous(memory_format=torch.channels_last)
            read = _rectified(self.read(hardtanh(planes, -LARGEST_INPUT, LARGEST_INPUT)))
            seen = _with_edges(read) if repeat_edges else read
            for layer in self.layers:
                seen = _rectified(layer(seen))
            inner = read if repeat_edges else read[..., REACH:-REACH, REACH:-REACH]
            answer = self.write(torch.cat((seen, inner), dim=1))
        return hardtanh(answer, -LARGEST_ANSWER, LARGEST_ANSWER)


class Restorer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine, self.coarse = Stage(), Stage()
