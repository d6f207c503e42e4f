"""Running trained networks through onnxruntime, without PyTorch."""

from functools import partial

from allsharp.base.lazy import submodule

__getattr__ = partial(submodule, __name__)
