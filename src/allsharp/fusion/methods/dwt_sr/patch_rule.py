"""The two rules of DWT-SR: sparse codes for a detail band, block variance for the low band."""

from collections.abc import Iterator

import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods.dwt_sr.patches import Patches
from allsharp.sparse import Coder, Codes
from allsharp.tiles import Region

LOW_BLOCK = 8
# Empty codes tie. This share of the patch's norm ranks them, far below any code that has an atom.
_TIE_BREAK = np.float32(1e-6)


class LargestCode:
    """For each patch of a band, the frame whose code has the largest L1 norm over the colours.

    The winners' codes would take gigabytes, so there are two passes: `judge` every frame, then
    `rebuild` each frame's winning patches. Both take one tile of the grid of patches, and different
    tiles may run at once.
    """

    def __init__(
        self, shape: tuple[int, int], stack: AlignedStack, patches: Patches, coder: Coder
    ) -> None:
        self._shape, self._patches, self._coder = shape, patches, coder
        self._colours = stack.colours
        self.grid = patches.grid(shape)
        self.scores = np.empty(self.grid.shape, np.float32)
        """The L1 norms of the frame last judged."""
        self._best = np.full(self.grid.shape, -np.inf, np.float32)
        self._winners = np.zeros(self.grid.shape, np.min_scalar_type(len(stack)))
        self._sums = np.zeros((stack.channels, *patches.under(self.grid).shape), np.float32)

    def judge(self, position: int, band: Floats, gaps: Pixels | None, tile: Region) -> None:
        block = self._patches.read(band[: self._colours], tile)
        energies, means = self._patches.measure(block)
        covered: Pixels | bool = True
        if gaps is not None:
            counting = Patches(self._patches.size, self._patches.stride, centred=False)
            covered = counting.measure(counting.read(gaps[None], tile))[0][0] == 0
        norms = np.sqrt(energies) * _TIE_BREAK
        for places, codes in self._code(block, energies, means, covered):
            norms.reshape(-1)[places] += codes.l1_norms()
        self.scores[tile.slices] = scores = norms.sum(axis=0)
        if gaps is not None:
            scores = np.where(covered, scores, -1)
        best = self._best[tile.slices]
        self._winners[tile.slices][scores > best] = position
        np.maximum(best, scores, out=best)

    def rebuild(self, position: int, band: Floats, tile: Region) -> Floats | None:
        """The sum of the patches that this frame won, each through the dictionary, for `add`."""
        won = self._winners[tile.slices] == position
        if not won.any():
            return None
        patches = self._patches
        block = patches.read(band, tile)
        energies, means = patches.measure(block)
        sums = np.zeros(block.shape, np.float32)
        if patches.centred:
            sums += patches.spread(patches.spread(means * won).mT).mT
        for places, codes in self._code(block, energies, means, won):
            patches.paste(sums, tile, places, codes.reconstruct(self._coder.dictionary))
        return sums

    def add(self, tile: Region, sums: Floats | None) -> None:
        """Tiles overlap, so one thread adds them, always in the same order."""
        if sums is not None:
            self._sums[:, *self._patches.under(tile).slices] += sums

    def finish(self) -> Floats:
        """The fused band: overlaps averaged."""
        down, across = (self._patches.spread(np.ones(n, np.float32)) for n in self.grid.shape)
        self._sums /= down[:, None]
        self._sums /= across
        return self._sums[:, : self._shape[0], : self._shape[1]]

    def _code(
        self, block: Floats, energies: Floats, means: Floats, wanted: Pixels | bool
    ) -> Iterator[tuple[Pixels, Codes]]:
        """Batches of places and their codes. Patches within the bound are never even cut out."""
        live = np.flatnonzero((energies > self._coder.squared_bound) & wanted)
        for start in range(0, len(live), self._coder.batch):
            places = live[start : start + self._coder.batch]
            yield places, self._coder.code(self._patches.cut(block, means, places))


class LargestVariance:
    """For each block of a band, the frame where it varies most over the colours."""

    _blocks = Patches(LOW_BLOCK, LOW_BLOCK, centred=True)

    def __init__(self, shape: tuple[int, int], stack: AlignedStack) -> None:
        self.band = np.zeros((stack.channels, *shape), np.float32)
        self._colours = stack.colours
        self._grid = self._blocks.grid(shape)
        self._best = np.full(self._grid.shape, -np.inf, np.float32)

    def add(self, band: Floats, gaps: Pixels | None) -> None:
        blocks = self._blocks
        variances = blocks.measure(blocks.read(band[: self._colours], self._grid))[0].sum(axis=0)
        if gaps is not None:
            variances[blocks.measure(blocks.read(gaps[None], self._grid))[1][0] > 0] = -1
        better = (variances > self._best).repeat(LOW_BLOCK, axis=0).repeat(LOW_BLOCK, axis=1)
        np.copyto(self.band, band, where=better[: band.shape[1], : band.shape[2]])
        np.maximum(self._best, variances, out=self._best)
