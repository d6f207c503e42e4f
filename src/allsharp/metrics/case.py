"""What every family of metrics is given."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from allsharp.base.pixels import Doubles, Pixels
from allsharp.base.workers import Workers
from allsharp.metrics.scale import Range, round_to_grey
from allsharp.tiles import Region

# Small enough for a tile's maps to stay in cache. Fixed, so sums never depend on the threads.
_TILE = (128, 288)


class Undefined(Exception):
    """The metrics of a family have no value here. The message says why."""


@dataclass(frozen=True)
class Picture:
    colours: Pixels
    """(H, W, 1 or 3), as it was given."""
    span: Range
    grey: Pixels
    """(H, W) uint8."""


@dataclass(frozen=True)
class Case:
    """One fused picture to be scored."""

    sources: Sequence[Pixels]
    """(H, W) uint8 greys."""
    picture: Picture
    truth: Picture | None
    wanted: frozenset[str]
    workers: Workers
    kept: dict[Hashable, Any]
    """Maps that do not depend on the fused picture, shared by all cases of the same sources."""

    @property
    def fused(self) -> Pixels:
        return self.picture.grey

    @property
    def whole(self) -> Region:
        return Region(0, 0, *self.fused.shape)

    def once[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self.kept:
            self.kept[key] = compute()
        return cast(Value, self.kept[key])

    def each_tile[Value](self, task: Callable[[Region], Value], *, window: int = 1) -> list[Value]:
        """Run `task` on overlapping regions that between them hold each valid window once."""
        height, width = (side - window + 1 for side in self.fused.shape)
        if min(height, width) < 1:
            raise Undefined(f"the picture is smaller than the {window} x {window} window")
        regions = (
            Region(tile.top, tile.left, tile.height + window - 1, tile.width + window - 1)
            for tile in Region(0, 0, height, width).tiles(*_TILE)
        )

        def quietly(region: Region) -> Value:
            # 0/0 is how the formulas say "undefined", and each thread has its own error state.
            with np.errstate(all="ignore"):
                return task(region)

        return self.workers.map(quietly, regions)

    def total(self, task: Callable[[Region], Any], *, window: int = 1) -> Doubles:
        """The sum over all tiles of a number, or of a sequence of numbers."""
        sums: Doubles = np.sum(self.each_tile(task, window=window), axis=0, dtype=np.float64)
        return sums


def stretch_table(grey: Pixels) -> Pixels:
    """The 256 greys after the stretch that takes this picture's extremes to 0 and 255."""
    low, high = int(grey.min()), int(grey.max())
    if low == high != 0:
        raise Undefined("a picture is one flat grey, which cannot be stretched")
    return round_to_grey((np.arange(256) - low) / max(high - low, 1) * 255)
