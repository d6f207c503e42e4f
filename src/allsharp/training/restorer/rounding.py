"""A trained stage as an ONNX graph of 8-bit arithmetic, which a CPU runs up to 3x as fast.

Each plane of each layer gets a step of its own, from the values that it takes on examples. The
weights keep 7 bits, since onnxruntime's sums of 8-bit pairs overflow on processors without VNNI.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from allsharp.base.lanes import whole_lanes
from allsharp.base.pixels import Doubles, Pixels
from allsharp.networks.restorer_inputs import REACH
from allsharp.training.restorer.model import LARGEST_ANSWER, LARGEST_INNER, LARGEST_INPUT, Stage

_LARGEST_WEIGHT, _MIDDLE = 63, 128
_PIXELS_KEPT = 3000  # of each call
_NEARLY_ALL = 0.99999
_DAMPING = 0.01

Seen = dict[nn.Module, list[Tensor]]
"""For each convolution, rows of the values that it multiplied by its weights."""


@contextmanager
def watching(model: nn.Module) -> Iterator[Seen]:
    seen: Seen = defaultdict(list)
    generator = torch.Generator().manual_seed(0)

    def keep(layer: nn.Conv2d, given: tuple[Tensor]) -> None:
        rows = functional.unfold(given[0], layer.weight.shape[-1]).transpose(1, 2).flatten(0, 1)
        seen[layer].append(rows[torch.randperm(len(rows), generator=generator)[:_PIXELS_KEPT]])

    layers = (layer for layer in model.modules() if isinstance(layer, nn.Conv2d))
    hooks = [layer.register_forward_pre_hook(keep) for layer in layers]
    try:
        yield seen
    finally:
        for hook in hooks:
            hook.remove()


def rounded(stage: Stage, seen: Seen, name: str) -> onnx.GraphProto:
    """It reads the outer graph's "input". All names within it start with `name`."""
    graph = _Graph(name)
    read, write = (_Layer(layer, seen) for layer in (stage.read, stage.write))
    steps = np.full(len(read.weights[0]), LARGEST_INPUT / (_MIDDLE - 1))
    planes = graph.add("QuantizeLinear", "input", np.float32(steps[0]), np.uint8(_MIDDLE))
    planes, steps = first, first_steps = read.add_to(graph, planes, steps, signed_input=True)
    for layer in stage.layers:
        planes, steps = _Layer(layer, seen).add_to(graph, planes, steps)
    inner = graph.add("Slice", first, *np.array([[REACH] * 2, [-REACH] * 2, [2, 3]], np.int64))
    both = graph.add("Concat", planes, inner, axis=1)
    planes, steps = write.add_to(graph, both, np.append(steps, first_steps), signed_output=True)
    middles = np.full(len(steps), _MIDDLE, np.uint8)
    answer = graph.add("DequantizeLinear", planes, steps.astype(np.float32), middles, axis=1)
    output = helper.make_tensor_value_info(answer, onnx.TensorProto.FLOAT, None)
    return helper.make_graph(graph.nodes, name, [], [output], graph.constants)


class _Graph:
    def __init__(self, name: str) -> None:
        self.name, self.nodes = name, list[onnx.NodeProto]()
        self.constants = list[onnx.TensorProto]()

    def add(self, operator: str, *given: Any, **attributes: Any) -> str:
        """Each of `given` is the name of a value, or a constant. Returns that of the result."""
        names = [each if isinstance(each, str) else self._constant(each) for each in given]
        result = f"{self.name}.{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, value: Pixels) -> str:
        name = f"{self.name}.constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


class _Layer:
    def __init__(self, layer: nn.Module, seen: Seen) -> None:
        assert isinstance(layer, nn.Conv2d)
        assert layer.bias is not None
        self.shape, self.given = layer.weight.shape, torch.cat(seen[layer]).double().numpy()
        weights, biases = layer.weight.detach().flatten(1), layer.bias.detach()
        # onnxruntime's quickest kernels want a whole number of lanes, so blank planes are added.
        blank = whole_lanes(len(weights)) - len(weights)
        self.weights = np.pad(weights.double().numpy(), ((0, blank), (0, 0)))
        self.biases = np.pad(biases.double().numpy(), (0, blank))

    def add_to(
        self,
        graph: _Graph,
        planes: str,
        steps: Doubles,
        *,
        signed_input: bool = False,
        signed_output: bool = False,
    ) -> tuple[str, Doubles]:
        """Gives its planes and their steps. Clipping to 0..255 is the ReLU of unsigned ones."""
        results = self.given @ self.weights.T + self.biases
        if signed_output:
            own_steps = _extent(results, LARGEST_ANSWER) / (_MIDDLE - 1)
        else:
            own_steps = _extent(results.clip(0), LARGEST_INNER) / 255
        steps = steps.repeat(self.shape[2] * self.shape[3])
        weights, counts = self.weights * steps, self.given / steps
        units = np.abs(weights).max(axis=1).clip(1e-9) / _LARGEST_WEIGHT
        whole = _whole_numbers(weights / units[:, None], counts)
        biases = (results / units - counts @ whole.T).mean(axis=0)
        result = graph.add(
            "QLinearConv",
            *(planes, np.float32(1), np.uint8(_MIDDLE * signed_input)),
            whole.astype(np.int8).reshape(-1, *self.shape[1:]),
            *((units / own_steps).astype(np.float32), np.int8(0)),
            *(np.float32(1), np.uint8(_MIDDLE * signed_output)),
            np.rint(biases).astype(np.int32),
        )
        return result, own_steps


def _extent(rows: Doubles, bound: float) -> Doubles:
    extent: Doubles = np.quantile(np.abs(rows), _NEARLY_ALL, axis=0).clip(1e-3, bound)
    return extent


def _whole_numbers(weights: Doubles, given: Doubles) -> Doubles:
    """Those still to be rounded make up for each one's error (GPTQ, Frantar and others, 2022)."""
    spread = np.cov(given.T)
    spread += np.eye(len(spread)) * (_DAMPING * spread.diagonal().mean() + 1e-9)
    passing = np.linalg.cholesky(np.linalg.inv(spread)).T
    weights = weights.copy()
    for i, shares in enumerate(passing):
        whole = np.rint(weights[:, i]).clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
        weights[:, i:] -= np.outer(weights[:, i] - whole, shares[i:] / shares[i])
    return np.asarray(np.rint(weights))
