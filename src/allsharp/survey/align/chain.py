"""From the links between neighbours to one transform for each frame, by the simplest model."""

from collections.abc import Sequence

import numpy as np

from allsharp.base.pixels import Doubles
from allsharp.survey.align import geometry
from allsharp.survey.align.pair import Link

_STILL = 0.2  # pixels at survey size, which is about as well as a chain can be measured
# A richer model must explain this much, as a share of what even the richest leaves. Shear and
# perspective need far more, since a band of focus fits them falsely and the chain adds that up.
_EVIDENCE = {"translation": 0.1, "similarity": 0.1, "affine": 1.0, "homography": 1.0}

Step = tuple[int, Link]
"""How a frame hangs on an earlier one: that frame's index, and the link from it."""


def transforms(
    steps: Sequence[Step], *, model: str, reference: int, shape: geometry.Shape, scale: int
) -> tuple[Doubles, str]:
    """(N, 3, 3) full-size transforms from the reference, and the model that was used.

    `steps[i]` places frame i + 1, and was measured on pictures `scale` times smaller than `shape`.
    """
    small = shape[0] // scale, shape[1] // scale
    chosen = _simplest(steps, reference, small) if model == "auto" else model
    matrices = np.array([geometry.rescaled(m, scale) for m in _compose(steps, chosen, reference)])
    matrices /= matrices[:, 2:, 2:]
    still = _STILL * min(scale, 2) if model == "auto" else 1e-6
    for matrix in matrices:
        whole_pixels = geometry.shift(*np.rint(matrix[:2, 2]))
        if geometry.distance(matrix, whole_pixels, shape) < (
            still if not whole_pixels[:2, 2].any() else still / 4
        ):
            matrix[:] = whole_pixels + 0.0
    moved = model != "auto" or (matrices != np.eye(3)).any()
    return matrices, chosen if moved else "none"


def _compose(steps: Sequence[Step], model: str, reference: int) -> Doubles:
    from_first = [np.eye(3)]
    for parent, link in steps:
        from_first.append(link.matrix(model) @ from_first[parent])
    composed: Doubles = np.array(from_first) @ np.linalg.inv(from_first[reference])
    return composed


def _simplest(steps: Sequence[Step], reference: int, shape: geometry.Shape) -> str:
    fits = [link.fit for _, link in steps if link.fit and link.usable]
    scatter = sum(fit.scatter for fit in fits)
    chosen, explained, matrices = "none", 0.0, _compose(steps, "none", reference)
    for model, evidence in _EVIDENCE.items():
        richer = sum(fit.explained(model) for fit in fits)
        if richer - explained > evidence * scatter:
            candidates = _compose(steps, model, reference)
            pairs = zip(candidates, matrices, strict=True)
            if max(geometry.distance(new, old, shape) for new, old in pairs) > _STILL:
                chosen, explained, matrices = model, richer, candidates
    return chosen
