"""Batch-OMP: many signals coded over one dictionary."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allsharp.base.jit import kernel
from allsharp.base.lanes import aligned_zeros
from allsharp.base.pixels import Floats, Pixels
from allsharp.errors import InputError, OptionError
from allsharp.sparse.devices import check_device
from allsharp.sparse.pursuit import BLOCK, PANEL, pursue_on_cpu

MAX_ATOMS = 4096
# On the CPU, a batch and its codes stay in the second-level cache. A GPU wants many signals.
_BATCH = {"cpu": 1024, "cuda": 16384}


class Codes(NamedTuple):
    """One row a signal. Its first `counts[i]` entries are in use, and the rest are zero."""

    atoms: NDArray[np.int16]
    """Rows of the dictionary, in the order they were chosen."""
    coefficients: Floats
    counts: NDArray[np.int32]

    def l1_norms(self) -> Floats:
        return _l1_norms(self.coefficients, self.counts)

    def reconstruct(self, dictionary: Floats) -> Floats:
        """The signals that these codes stand for."""
        self._check_width(len(dictionary))
        return _reconstruct(*self, np.ascontiguousarray(dictionary, np.float32))

    def dense(self, width: int) -> Floats:
        """The codes as a (signals, `width`) matrix, `width` being the dictionary's atom count."""
        self._check_width(width)
        matrix = np.zeros((len(self.counts), width), np.float32)
        rows, slots = np.nonzero(self.coefficients)
        matrix[rows, self.atoms[rows, slots]] = self.coefficients[rows, slots]
        return matrix

    def _check_width(self, width: int) -> None:
        if self.atoms.max(initial=0) >= width:
            raise InputError(f"these codes come from a dictionary of more than {width} atoms")


class Coder:
    """Codes signals over a `dictionary` of (atoms, size) whose rows have unit length.

    A code grows until the Euclidean norm of its residual is at most `error_bound`, or it has
    `sparsity` atoms, or the residual is a thousandth of the signal, which is as far as float32
    can follow it. Several threads may share one coder.
    """

    def __init__(
        self,
        dictionary: ArrayLike,
        *,
        error_bound: float = 0.0,
        sparsity: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.dictionary = as_rows(dictionary, "the dictionary")
        check_atoms(self.dictionary)
        if not 0 <= error_bound < math.inf:
            raise OptionError(f"the error bound must be 0 or more, not {error_bound}")
        if sparsity is not None and sparsity < 1:
            raise OptionError(f"the sparsity must be 1 or more, not {sparsity}")
        check_device(device)
        self.device = device
        self.batch = _BATCH[device]
        """How many signals are best given at once, for a caller that makes them as it goes."""
        self.squared_bound = np.float32(min(error_bound, 1e19) ** 2)
        self.sparsity = min(sparsity or MAX_ATOMS, *self.dictionary.shape)
        # Atoms of zeros fill the last panel. They correlate with nothing, so none is ever chosen.
        count, size = self.dictionary.shape
        self._padded = np.pad(self.dictionary, ((0, -count % PANEL), (0, 0)))
        width = len(self._padded)
        self._panels, self._gram = (
            aligned_zeros(width // PANEL, size, PANEL),
            aligned_zeros(width, width),
        )
        self._panels[:] = self._padded.reshape(-1, PANEL, size).mT
        # Rounded from float64, it is the same however many threads BLAS has.
        self._gram[:] = np.matmul(self._padded, self._padded.T, dtype=np.float64)

    def code(self, signals: ArrayLike) -> Codes:
        """The codes of (count, size) signals. One within the bound gets an empty code at once."""
        rows = as_rows(signals, "the signals")
        size = self.dictionary.shape[1]
        if rows.shape[1] != size:
            raise InputError(f"the signals have {rows.shape[1]} values each and the atoms {size}")
        energies = np.einsum("ij,ij->i", rows, rows)
        if not math.isfinite(energies.max(initial=0)):
            raise InputError("the signals hold values that are not finite, or too large to square")
        shape = len(rows), self.sparsity
        codes = Codes(
            np.zeros(shape, np.int16), np.zeros(shape, np.float32), np.zeros(len(rows), np.int32)
        )
        live = np.flatnonzero(energies > self.squared_bound)
        if len(live):
            code_live = self._code_on_gpu if self.device == "cuda" else self._code_on_cpu
            code_live(rows, energies, live, codes)
        return codes

    def _code_on_cpu(self, signals: Floats, energies: Floats, live: Pixels, codes: Codes) -> None:
        scratch = aligned_zeros(BLOCK + self.sparsity, len(self._gram))
        pursue_on_cpu(
            signals, energies, live, self._panels, self._gram, self.squared_bound, scratch, *codes
        )

    def _code_on_gpu(self, signals: Floats, energies: Floats, live: Pixels, codes: Codes) -> None:
        from allsharp.sparse.gpu import pursue_on_gpu

        for start in range(0, len(live), self.batch):
            rows = live[start : start + self.batch]
            codes.atoms[rows], codes.coefficients[rows], codes.counts[rows] = pursue_on_gpu(
                signals[rows],
                energies[rows],
                self._padded,
                self._gram,
                self.squared_bound,
                self.sparsity,
            )


def as_rows(values: ArrayLike, name: str) -> Floats:
    rows = np.ascontiguousarray(values, np.float32)
    if rows.ndim != 2 or not rows.shape[1]:
        raise InputError(f"{name} must be a matrix of rows, not of shape {rows.shape}")
    return rows


def check_atoms(dictionary: Floats) -> None:
    if not 1 <= len(dictionary) <= MAX_ATOMS:
        raise InputError(f"a dictionary has 1 to {MAX_ATOMS} atoms, not {len(dictionary)}")
    if not np.allclose(np.einsum("ij,ij->i", dictionary, dictionary), 1, atol=1e-3):
        raise InputError("every atom of a dictionary must have unit length")


@kernel
def _l1_norms(coefficients: Floats, counts: Pixels) -> Floats:
    norms = np.zeros(len(counts), np.float32)
    for i in range(len(counts)):
        total = np.float32(0)
        for k in range(counts[i]):
            total += abs(coefficients[i, k])
        norms[i] = total
    return norms


@kernel
def _reconstruct(atoms: Pixels, coefficients: Floats, counts: Pixels, dictionary: Floats) -> Floats:
    signals = np.zeros((len(counts), dictionary.shape[1]), np.float32)
    for i in range(len(counts)):
        for k in range(counts[i]):
            atom, weight = atoms[i, k], coefficients[i, k]
            for j in range(dictionary.shape[1]):
                signals[i, j] += weight * dictionary[atom, j]
    return signals
