"""The two rules of DWT-SR: sparse codes for a detail band, block variance for the low band."""

from collections.abc import Iterator

import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods.dwt_sr.patches import Patches
from allsharp.fusion.methods.dwt_sr.winners import Winners
from allsharp.sparse import Coder
from allsharp.tiles import Region

LOW_BLOCK = 8
# Empty codes tie. This share of the patch's norm ranks them, far below any code that has an atom.
_TIE_BREAK = np.float32(1e-6)
# A code's L1 norm follows its patch's norm so closely that under this share of the strongest
# frame's, a patch does not win.
_CONTENDING = np.float32(0.8)
# Where codes only rank frames, they may leave this share of the strongest frame's patch.
_RANKING_BOUND = np.float32(0.3)


class LargestCode:
    """For each patch of a band, the frame whose code has the largest L1 norm over the colours.

    Every frame is weighed, then every frame is judged, and then every frame is rebuilt. Each step
    takes one tile of the grid of patches, and different tiles may run at once.

    The `literal` rule codes every patch to the coder's bound, and drops what the code leaves over.
    Otherwise a winner keeps that residual, so codes need only be good enough to rank the frames.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        stack: AlignedStack,
        patches: Patches,
        coder: Coder,
        *,
        literal: bool,
    ) -> None:
        self._patches, self._coder, self._colours = patches, coder, stack.colours
        self._literal = literal
        self.winners = Winners(shape, stack, patches)
        self.norms = np.empty(self.winners.grid.shape, np.float32)
        """Of the patches of the frame last weighed."""
        self._strongest, self._runner_up = np.full((2, *self.norms.shape), -1, np.float32)

    def weigh(self, band: Floats, gaps: Pixels | None, tile: Region) -> None:
        energies, _ = self._patches.measure(self._patches.read(band[: self._colours], tile))
        self.norms[tile.slices] = norms = np.sqrt(energies).sum(axis=0)
        norms[_touching(gaps, self._patches, tile)] = -1
        strongest, runner_up = self._strongest[tile.slices], self._runner_up[tile.slices]
        np.maximum(runner_up, np.minimum(strongest, norms), out=runner_up)
        np.maximum(strongest, norms, out=strongest)

    def judge(self, position: int, band: Floats, gaps: Pixels | None, tile: Region) -> None:
        """A patch is coded only if it can win, and another frame's can too."""
        block = self._patches.read(band[: self._colours], tile)
        energies, means = self._patches.measure(block)
        norms = np.sqrt(energies).sum(axis=0)
        norms[_touching(gaps, self._patches, tile)] = -1
        strongest = self._strongest[tile.slices]
        least = strongest * (0 if self._literal else _CONTENDING)
        contested = (norms >= least) & (self._runner_up[tile.slices] >= least) & (norms > 0)
        scales = self._scales(strongest)
        l1_norms = np.zeros_like(energies)
        for places in self._batches(energies * scales**2, contested):
            patches = self._patches.cut(block, means, places)
            patches *= scales.reshape(-1, 1)[places % scales.size]
            l1_norms.reshape(-1)[places] = self._coder.code(patches).l1_norms()
        self.winners.offer(position, l1_norms.sum(axis=0) + _TIE_BREAK * scales * norms, tile)

    def rebuild(self, position: int, band: Floats, tile: Region) -> Floats | None:
        """The sum of the patches that this frame won, for `winners.add`."""
        if not self._literal:
            return self.winners.whole_patches(position, band, tile)
        won = self.winners.won(position, tile)
        if not won.any():
            return None
        patches = self._patches
        block = patches.read(band, tile)
        energies, means = patches.measure(block)
        sums = np.zeros(block.shape, np.float32)
        if patches.centred:
            sums += np.stack([patches.spread(plane) for plane in means * won])
        for places in self._batches(energies, won):
            codes = self._coder.code(patches.cut(block, means, places))
            patches.paste(sums, tile, places, codes.reconstruct(self._coder.dictionary))
        return sums

    def _scales(self, strongest: Floats) -> Floats:
        """To shrink all frames' patches at a place alike is to widen the bound there."""
        # A patch of the picture itself is mostly shading, and a wide bound would miss its focus.
        if self._literal or self._patches.centred:
            return np.ones_like(strongest)
        bound = np.sqrt(self._coder.squared_bound)
        return np.asarray(bound / np.maximum(_RANKING_BOUND * strongest, bound))

    def _batches(self, energies: Floats, wanted: Pixels) -> Iterator[Pixels]:
        """The places to code. Patches within the bound are never even cut out."""
        live = np.flatnonzero((energies > self._coder.squared_bound) & wanted)
        for start in range(0, len(live), self._coder.batch):
            yield live[start : start + self._coder.batch]


class LargestVariance:
    """For each block of a band, the frame where it varies most over the colours.

    The blocks slide and their overlaps are averaged, or their edges would show on a backdrop.
    """

    _blocks = Patches(LOW_BLOCK, 1, centred=True)

    def __init__(self, shape: tuple[int, int], stack: AlignedStack) -> None:
        self.winners = Winners(shape, stack, self._blocks)
        self._colours = stack.colours

    def judge(self, position: int, band: Floats, gaps: Pixels | None) -> None:
        blocks, grid = self._blocks, self.winners.grid
        variances = blocks.measure(blocks.read(band[: self._colours], grid))[0].sum(axis=0)
        variances[_touching(gaps, blocks, grid)] = -1
        self.winners.offer(position, variances, grid)

    def rebuild(self, position: int, band: Floats) -> None:
        grid = self.winners.grid
        self.winners.add(grid, self.winners.whole_patches(position, band, grid))


def _touching(gaps: Pixels | None, patches: Patches, tile: Region) -> Pixels | bool:
    """The patches that hold a coefficient which the frame does not cover."""
    if gaps is None:
        return False
    counting = Patches(patches.size, patches.stride, centred=False)
    counts: Floats = counting.measure(counting.read(gaps[None], tile))[0][0]
    return counts > 0
