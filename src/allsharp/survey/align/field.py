"""A smooth field of local shifts on top of a frame's transform.

A field is a grid of shifts (x, y) in pixels of the reference frame. Pixel p shows
`matrix @ (p + field(p))`.
"""

import numpy as np

from allsharp.base.pixels import Doubles, Floats
from allsharp.survey.align import geometry, grids


def tightened(edges: Doubles, field: Floats, shape: geometry.Shape) -> Doubles:
    """A frame's `geometry.edges`, moved in past every node that the field takes outside."""
    points = grids.nodes((field.shape[0], field.shape[1]), shape).reshape(-1, 2)
    spacing = max(np.divide(shape, np.subtract(field.shape[:2], 1)))
    pushes = field.reshape(-1, 2) @ edges[:, :2].T
    near = points @ edges[:, :2].T + edges[:, 2] + pushes < spacing
    inward = edges.copy()
    inward[:, 2] += np.minimum(pushes * near, 0).min(axis=0)
    return inward
