"""Maps of the whole canvas that are only ever touched a piece at a time, so they may be on disk."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.base.workers import Workers
from allsharp.networks.manifest import Manifest
from allsharp.networks.tiling import faded_tiles
from allsharp.tiles import Region

PIECE = 672


class Map(Protocol):
    """An array or an `io.spill.Sheet`."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __getitem__(self, slices: tuple[slice, slice], /) -> Pixels: ...
    def __setitem__(self, slices: tuple[slice, slice], pixels: Pixels, /) -> None: ...


Allocate = Callable[[tuple[int, ...], Any], Map]


def whole(values: Map) -> Region:
    return Region(0, 0, *values.shape[:2])


def pieces(values: Map) -> list[Region]:
    return list(whole(values).tiles(PIECE, PIECE))


def fill(values: Map, value: float) -> None:
    for piece in pieces(values):
        values[piece.slices] = np.full((*piece.shape, *values.shape[2:]), value)


def filter_into(
    out: Map, values: Map, function: Callable[[Pixels], Pixels], reach: int, workers: Workers
) -> None:
    """`function` is given each piece with `reach` pixels around it."""

    def one(piece: Region) -> None:
        around = piece.grown(reach, within=whole(values))
        inner = piece.moved(-around.top, -around.left)
        out[piece.slices] = function(values[around.slices])[inner.slices]

    workers.map(one, pieces(values))


def join_into(
    out: Map, run: Callable[[Region], Floats], manifest: Manifest, workers: Workers
) -> None:
    """As `run_tiled`, for one output."""
    fill(out, 0)
    for tile, faded in faded_tiles(run, whole(out).shape, manifest, workers):
        out[tile.slices] = out[tile.slices] + faded[0]
