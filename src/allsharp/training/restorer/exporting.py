"""Both stages in one ONNX file, each in float32 and in 8 bits. Two further inputs choose."""

from pathlib import Path

import onnx
import torch
from onnx import TensorProto, helper

from allsharp.networks.manifest import Manifest
from allsharp.training.export import save, traced
from allsharp.training.restorer.descent import descend
from allsharp.training.restorer.model import Restorer
from allsharp.training.restorer.rounding import rounded, watching
from allsharp.training.task import Batch


def export(model: Restorer, examples: list[Batch], manifest: Manifest, path: Path) -> None:
    """`model` is left on the CPU. The `examples` set the ranges of the 8-bit values."""
    model.cpu().eval()
    with torch.no_grad(), watching(model) as seen:
        for batch in examples:
            descend(model, {name: torch.from_numpy(part) for name, part in batch.items()})
    stages = []
    for name, stage in (("fine", model.fine), ("coarse", model.coarse)):
        whole = traced(stage, manifest)
        exact = onnx.compose.add_prefix_graph(whole.graph, f"{name}.", rename_inputs=False)
        del exact.input[:]  # a branch reads the outer graph's
        stages.append(_either("rounded", rounded(stage, seen, f"{name}.rounded"), exact, name))
    graph = _either("finest", stages[0], stages[1], "output")
    switches = (
        helper.make_tensor_value_info(n, TensorProto.BOOL, []) for n in ("finest", "rounded")
    )
    graph.input.extend([*whole.graph.input, *switches])
    both = helper.make_model(graph, opset_imports=whole.opset_import, ir_version=whole.ir_version)
    save(both, manifest, path)


def _either(
    condition: str, if_true: onnx.GraphProto, if_false: onnx.GraphProto, name: str
) -> onnx.GraphProto:
    node = helper.make_node("If", [condition], [name], then_branch=if_true, else_branch=if_false)
    output = helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, None, None])
    return helper.make_graph([node], name, [], [output])
