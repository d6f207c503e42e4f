"""K-SVD: learning a dictionary from signals."""

import math

import numpy as np
from numpy.typing import ArrayLike

from allsharp.base.jit import kernel
from allsharp.base.pixels import Floats, Pixels
from allsharp.errors import InputError, OptionError
from allsharp.sparse.omp import Coder, as_rows

_DUPLICATE = 0.99
# An atom with less than this share of the average use is tried elsewhere.
_RARE = 0.4


def ksvd(
    signals: ArrayLike,
    start: ArrayLike | int,
    *,
    iterations: int = 10,
    error_bound: float = 0.0,
    sparsity: int | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> Floats:
    """A dictionary of (atoms, size) that codes the (count, size) `signals` sparsely.

    `start` is the first dictionary, or a number of atoms to draw at random with `seed`. Each
    iteration codes the signals as `Coder` does, then fits each atom and its coefficients to the
    signals that use it, by one power iteration in place of a full SVD. Atoms that are hardly used
    or repeat another are replaced by the worst-coded signals.
    """
    rows = as_rows(signals, "the signals")
    if iterations < 0:
        raise OptionError(f"the number of iterations must be 0 or more, not {iterations}")
    if isinstance(start, int | np.integer):
        dictionary = _drawn_from(rows, int(start), seed)
    else:
        dictionary = as_rows(start, "the dictionary").copy()
    for remaining in reversed(range(iterations)):
        coder = Coder(dictionary, error_bound=error_bound, sparsity=sparsity, device=device)
        codes = coder.code(rows)
        residuals = rows - codes.reconstruct(dictionary)
        users, slots = np.nonzero(codes.coefficients)
        used = codes.atoms[users, slots]
        order = np.argsort(used, kind="stable")
        uses = np.bincount(used, minlength=len(dictionary))
        weights = codes.coefficients[users, slots][order]
        _fit_atoms(dictionary, residuals, users[order], weights, uses)
        if remaining:
            _replace_idle_atoms(dictionary, rows, residuals, uses, coder.squared_bound)
    return dictionary


def _drawn_from(signals: Floats, count: int, seed: int) -> Floats:
    lengths = np.linalg.norm(signals, axis=1)
    usable = np.flatnonzero(lengths > 0)
    if not 1 <= count <= len(usable):
        raise InputError(f"cannot draw {count} atoms from {len(usable)} signals that are not zero")
    chosen = np.random.default_rng(seed).choice(usable, count, replace=False)
    atoms: Floats = signals[chosen] / lengths[chosen, None]
    return atoms


def _replace_idle_atoms(
    dictionary: Floats, signals: Floats, residuals: Floats, uses: Pixels, squared_bound: np.float32
) -> None:
    likeness = np.abs(np.tril(dictionary @ dictionary.T, -1)).max(axis=1)
    idle = np.flatnonzero((uses < _RARE * uses.mean()) | (likeness > _DUPLICATE))
    errors = np.einsum("ij,ij->i", residuals, residuals)
    worst = np.argsort(-errors, kind="stable")[: len(idle)]
    worst = worst[errors[worst] > max(squared_bound, 1e-30)]
    dictionary[idle[: len(worst)]] = (
        signals[worst] / np.linalg.norm(signals[worst], axis=1)[:, None]
    )


@kernel
def _fit_atoms(
    dictionary: Floats, residuals: Floats, users: Pixels, weights: Floats, uses: Pixels
) -> None:
    """Update the atoms in turn. `users` and `weights` list each one's `uses`, atom after atom."""
    size = dictionary.shape[1]
    fitted = np.empty(size, np.float64)
    end = 0
    for a in range(len(dictionary)):
        first, end = end, end + uses[a]
        fitted[:] = 0
        for use in range(first, end):
            user, weight = users[use], weights[use]
            for j in range(size):
                residuals[user, j] += weight * dictionary[a, j]
                fitted[j] += np.float64(weight) * residuals[user, j]
        energy = 0.0
        for j in range(size):
            energy += fitted[j] * fitted[j]
        if energy > 0:
            for j in range(size):
                dictionary[a, j] = fitted[j] / math.sqrt(energy)
        for use in range(first, end):
            user, weight = users[use], np.float32(0)
            for j in range(size):
                weight += residuals[user, j] * dictionary[a, j]
            for j in range(size):
                residuals[user, j] -= weight * dictionary[a, j]
