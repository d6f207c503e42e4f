"""Fitting each motion model to the matches of one pair, robustly."""

from dataclasses import dataclass

import numpy as np

from allsharp.base.pixels import Doubles
from allsharp.survey.align import geometry
from allsharp.survey.align.cells import Matches

# A transform is the identity plus eight numbers, row by row. Each model spans some of them.
_UNIT = np.eye(8)
_BASES = {
    "none": _UNIT[:0],
    "translation": _UNIT[[2, 5]],
    "similarity": np.array([_UNIT[2], _UNIT[5], _UNIT[0] + _UNIT[4], _UNIT[1] - _UNIT[3]]),
    "affine": _UNIT[:6],
    "homography": _UNIT,
}
_SHEARS = np.array([_UNIT[0] - _UNIT[4], _UNIT[1] + _UNIT[3], _UNIT[6], _UNIT[7]])
_USUAL_SHEAR = 0.5  # pixels at the corners: keeps a fit tame where detail is in one spot only
_ROUNDS = 4


@dataclass(frozen=True)
class Fit:
    """The weighted least-squares problem of one pair, from which every model follows."""

    normal: Doubles
    pull: Doubles
    scatter: float
    """What the richest model leaves unexplained, in the units of `explained`."""
    to_unit: Doubles
    """From pixels to coordinates that run from -1 to 1."""

    def matrix(self, model: str) -> Doubles:
        unit = np.eye(3) + np.append(_solve(self.normal, self.pull, model), 0).reshape(3, 3)
        matrix: Doubles = np.linalg.solve(self.to_unit, unit @ self.to_unit)
        matrix /= matrix[2, 2]
        return matrix

    def explained(self, model: str) -> float:
        return float(_solve(self.normal, self.pull, model) @ self.pull)


def fit(matches: Matches, shape: geometry.Shape, start: Doubles, *, model: str) -> Fit:
    """Reweight so that cells which disagree with `model` (dust, a moving leg) lose their say."""
    radius = max(shape) / 2
    to_unit = np.diag([1 / radius, 1 / radius, 1]) @ geometry.shift(-shape[1] / 2, -shape[0] / 2)
    points, targets = (geometry.apply(to_unit, p) for p in (matches.points, matches.targets))
    design: Doubles = np.zeros((len(points), 2, 8))
    design[:, 0, :2] = design[:, 1, 3:5] = points
    design[:, 0, 2] = design[:, 1, 5] = 1
    design[:, :, 6:] = -targets[:, :, None] * points[:, None, :]
    # Whitened, each cell is two plain equations of unit variance.
    roots = np.linalg.cholesky(matches.precisions + 1e-9 * np.eye(2)).transpose(0, 2, 1) * radius
    design = (roots @ design).reshape(-1, 8)
    moves = (roots @ (targets - points)[..., None]).ravel()
    prior = _SHEARS.T @ _SHEARS * (radius / _USUAL_SHEAR) ** 2 + _UNIT
    expected = geometry.apply(to_unit @ start, matches.points)
    errors = (roots @ (targets - expected)[..., None]).ravel()
    for _ in range(_ROUNDS):
        squares = errors[::2] ** 2 + errors[1::2] ** 2
        order = np.argsort(squares)
        running = np.cumsum(matches.say[order])
        typical = squares[order[np.searchsorted(running, running[-1] / 2)]]
        weights = np.repeat(1 / (1 + squares / (2 * typical + 0.1)), 2)
        normal, pull = design.T * weights @ design + prior, design.T @ (weights * moves)
        errors = moves - design @ _solve(normal, pull, model)
    return Fit(normal, pull, float(weights @ errors**2), to_unit)


def _solve(normal: Doubles, pull: Doubles, model: str) -> Doubles:
    basis = _BASES[model]
    solution: Doubles = np.linalg.solve(basis @ normal @ basis.T, basis @ pull) @ basis
    return solution
