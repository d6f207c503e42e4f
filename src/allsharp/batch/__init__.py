"""Many stacks, unattended: finding them, fusing them in other processes, and resuming."""

import importlib
from typing import TYPE_CHECKING, Any

from allsharp.batch.records import Record, is_batch_folder, read_batch

if TYPE_CHECKING:
    from allsharp.batch.round import Summary
    from allsharp.batch.runner import run_batch

__all__ = ["Record", "Summary", "is_batch_folder", "read_batch", "run_batch"]


def __getattr__(name: str) -> Any:
    """The runner loads on first use, since neither a worker nor a reader needs it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.runner"), name)
