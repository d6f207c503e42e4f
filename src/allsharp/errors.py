"""The one family of errors that the library raises. Each message is one line for a user."""

import errno
import importlib
from types import ModuleType

OUT_OF_MEMORY = "out of memory; close other programs, give --memory or use smaller frames"

# OpenCV, onnxruntime, numba, CUDA, threads and the loader of libraries each have their own words.
_SIGNS = ("insufficient memory", "failed to allocate", "allocation failed", "bad_alloc",
          "bad allocation", "out of memory", "out_of_memory", "cannot allocate memory",
          "start new thread", "failed to map segment")  # fmt: skip


class AllsharpError(Exception):
    """Base of every error that allsharp raises on purpose."""


class InputError(AllsharpError):
    """A file or array cannot be used."""


class OutputError(AllsharpError):
    """A result cannot be written."""


class OptionError(AllsharpError, ValueError):
    """An option has a value that makes no sense."""


class UnavailableError(AllsharpError):
    """An optional package or a device is missing."""


class Cancelled(AllsharpError):
    """The progress callback asked to stop."""


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, OSError) and error.errno:
        return error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or any(sign in str(error).lower() for sign in _SIGNS)


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        if is_out_of_memory(error):
            raise MemoryError from error
        raise UnavailableError(
            f'{module} is not installed; run pip install ".[{extra}]" in the allsharp folder'
        ) from error
