"""Training the networks. This is the only package that imports PyTorch."""

from functools import partial

from allsharp.base.lazy import submodule
from allsharp.errors import import_extra

for _module in ("torch", "onnx", "onnxscript"):
    import_extra(_module, extra="train")

__getattr__ = partial(submodule, __name__)
