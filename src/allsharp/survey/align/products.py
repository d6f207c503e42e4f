"""The sums of products behind each cell's regression. A row of a cell is one set of lanes."""

import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.lanes import LANES, above, load, root, store, total
from allsharp.base.pixels import Doubles, Floats

TERMS = 8


@kernel
def sum_products(fixed: Floats, moved: Floats, sums: Doubles) -> None:
    """From two (K, LANES + 2, LANES + 2) sets of cells, fill the (K, TERMS, TERMS) `sums`.

    The terms are the two gradients of the cells' sum, their difference, then the length of
    the gradient, the Laplacian, squared gradient and value of the sum, and 1.
    """
    both = np.empty((LANES + 2, LANES + 2), np.float32)
    terms = np.empty((TERMS, LANES, LANES), np.float32)
    for k in range(len(fixed)):
        # Without its middle value, or float32 sums would lose the detail.
        middle = fixed[k, LANES // 2, LANES // 2] + moved[k, LANES // 2, LANES // 2]
        for y in range(LANES + 2):
            for x in (0, 2):
                store(both, (y, x), load(fixed, (k, y, x)) + load(moved, (k, y, x)) - middle)
        for y in range(LANES):
            up, down = load(both, (y, 1)), load(both, (y + 2, 1))
            left, here, right = (
                load(both, (y + 1, 0)),
                load(both, (y + 1, 1)),
                load(both, (y + 1, 2)),
            )
            across, along = right - left, down - up
            store(terms, (0, y, 0), across)
            store(terms, (1, y, 0), along)
            store(terms, (2, y, 0), load(fixed, (k, y + 1, 1)) - load(moved, (k, y + 1, 1)))
            store(terms, (3, y, 0), root(across * across + along * along))
            store(terms, (4, y, 0), up + down + left + right - here * 4)
            store(terms, (5, y, 0), across * across + along * along)
            store(terms, (6, y, 0), here)
            store(terms, (7, y, 0), 1)
        for i in range(TERMS):
            for j in range(i + 1):
                product = above(0, 1)
                for y in range(LANES):
                    product = product + load(terms, (i, y, 0)) * load(terms, (j, y, 0))
                sums[k, i, j] = sums[k, j, i] = total(product)
