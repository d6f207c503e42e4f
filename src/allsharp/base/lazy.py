"""Modules that load when they are first named, as in `allsharp.recipes` after `import allsharp`."""

import importlib
import importlib.util
from types import ModuleType


def submodule(package: str, name: str) -> ModuleType:
    """For the `__getattr__` of a package."""
    if name.startswith("_") or not importlib.util.find_spec(f"{package}.{name}"):
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return importlib.import_module(f"{package}.{name}")
