"""What the machine offers this process, and settings for a process that is allsharp's own."""

import ctypes
import gc
import os
import sys
from contextlib import suppress
from pathlib import Path

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_MALLOC_SETTINGS = {-1: 128 << 20, -4: 0, -8: 1}  # M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def available_memory() -> float:
    import psutil

    free = float(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # no container, or one without a limit
        free = min(free, int(_CONTAINER_LIMIT.read_text()))
    return free


def tune() -> None:
    """Take liberties that a library may not. Call it before NumPy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # all parallel work goes through one pool
    gc.set_threshold(100_000)  # importing makes many objects and no garbage
    sys.setswitchinterval(2e-4)  # so that a thread that is importing does not hold up the others
    # One heap for everything, so each frame reuses the pages of the last instead of clearing more.
    for setting in _MALLOC_SETTINGS.items():
        _call_glibc("mallopt", *setting)


def release_freed() -> None:
    """glibc keeps freed memory in pieces that the next stage's large arrays cannot use."""
    _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
