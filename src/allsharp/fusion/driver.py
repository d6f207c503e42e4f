"""All frames through one method, in regions that fit the memory."""

import math

import numpy as np

from allsharp.base.progress import Progress
from allsharp.fusion import regions
from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.memory import Budget
from allsharp.fusion.protocol import Fused, Method
from allsharp.io.spill import Spill

_HELD_SHARE = 0.2  # of the room; a larger result is kept on disk


def fuse(
    stack: AlignedStack, method: Method, budget: Budget, progress: Progress | None
) -> tuple[Fused, int]:
    """The picture with its maps, and the step of the maps."""
    plan, pixels = method.plan(stack), math.prod(stack.shape)
    fixed, each = budget.fusing(plan.bytes_per_pixel, stack.source)
    indices = stack.channels if stack.source.decides_apart else 1
    picture = (stack.channels * stack.dtype.itemsize + 2 * indices) * plan.has_picture
    held = pixels * (picture + 8 / plan.map_step**2)
    room = budget.room(fixed + held + pixels * each) - fixed
    in_memory = held <= _HELD_SHARE * room
    window = (room - held * in_memory) / each
    working = min(window * plan.bytes_per_pixel, regions.WORKING_BYTES)
    parts = regions.split(plan, stack.shape, working)
    largest = max(math.prod(regions.window(plan, part, stack.shape).shape) for part in parts)
    budget.check(fixed + largest * each, "this method on these frames")
    allocate = np.empty if in_memory and largest <= window else Spill().sheet
    return regions.run(plan, stack, parts, progress, allocate), plan.map_step
