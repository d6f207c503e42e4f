"""Where in a tile of the pyramid a frame counts."""

from typing import NamedTuple

from allsharp.base.jit import subroutine
from allsharp.base.lanes import LANES, above, load, ramp, store
from allsharp.base.pixels import Doubles, Floats
from allsharp.survey.align.grids import Placing

Area = tuple[int, int, int, int]


class Share(NamedTuple):
    """What one frame has to say at one level."""

    position: int
    edges: Doubles
    """See `AlignedFrame.edges`."""
    allowed: Floats
    """A grid that is 0 where the frame must stay out, and else 1. It is empty if there is none."""
    to_grid: Placing
    excess: float
    """The energy of the noise that it has beyond the other frames, which is no detail."""
    say: float
    """The factor on its weights."""
    least: float
    """Its weight where it does not count. One frame has some, should no other count there."""
    reach: int
    """From how far away, in pixels of this level, the coarsest level draws on it."""


@subroutine
def allowance(share: Share, area: Area, rim: int) -> tuple[float, float]:
    """The least and the most that the frame is allowed in an area, and so far around it."""
    top, left, height, width = area
    grid, (down, first_row, across, first_column) = share.allowed, share.to_grid
    if not len(grid):
        return 1.0, 1.0
    rows = _nodes(down * (top - rim) + first_row, down * (height + 2 * rim), grid.shape[0])
    columns = _nodes(
        across * (left - rim) + first_column, across * (width + 2 * rim), grid.shape[1]
    )
    least, most = 1.0, 0.0
    for row in range(*rows):
        for column in range(*columns):
            least, most = min(least, grid[row, column, 0]), max(most, grid[row, column, 0])
    return least, most


@subroutine
def _nodes(start: float, length: float, count: int) -> tuple[int, int]:
    """Those of a grid's axis that a stretch of it is interpolated from."""
    return min(max(int(start), 0), count - 2), min(max(int(start + length), 0) + 2, count)


@subroutine
def mark_inside(share: Share, area: Area, masked: bool, lines: Floats, inside: Floats) -> bool:
    """Whether the frame counts in only a part of the tile, which is then marked."""
    top, left, height, width = area
    edges, partly = share.edges, masked
    for i in range(len(edges)):
        x = left if edges[i, 0] > 0 else left + width
        y = top if edges[i, 1] > 0 else top + height
        partly |= edges[i, 0] * x + edges[i, 1] * y + edges[i, 2] <= 0
    row = -1
    for y in range(height if partly else 0):
        down = 0.0
        if masked:
            down = min(
                max(share.to_grid[0] * (top + y) + share.to_grid[1], 0.0),
                len(share.allowed) - 1.001,
            )
            if int(down) != row:
                row = int(down)
                _across_grid(share, row, left, width, lines)
        for x in range(0, width, LANES):
            seen = above(1, 0)
            if masked:  # some frame is allowed at each node, and so has a quarter or more between
                upper, lower = load(lines, (0, x)), load(lines, (1, x))
                seen = above(upper + (lower - upper) * (down - row), 0.24)
            for i in range(len(edges)):
                offset = edges[i, 1] * (top + y) + edges[i, 2]
                seen = seen * above((ramp() + (left + x)) * edges[i, 0] + offset, 0)
            store(inside, (y, x), seen)
    return partly


@subroutine
def _across_grid(share: Share, row: int, left: int, width: int, lines: Floats) -> None:
    """Two rows of the grid of what is allowed, at each column of a"""
    grid = share.allowed
    for x in range(width):
        u = min(max(share.to_grid[2] * (left + x) + share.to_grid[3], 0.0), grid.shape[1] - 1.001)
        for line in range(2):
            before, after = grid[row + line, int(u), 0], grid[row + line, int(u) + 1, 0]
            lines[line, x] = before + (u - int(u)) * (after - before)
