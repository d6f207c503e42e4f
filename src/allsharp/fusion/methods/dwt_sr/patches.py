"""Square patches of a band: measuring them, cutting them out and adding them back."""

from dataclasses import dataclass

import cv2
import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.pixels import Floats, Pixels
from allsharp.tiles import Region


@dataclass(frozen=True)
class Patches:
    """Patches of `size` squared, every `stride` coefficients. `centred` ones lose their mean.

    A *place* is a flat index into a (planes, rows, columns) array with an entry for each patch.
    """

    size: int
    stride: int
    centred: bool

    def grid(self, shape: tuple[int, int]) -> Region:
        """The rows and columns of patches that it takes to cover a band of `shape`."""
        rows, columns = (max(0, -((self.size - side) // self.stride)) + 1 for side in shape)
        return Region(0, 0, rows, columns)

    def under(self, tile: Region) -> Region:
        """The coefficients that a tile of the grid covers."""
        height, width = ((side - 1) * self.stride + self.size for side in tile.shape)
        return Region(tile.top * self.stride, tile.left * self.stride, height, width)

    def read(self, band: Pixels, tile: Region) -> Floats:
        """A copy of what is `under` a tile, mirrored where the last patches leave the band."""
        region = self.under(tile)
        block = np.ascontiguousarray(band[:, *region.slices], np.float32)
        if block.shape[1:] == region.shape:
            return block
        missing = (0, 0), (0, region.height - block.shape[1]), (0, region.width - block.shape[2])
        return np.pad(block, missing, "symmetric")

    def measure(self, block: Floats) -> tuple[Floats, Floats]:
        """Each patch's squared norm, and the mean that was taken out first (0 unless centred)."""
        return _measure(block, self.size, self.stride, self.centred)

    def cut(self, block: Floats, means: Floats, places: Pixels) -> Floats:
        """The patches at `places`, one a row."""
        return _cut(block, means, places, self.size, self.stride)

    def paste(self, block: Floats, tile: Region, places: Pixels, rows: Floats) -> None:
        """Add `rows` to `block`, each on its place."""
        _paste(block, tile.height, tile.width, places, rows, self.size, self.stride)

    def spread(self, values: Floats) -> Floats:
        """For each coefficient, the sum of the `values` of the patches over it."""
        covered = self.under(Region(0, 0, *values.shape))
        corners = np.zeros(covered.shape, np.float32)
        corners[:: self.stride, :: self.stride][: len(values), : values.shape[1]] = values
        ones, last = np.ones(self.size, np.float32), self.size - 1
        sums = cv2.sepFilter2D(
            corners, -1, ones, ones, anchor=(last, last), borderType=cv2.BORDER_CONSTANT
        )
        return np.asarray(sums, np.float32)


@kernel
def _measure(block: Floats, size: int, stride: int, centred: bool) -> tuple[Floats, Floats]:
    planes, height, width = block.shape
    span = width - size + 1
    shape = planes, (height - size) // stride + 1, (span - 1) // stride + 1
    energies, means = np.empty(shape, np.float32), np.zeros(shape, np.float32)
    down, across = np.empty((2, width)), np.empty((2, span))
    for plane in range(planes):
        for row in range(shape[1]):
            down[:], across[:] = 0, 0
            for y in range(row * stride, row * stride + size):
                for x in range(width):
                    value = np.float64(block[plane, y, x])
                    down[0, x] += value * value
                    down[1, x] += value
            for power in range(1 + centred):
                for offset in range(size):
                    shifted = down[power, offset:]
                    for x in range(span):
                        across[power, x] += shifted[x]
            share = 1 / (size * size)
            for column in range(shape[2]):
                squares, total = across[0, column * stride], across[1, column * stride]
                energies[plane, row, column] = max(squares - total * total * share, 0)
                means[plane, row, column] = total * share
    return energies, means


@kernel
def _cut(block: Floats, means: Floats, places: Pixels, size: int, stride: int) -> Floats:
    patches = np.empty((len(places), size * size), np.float32)
    _, rows, columns = means.shape
    for i, place in enumerate(places):
        line, column = divmod(place, columns)
        plane, row = divmod(line, rows)
        mean = means[plane, row, column]
        # Unsigned indices need no check for counting from the end.
        left = np.uintp(column * stride)
        for y in range(size):
            start = np.uintp(y * size)
            for x in range(np.uintp(size)):
                patches[i, start + x] = block[plane, row * stride + y, left + x] - mean
    return patches


@kernel
def _paste(
    block: Floats, rows: int, columns: int, places: Pixels, patches: Floats, size: int, stride: int
) -> None:
    for i, place in enumerate(places):
        line, column = divmod(place, columns)
        plane, row = divmod(line, rows)
        left = np.uintp(column * stride)
        for y in range(size):
            start = np.uintp(y * size)
            for x in range(np.uintp(size)):
                block[plane, row * stride + y, left + x] += patches[i, start + x]
