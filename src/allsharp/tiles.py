"""Rectangles of pixels, and cutting them up."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Region(NamedTuple):
    top: int
    left: int
    height: int
    width: int

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def moved(self, down: int, right: int) -> Region:
        return Region(self.top + down, self.left + right, self.height, self.width)

    def grown(self, margin: int, *, within: Region) -> Region:
        top, left = max(self.top - margin, within.top), max(self.left - margin, within.left)
        bottom = min(self.bottom + margin, within.bottom)
        right = min(self.right + margin, within.right)
        return Region(top, left, bottom - top, right - left)

    def reduced(self, step: int) -> Region:
        """The pixels that cover this region in a picture `step` times smaller."""
        top, left = self.top // step, self.left // step
        return Region(top, left, -(-self.bottom // step) - top, -(-self.right // step) - left)

    def tiles(self, height: int, width: int) -> Iterator[Region]:
        """Pieces of at most this size, row by row."""
        for top in range(self.top, self.bottom, height):
            for left in range(self.left, self.right, width):
                yield Region(
                    top, left, min(height, self.bottom - top), min(width, self.right - left)
                )

    def strips(self, height: int) -> Iterator[Region]:
        return self.tiles(height, self.width)


def bounds(regions: Iterable[Region]) -> Region:
    """The smallest region that holds them all."""
    tops, lefts, bottoms, rights = zip(*((*r[:2], r.bottom, r.right) for r in regions), strict=True)
    return Region(min(tops), min(lefts), max(bottoms) - min(tops), max(rights) - min(lefts))
