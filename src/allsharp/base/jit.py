"""How every numba kernel is compiled: serial, without the GIL, and cached on disk."""

import inspect
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import is_jitted

# Fused multiply-add is the only liberty taken: reordered sums would let results vary with tiling.
_FLAGS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_SHARED_SOURCES = (Path(__file__), Path(__file__).with_name("lanes.py"))


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler, which is most of a warm start.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # numba watches only the kernel's own file, not those of the kernels that it calls.
        callees = (
            value.py_func for value in self._py_func.__globals__.values() if is_jitted(value)
        )
        sources = sorted({*_SHARED_SOURCES, *(Path(inspect.getfile(callee)) for callee in callees)})
        times = (path.stat().st_mtime for path in sources)
        return *super()._index_key(signature, codegen), *times, numba.config.BOUNDSCHECK


class _Announcer(event.Listener):  # type: ignore[misc]
    """Logs the first compilation in this process, since it is a wait that users do not expect."""

    announced = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("allsharp.")
        if ours and not self.announced:
            self.announced = True
            logging.getLogger("allsharp").info(
                "compiling for this processor, which takes some seconds; later runs start sooner"
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls."""
    compiled = numba.njit(**_FLAGS)(function)
    with suppress(RuntimeError, AttributeError):  # no folder is writable; or compiling is off
        compiled._cache = _Cache(compiled.py_func)
    return cast(Function, compiled)


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate arrays."""
    # Without reference counts, passing arrays costs no atomic operations.
    flags = {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(**_FLAGS, **flags)(function))
