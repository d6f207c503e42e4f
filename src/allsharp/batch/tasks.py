"""Calling a function of `work` in a worker, so that whatever goes wrong comes back as a value."""

import importlib
from dataclasses import dataclass
from typing import Any

from allsharp.errors import OUT_OF_MEMORY, AllsharpError, is_out_of_memory


@dataclass(frozen=True)
class Failure:
    error: AllsharpError
    transient: bool = False
    """Whether it may go better with the machine to itself."""


class Task:
    """It goes by name, so that the process which hands out the work loads no numerical library."""

    def __init__(self, name: str, *arguments: Any) -> None:
        self._name, self._arguments = name, arguments

    def __call__(self) -> Any:
        try:
            function = getattr(importlib.import_module("allsharp.batch.work"), self._name)
            return function(*self._arguments)
        except AllsharpError as error:
            return Failure(error)
        except Exception as error:  # one stack's bad luck must not end the batch
            if is_out_of_memory(error):
                return Failure(AllsharpError(OUT_OF_MEMORY), transient=True)
            text = " ".join(str(error).split())[:300]
            return Failure(AllsharpError(f"unexpected {type(error).__name__}: {text}"))
