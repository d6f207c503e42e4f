"""What the machine offers this process, and settings for a process that is allsharp's own."""

import ctypes
import gc
import math
import os
import sys
from functools import cache

# M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX
_MALLOC_SETTINGS = {-1: 128 << 20, -3: 32 << 20, -8: 1}


def available_cores() -> int:
    return math.ceil(min(os.process_cpu_count() or 1, _quota()))


def available_memory() -> float:
    """What is free, on the machine and under the limits of a container or a cluster's job."""
    import proclimits
    import psutil

    budget = proclimits.get_memory_budget()
    return float(min(psutil.virtual_memory().available, budget.available if budget else math.inf))


@cache
def _quota() -> float:
    import proclimits

    return proclimits.get_cpu_limit() or math.inf


def tune() -> None:
    """Take liberties that a library may not. Call it before NumPy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # all parallel work goes through one pool
    gc.set_threshold(400_000)  # importing makes many objects and no garbage
    sys.setswitchinterval(2e-4)  # so that a thread that is importing does not hold up the others
    # One heap, so that pages are reused. Large frames stay out: each would leave a hole in it.
    for setting in _MALLOC_SETTINGS.items():
        _call_glibc("mallopt", *setting)


def release_freed() -> None:
    """glibc keeps freed memory in pieces that the next stage's large arrays cannot use."""
    _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
