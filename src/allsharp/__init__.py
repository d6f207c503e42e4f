"""Focus stacking: pictures focused at different depths in, one sharp picture out.

result = allsharp.stack("shots/")
result.save("fly.tif")
"""

import importlib
from typing import TYPE_CHECKING, Any

from allsharp.base.lazy import submodule
from allsharp.errors import (
    AllsharpError,
    Cancelled,
    InputError,
    OptionError,
    OutputError,
    UnavailableError,
)
from allsharp.version import __version__

if TYPE_CHECKING:
    from allsharp.batch.records import read_batch
    from allsharp.batch.runner import run_batch
    from allsharp.fusion.methods.dwt_sr.learn import learn_dictionaries
    from allsharp.io import open_frames as open
    from allsharp.io import open_stacks
    from allsharp.io.frames import Frames
    from allsharp.output.result import Result
    from allsharp.run.arrays import stack_array
    from allsharp.run.job import stack_to
    from allsharp.run.verbs import fuse, register, stack
    from allsharp.survey.align.alignment import Alignment

__all__ = [
    "Alignment",
    "AllsharpError",
    "Cancelled",
    "Frames",
    "InputError",
    "OptionError",
    "OutputError",
    "Result",
    "UnavailableError",
    "__version__",
    "fuse",
    "learn_dictionaries",
    "open",
    "open_stacks",
    "read_batch",
    "register",
    "run_batch",
    "stack",
    "stack_array",
    "stack_to",
]

# These load on first use, so that the command's --help waits for no numerical library.
_LAZY = {
    "Alignment": "survey.align.alignment:Alignment",
    "Frames": "io.frames:Frames",
    "Result": "output.result:Result",
    "fuse": "run.verbs:fuse",
    "learn_dictionaries": "fusion.methods.dwt_sr.learn:learn_dictionaries",
    "open": "io:open_frames",
    "open_stacks": "io:open_stacks",
    "read_batch": "batch.records:read_batch",
    "run_batch": "batch.runner:run_batch",
    "register": "run.verbs:register",
    "stack": "run.verbs:stack",
    "stack_array": "run.arrays:stack_array",
    "stack_to": "run.job:stack_to",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        return submodule(__name__, name)
    module, _, attribute = _LAZY[name].partition(":")
    return getattr(importlib.import_module(f"allsharp.{module}"), attribute)


def __dir__() -> list[str]:
    return __all__
