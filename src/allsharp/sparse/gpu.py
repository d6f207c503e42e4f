"""The pursuit on a CUDA GPU, one signal a thread. Importing this needs the `cuda` extra."""

import threading
import warnings

import numpy as np
from numba import cuda

# By name, because the simulator swaps `cuda` in this module while any thread runs a kernel.
from numba.cuda import device_array, per_thread_default_stream, to_device

from allsharp.base.pixels import Floats, Pixels
from allsharp.sparse.pursuit import pursue

# numba-cuda 0.30 looks this name up when it first compiles, and NumPy 2.5 removed it.
vars(np).setdefault("row_stack", np.vstack)
# Coarse bands have few patches, which is nothing that a user can mend.
warnings.filterwarnings("ignore", ".*Grid size .* under-utilization")

_BLOCK = 64
_SCRATCH_BYTES = 128 << 20
# A launch only queues work, so streams still overlap. numba's simulator needs one at a time.
_launching = threading.Lock()
_pursue = cuda.jit(device=True)(pursue)


def code_signals(
    signals: Floats,
    energies: Floats,
    dictionary: Floats,
    gram: Floats,
    squared_bound: np.float32,
    scratch: Floats,
    atoms: Pixels,
    coefficients: Floats,
    counts: Pixels,
) -> None:
    # The thread is the last axis of `scratch`, so that a warp touches neighbouring addresses.
    thread, threads = cuda.grid(1), scratch.shape[2]
    if thread >= threads:
        return
    correlations, factor = scratch[0, :, thread], scratch[1:, :, thread]
    for i in range(thread, signals.shape[0], threads):
        for a in range(dictionary.shape[0]):
            total = np.float32(0)
            for j in range(dictionary.shape[1]):
                total += signals[i, j] * dictionary[a, j]
            correlations[a] = total
        counts[i] = _pursue(
            correlations, energies[i], gram, squared_bound, factor, atoms[i], coefficients[i]
        )
        for k in range(counts[i], atoms.shape[1]):
            atoms[i, k], coefficients[i, k] = 0, 0


_code_signals = cuda.jit(code_signals)


def pursue_on_gpu(
    signals: Floats,
    energies: Floats,
    dictionary: Floats,
    gram: Floats,
    squared_bound: np.float32,
    sparsity: int,
) -> list[Pixels]:
    """Atoms, coefficients and counts of signals above the bound, on the calling thread's stream."""
    stream = per_thread_default_stream()
    count, width = len(signals), len(dictionary)
    threads = min(count, max(1, _SCRATCH_BYTES // (4 * (sparsity + 1) * width)))
    inputs = [to_device(each, stream) for each in (signals, energies, dictionary, gram)]
    scratch = device_array((sparsity + 1, width, threads), np.float32, stream=stream)
    outputs = [
        device_array((count, sparsity), np.int16, stream=stream),
        device_array((count, sparsity), np.float32, stream=stream),
        device_array(count, np.int32, stream=stream),
    ]
    with _launching:
        launch = _code_signals[-(-threads // _BLOCK), _BLOCK, stream]
        launch(*inputs, squared_bound, scratch, *outputs)
    results = [each.copy_to_host(stream=stream) for each in outputs]
    stream.synchronize()
    return results
