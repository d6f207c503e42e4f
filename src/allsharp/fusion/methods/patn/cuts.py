"""Where to cut between two pictures: along paths on which they agree, so that no seam shows."""

import cv2
import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.pixels import Floats

_LEAST_COST = 3 / 255  # of a pixel of cut, even where the pictures are equal
_ROUNDS = 80  # a cut moves by less than a pixel in each
_STEP = np.float32(0.35)  # the iteration is stable up to 1 / sqrt(8)


def slope_of(grey: Floats) -> Floats:
    """The gradient's magnitude, per pixel."""
    across, down = (cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    return np.asarray(cv2.magnitude(across, down))


def cheapest_cut(gain: Floats, difference: Floats) -> Floats:
    """(H, W) from -1 to 1, and positive where the first picture is to be taken.

    `gain` is what each pixel wins by coming from the first picture and not from the second.
    Each pixel of cut costs the pictures' `difference` there. For both, white is 1.
    """
    cost = cv2.GaussianBlur(np.abs(difference), (7, 7), 1) + np.float32(_LEAST_COST)
    side = np.sign(gain)
    _relax(side, gain, cost, _ROUNDS)
    return side


@kernel
def _relax(side: Floats, gain: Floats, cost: Floats, rounds: int) -> None:
    """Minimise sum(cost |grad side| - gain side) by Chambolle and Pock's primal-dual method."""
    height, width = side.shape
    ahead, pace, one = side.copy(), _STEP / cost, np.float32(1)
    # The flow from each pixel to the next. None crosses the picture's border.
    across = np.zeros((height, width + 1), np.float32)
    down = np.zeros((height + 1, width), np.float32)
    for _ in range(rounds):
        for y in range(height):
            here, beside, below = ahead[y], ahead[y, 1:], ahead[min(y + 1, height - 1)]
            left, right, top, bottom, limit = (
                across[y],
                across[y, 1:],
                down[y],
                down[y + 1],
                cost[y],
            )
            for x in range(width - 1):
                push = _STEP / np.float32(2) * limit[x]
                flow_x = right[x] + push * (beside[x] - here[x])
                flow_y = bottom[x] + push * (below[x] - here[x])
                scale = limit[x] / max(limit[x], np.sqrt(flow_x * flow_x + flow_y * flow_y))
                right[x], bottom[x] = scale * flow_x, scale * flow_y
            row, wins, rate = side[y], gain[y], pace[y]
            for x in range(width):
                pull = right[x] - left[x] + bottom[x] - top[x] + wins[x]
                moved = min(max(row[x] + (rate[x] + rate[x]) * pull, -one), one)
                here[x] = moved + moved - row[x]
                row[x] = moved
