"""Running a network over a picture of any size, in overlapping tiles that fade into each other."""

from collections.abc import Callable, Iterator

import numpy as np

from allsharp.base.pixels import Floats
from allsharp.base.workers import Workers
from allsharp.networks.manifest import Manifest
from allsharp.tiles import Region


def run_tiled(
    run: Callable[[Region], Floats], shape: tuple[int, int], manifest: Manifest, workers: Workers
) -> Floats:
    """Join `run`'s (outputs, h, w) answers for tiles into one (outputs, H, W) array.

    `run` is called on the pool and builds its own input, so no input need exist at full size.
    The tiles depend only on `shape` and `manifest`, and are added in order.
    """
    joined = None
    for tile, piece in faded_tiles(run, shape, manifest, workers):
        if joined is None:
            joined = np.zeros((len(piece), *shape), np.float32)
        joined[:, *tile.slices] += piece
    assert joined is not None
    return joined


def faded_tiles(
    run: Callable[[Region], Floats], shape: tuple[int, int], manifest: Manifest, workers: Workers
) -> Iterator[tuple[Region, Floats]]:
    """Each tile in order, with its share of the sum that `run_tiled` gives."""
    rows, columns = (_spans(side, manifest) for side in shape)
    tiles = [Region(top, left, height, width) for top, height in rows for left, width in columns]

    def faded(tile: Region) -> Floats:
        down = _fade(tile.top, tile.height, shape[0], manifest.overlap)
        across = _fade(tile.left, tile.width, shape[1], manifest.overlap)
        return run(tile) * np.outer(down, across)

    return zip(tiles, workers.stream(faded, tiles, ahead=workers.threads), strict=True)


def _spans(side: int, manifest: Manifest) -> list[tuple[int, int]]:
    starts = range(0, max(side - manifest.overlap, 1), manifest.tile - manifest.overlap)
    return [(start, min(manifest.tile, side - start)) for start in starts]


def _fade(start: int, length: int, side: int, overlap: int) -> Floats:
    """Weights along a tile, which add up to 1 with its neighbours'.

    The outer quarter of an overlap, where the network sees its own padding, counts for nothing.
    """
    rise = (2 * (np.arange(overlap) + 0.5) / max(overlap, 1) - 0.5).clip(0, 1)
    weights = np.ones(length, np.float32)
    if start > 0:
        weights[:overlap] = rise
    if start + length < side:
        weights[length - overlap :] = rise[::-1]
    return weights
