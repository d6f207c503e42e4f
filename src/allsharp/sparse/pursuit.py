"""Orthogonal matching pursuit of one signal. The CPU and the GPU compile this same function."""

import math

import numpy as np

from allsharp.base.jit import kernel, subroutine
from allsharp.base.lanes import LANES, load, ramp, store
from allsharp.base.pixels import Floats, Pixels

PANEL = 2 * LANES
BLOCK = 32
"""Signals correlated at once on the CPU: they and a panel fit in the first-level cache."""
# Below this share of a signal's energy, the tracked float32 error is mostly rounding.
_RESOLUTION = np.float32(1e-6)
# An atom with less squared length than this outside the span of those chosen adds nothing.
_INDEPENDENT = np.float32(1e-5)
_MAGNITUDE = np.int32(0x7FFFFFFF)


def pursue(
    correlations: Floats,
    energy: np.float32,
    gram: Floats,
    squared_bound: np.float32,
    factor: Floats,
    atoms: Pixels,
    coefficients: Floats,
) -> int:
    """Fill `atoms` and `coefficients` for a signal above the bound, and return how many are used.

    This is Batch-OMP: it sees only the signal's `energy` and its `correlations` with the atoms,
    which it overwrites. Row k of the scratch array `factor` holds column k of the progressive
    Cholesky factor, continued over all atoms. So the triangular solve for a new atom is a look-up,
    one row updates the correlations, and the coefficients are solved for once, at the end.

    Every loop over all atoms is free of branches, so that it vectorises. Magnitudes are compared
    by their bits, because a float maximum does not.
    """
    width = correlations.shape[0]
    target = max(squared_bound, energy * _RESOLUTION)
    peak = np.int32(0)
    for a in range(width):
        peak = max(peak, np.int32(np.float32(correlations[a]).view(np.int32) & _MAGNITUDE))

    count = 0
    while peak > 0:
        best = np.int32(0)
        for a in range(width):
            bits = np.int32(np.float32(correlations[a]).view(np.int32) & _MAGNITUDE)
            # The shift gives -1 below the peak, and 0 at it.
            best = max(best, np.int32(np.int32(bits - peak) >> 31 | a))

        pivot = gram[best, best]
        for k in range(count):
            pivot -= factor[k, best] * factor[k, best]
        if pivot < _INDEPENDENT:
            break
        scale = np.float32(1) / np.float32(math.sqrt(pivot))
        step = correlations[best] * scale
        energy -= step * step
        row = count
        atoms[row], coefficients[row] = best, step
        count += 1
        if energy <= target or count == atoms.shape[0]:
            factor[row, best] = pivot * scale
            break

        for a in range(width):
            factor[row, a] = gram[best, a]
        for k in range(0, row - 3, 4):
            w0, w1 = factor[k, best], factor[k + 1, best]
            w2, w3 = factor[k + 2, best], factor[k + 3, best]
            for a in range(width):
                rest = factor[row, a] - w0 * factor[k, a] - w1 * factor[k + 1, a]
                factor[row, a] = rest - w2 * factor[k + 2, a] - w3 * factor[k + 3, a]
        for k in range(row - row % 4, row):
            w0 = factor[k, best]
            for a in range(width):
                factor[row, a] -= w0 * factor[k, a]
        peak = np.int32(0)
        for a in range(width):
            entry = factor[row, a] * scale
            left = correlations[a] - step * entry
            factor[row, a], correlations[a] = entry, left
            peak = max(peak, np.int32(np.float32(left).view(np.int32) & _MAGNITUDE))

    for k in range(count - 1, -1, -1):
        value = coefficients[k]
        for later in range(count - 1, k, -1):
            value -= factor[k, atoms[later]] * coefficients[later]
        coefficients[k] = value / factor[k, atoms[k]]
    return count


_pursue = subroutine(pursue)


@subroutine
def _correlate(signals: Floats, rows: Pixels, panels: Floats, correlations: Floats) -> None:
    """The product of some signals and the dictionary, four signals by one panel at a time.

    BLAS rounds a row by its place in the batch, which would let a picture vary with its tiling.
    """
    last = len(rows) - 1
    for panel in range(len(panels)):
        for i in range(0, len(rows), 4):
            a, b = signals[rows[i]], signals[rows[min(i + 1, last)]]
            c, d = signals[rows[min(i + 2, last)]], signals[rows[min(i + 3, last)]]
            a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = ramp() * 0
            for j in range(signals.shape[1]):
                low, high = load(panels, (panel, j, 0)), load(panels, (panel, j, LANES))
                a0, a1 = a0 + low * a[j], a1 + high * a[j]
                b0, b1 = b0 + low * b[j], b1 + high * b[j]
                c0, c1 = c0 + low * c[j], c1 + high * c[j]
                d0, d1 = d0 + low * d[j], d1 + high * d[j]
            for offset, sums in enumerate(((a0, a1), (b0, b1), (c0, c1), (d0, d1))):
                store(correlations, (i + offset, panel * PANEL), sums[0])
                store(correlations, (i + offset, panel * PANEL + LANES), sums[1])


@kernel
def pursue_on_cpu(
    signals: Floats,
    energies: Floats,
    live: Pixels,
    panels: Floats,
    gram: Floats,
    squared_bound: np.float32,
    scratch: Floats,
    atoms: Pixels,
    coefficients: Floats,
    counts: Pixels,
) -> None:
    """Code the signals numbered `live`.

    `panels` is the dictionary as (atoms / PANEL, size, PANEL). `scratch` is as wide as `gram`, and
    has BLOCK rows more than a code has atoms.
    """
    correlations, factor = scratch[:BLOCK], scratch[BLOCK:]
    for start in range(0, len(live), BLOCK):
        rows = live[start : start + BLOCK]
        _correlate(signals, rows, panels, correlations)
        for i in range(len(rows)):
            n = rows[i]
            counts[n] = _pursue(
                correlations[i], energies[n], gram, squared_bound, factor, atoms[n], coefficients[n]
            )
