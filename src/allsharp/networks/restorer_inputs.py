"""What the default method's network is told, and what its answer means.

The network never gives pixel values. For each pixel it gives one weight for each of a few
differences between things that the frames show, and the weighted sum corrects the pyramid's
picture. The same weights serve every channel. Training and inference both come here.

Everything is at half size; a full-size plane is held as its four phases. White less black is 1.
"""

from typing import Any

import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.pixels import Floats

KIND = "restorer"
FINE, HALF, CONTEXT = 3, 3, 3
CHANNELS = 3 * (4 * FINE + HALF) + CONTEXT
WEIGHTS = 4 * FINE + HALF
GRID = 2
_KNEE, _CONTEXT_KNEE, _GAIN = 1 / 160, 16.0, 6.0


class Evidence:
    """Room for what is known of one region."""

    def __init__(self, colours: int, height: int, width: int) -> None:
        self._planes = np.empty(((4 * FINE + HALF) * colours + CONTEXT, height, width), np.float32)
        fine, half, context = np.split(self._planes, (4 * FINE * colours, -CONTEXT))
        self.fine = fine.reshape(FINE, colours, 4, height, width)
        """The frames' least and greatest value less the picture, and the picture's finest band."""
        self.half = half.reshape(HALF, colours, height, width)
        """The sharpest frames' mean and the plain one less the picture, and its next band."""
        self.context = context
        """Brightness, the log of the strongest focus energy, and its place in the stack."""

    def in_three_colours(self) -> Floats:
        """(CHANNELS, H, W). Any other number of colours than three is shown as their grey."""
        if len(self._planes) == CHANNELS:
            return self._planes
        grey = Evidence(3, *self._planes.shape[1:])
        grey.fine[...], grey.half[...] = (
            part.mean(axis=1, keepdims=True) for part in (self.fine, self.half)
        )
        grey.context[...] = self.context
        return grey.in_three_colours()


def network_input(planes: Floats) -> Floats:
    """(CHANNELS, H, W) evidence, compressed, with its edges repeated to a multiple of `GRID`."""
    out = np.empty((CHANNELS, *(side + -side % GRID for side in planes.shape[1:])), np.float32)
    _compress(np.ascontiguousarray(planes), out)
    return out


@kernel
def _compress(planes: Floats, out: Floats) -> None:
    """Differences run from the noise to all of white, which is too wide a range to learn from."""
    _, height, width = planes.shape
    for c in range(CHANNELS):
        knee = np.float32(_KNEE if c < CHANNELS - CONTEXT else _CONTEXT_KNEE)
        for y in range(out.shape[1]):
            values, row = planes[c, min(y, height - 1)], out[c, y]
            for x in range(width):
                row[x] = values[x] / np.sqrt(abs(values[x]) + knee) * np.float32(_GAIN)
            for x in range(width, len(row)):
                row[x] = row[width - 1]


def corrections(weights: Any, fine: Any, half: Any) -> tuple[Any, Any]:
    """The (..., C, 4, H, W) correction at full size, and the (..., C, H, W) one at half size.

    The arguments are arrays or tensors, with or without a leading batch axis.
    """
    at_full = sum(
        weights[..., None, 4 * k : 4 * k + 4, :, :] * fine[..., k, :, :, :, :] for k in range(FINE)
    )
    at_half = sum(
        weights[..., None, 4 * FINE + k, :, :] * half[..., k, :, :, :] for k in range(HALF)
    )
    return at_full, at_half
