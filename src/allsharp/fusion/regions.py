"""Running a method over the canvas: at once, or region by region where that would be too large."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from allsharp.base.process import release_freed
from allsharp.base.progress import Progress, Stage
from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.protocol import Fused, Plan
from allsharp.tiles import Region

WORKING_BYTES = 8 * 2**30
"""The most that a method's own arrays may take. Each further region reads the frames again."""
_BESIDE_RESULT = 0.8  # of a method's own budget, once earlier regions' results must be held too


def split(plan: Plan, shape: tuple[int, int], working_bytes: float = WORKING_BYTES) -> list[Region]:
    """The fewest regions whose windows fit the budget, or the smallest worth having."""
    own = plan.working_bytes or math.inf
    if math.prod(shape) * plan.bytes_per_pixel > own:
        own *= _BESIDE_RESULT
    most_pixels = min(working_bytes, own) / plan.bytes_per_pixel
    cuts = [
        # Among equals, whole rows are quicker to read and fill the result page by page.
        (rows * columns, columns, window_height * window_width, height, width)
        for rows, height, window_height in _cuts(plan, shape[0])
        for columns, width, window_width in _cuts(plan, shape[1])
    ]
    best = min(cuts, key=lambda cut: (max(cut[2], most_pixels), *cut))
    return list(Region(0, 0, *shape).tiles(*best[3:]))


def _cuts(plan: Plan, side: int) -> list[tuple[int, int, int]]:
    """Ways to cut one side: the number of pieces, their length, and that of the longest window."""
    margin, cuts = _margin(plan), {}
    for wanted in range(1, max(side // max(margin, plan.grid), 1) + 1):
        length = math.ceil(side / wanted / plan.grid) * plan.grid
        starts = range(0, side, length)
        longest = max(min(s + length + margin, side) - max(s - margin, 0) for s in starts[:3])
        cuts[length] = len(starts), length, longest
    return list(cuts.values())


def window(plan: Plan, region: Region, shape: tuple[int, int]) -> Region:
    """What must be fused to get a region of a canvas."""
    return region.grown(_margin(plan), within=Region(0, 0, *shape))


def _margin(plan: Plan) -> int:
    return math.ceil(plan.margin / plan.grid) * plan.grid


def run(
    plan: Plan,
    stack: AlignedStack,
    regions: list[Region],
    progress: Progress | None,
    allocate: Callable[[tuple[int, ...], Any], Any] = np.empty,
) -> Fused:
    """The picture has its channels in the source's order. `allocate` is given shape and dtype."""
    name = "fusing" if plan.has_picture else "measuring heights"
    stage = Stage(progress, name, len(stack) * plan.passes * len(regions))
    stack = replace(stack, advance=stage.advance)
    if len(regions) == 1 and allocate is np.empty:
        return _fused(plan, stack)
    canvas, wholes = Region(0, 0, *stack.shape), {}
    for region in regions:
        around = window(plan, region, stack.shape)
        inner = region.moved(-around.top, -around.left)
        for name, part in vars(_fused(plan, replace(stack.window(around), wanted=inner))).items():
            step = plan.map_step if name in ("depth", "confidence") else 1
            if part is not None and name not in wholes:
                wholes[name] = allocate((*canvas.reduced(step).shape, *part.shape[2:]), part.dtype)
            if part is not None and part.size:
                wholes[name][region.reduced(step).slices] = part[inner.reduced(step).slices]
        del part
        release_freed()
    return Fused(**wholes)


def _fused(plan: Plan, stack: AlignedStack) -> Fused:
    fused = plan.fuse(stack)
    in_order = fused.planes is not None or not plan.has_picture
    return fused if in_order else replace(fused, image=stack.in_source_order(fused.image))
