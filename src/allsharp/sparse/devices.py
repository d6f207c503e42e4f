"""Where the coding runs."""

import platform
from contextlib import AbstractContextManager, nullcontext

from allsharp.base.workers import Workers
from allsharp.errors import UnavailableError, import_extra
from allsharp.options import DEVICES, check_choice


def check_device(device: str) -> None:
    """Refuse a device that cannot be used. Nothing ever falls back to the CPU."""
    check_choice("device", device, DEVICES)
    if device == "cpu":
        return
    if platform.system() == "Darwin":
        raise UnavailableError("there is no CUDA on macOS; use --device cpu")
    import_extra("numba_cuda", extra="cuda")
    if not import_extra("numba.cuda", extra="cuda").is_available():
        raise UnavailableError("no CUDA GPU with a working driver was found; use --device cpu")


def side_by_side(workers: Workers, device: str, bands: int) -> AbstractContextManager[Workers]:
    """The pool that codes `bands` bands at once. On a GPU, each has a thread to feed its stream."""
    return Workers(max(bands, workers.threads)) if device == "cuda" else nullcontext(workers)
