"""Which frame wins each patch of a band, and the band that the winning patches make."""

import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods.dwt_sr.patches import Patches
from allsharp.tiles import Region


class Winners:
    """The winners' patches would take gigabytes, so only their frames are noted.

    Every frame is offered, and then each frame's winning patches are added. A `tile` is a part of
    the grid of patches, and different tiles may be offered at once.
    """

    def __init__(self, shape: tuple[int, int], stack: AlignedStack, patches: Patches) -> None:
        self._shape, self._patches = shape, patches
        self.grid = patches.grid(shape)
        self._best = np.full(self.grid.shape, -np.inf, np.float32)
        self._frames = np.zeros(self.grid.shape, np.min_scalar_type(len(stack)))
        self._sums = np.zeros((stack.channels, *patches.under(self.grid).shape), np.float32)

    def offer(self, position: int, scores: Floats, tile: Region) -> None:
        best = self._best[tile.slices]
        self._frames[tile.slices][scores > best] = position
        np.maximum(best, scores, out=best)

    def won(self, position: int, tile: Region) -> Pixels:
        return np.equal(self._frames[tile.slices], position)

    def whole_patches(self, position: int, band: Floats, tile: Region) -> Floats | None:
        """The sum of the patches that this frame won, just as they are, for `add`."""
        won = self.won(position, tile)
        if not won.any():
            return None
        return self._patches.read(band, tile) * self._patches.spread(won.astype(np.float32))

    def add(self, tile: Region, sums: Floats | None) -> None:
        """Tiles overlap, so one thread adds them, always in the same order."""
        if sums is not None:
            self._sums[:, *self._patches.under(tile).slices] += sums

    def finish(self) -> Floats:
        """The fused band: overlaps averaged."""
        self._sums /= self._patches.spread(np.ones(self.grid.shape, np.float32))
        return self._sums[:, : self._shape[0], : self._shape[1]]
