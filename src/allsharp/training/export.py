"""Writing a trained model as one ONNX file that runs at any size, and reading its weights back."""

import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from allsharp.io import write_bytes
from allsharp.networks.manifest import KEY, Manifest, sealed
from allsharp.networks.session import Network

# The exporter treats a side of 1, or two equal sides, as a rule. Every stage must see neither.
_EXAMPLE_SHAPE = (232, 344)
_OPSET = 20


def export(model: nn.Module, manifest: Manifest, path: Path) -> None:
    """`model` is left on the CPU. The file takes one picture at a time."""
    save(traced(model.cpu().eval(), manifest), manifest, path)


def save(exported: onnx.ModelProto, manifest: Manifest, path: Path) -> None:
    exported.metadata_props.add(key=KEY, value=manifest.to_json())
    write_bytes(path, sealed(exported.SerializeToString()))


def traced(model: nn.Module, manifest: Manifest) -> onnx.ModelProto:
    example = torch.zeros(1, manifest.channels, *_EXAMPLE_SHAPE)
    any_size = {2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists optional packages
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            model,
            (example,),
            input_names=["input"],
            output_names=["output"],
            dynamic_shapes=(any_size,),
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    exported: onnx.ModelProto = program.model_proto
    graph = exported.graph
    # The exporter's notes are stack traces, with the paths of the machine that made them.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
    return exported


def exported_weights(path: Path, kind: str, model: nn.Module) -> dict[str, Tensor]:
    """A state for `model`, whose parameters must have kept their names and shapes in the export."""
    network = Network(path, kind=kind)
    graph = onnx.load(path, load_external_data=False).graph
    stored = {
        tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor))
        for tensor in _constants(graph)
    }
    wanted = model.state_dict()
    if any(name not in stored or stored[name].shape != wanted[name].shape for name in wanted):
        raise network.refusal("they are those of another network")
    return {name: stored[name] for name in wanted}


def _constants(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    for node in graph.node:
        for attribute in node.attribute:
            yield from _constants(attribute.g)
