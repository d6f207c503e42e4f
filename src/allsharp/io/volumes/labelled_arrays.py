"""Arrays whose axes have names: from xarray, from Zarr's metadata, or from `axes`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.io.calibration import Channel
from allsharp.io.units import micrometres
from allsharp.io.volumes.volume import Place, Volume, axis_names
from allsharp.tiles import Region


def volume(array: Any, labels: Sequence[object] | None, axes: str | None, name: str) -> Volume:
    labels = labels or [*[""] * (len(array.shape) - 2), "Y", "X"]
    names = axis_names(labels, axes, name)
    sizes = dict(zip(names, map(int, array.shape), strict=True))
    shape, samples = (sizes.pop("Y"), sizes.pop("X")), sizes.pop("S", 1)
    kept = [axis for axis in names if axis not in sizes]
    order = [kept.index(axis) for axis in "YXS" if axis in kept]

    def read(place: Place, region: Region) -> Pixels:
        key = {**place, "Y": region.slices[0], "X": region.slices[1], "S": slice(None)}
        part = np.asarray(array[tuple(key[axis] for axis in names)])
        return np.atleast_3d(part.transpose(order))

    found = Volume(name, sizes, shape, np.dtype(array.dtype), read, samples, samples in (3, 4))
    coordinates = getattr(array, "coords", {})
    known = {
        n: coordinates[old] for n, old in zip(names, labels, strict=True) if old in coordinates
    }
    positions = _lengths(known.get("Z"))
    return replace(
        found,
        channels=[Channel(str(label)) for label in np.asarray(known.get("C", ()))],
        pixel_size=(_step(known.get("Y")), _step(known.get("X"))),
        z_positions=lambda place: positions,
    )


def _lengths(coordinate: Any) -> list[float] | None:
    """Coordinates without a unit may be mere indices, so they give no calibration."""
    if coordinate is None or coordinate.dtype.kind not in "uif":
        return None
    unit = micrometres(1, coordinate.attrs.get("units", coordinate.attrs.get("unit")))
    values = np.asarray(coordinate, np.float64)
    return list(values * unit) if unit and np.isfinite(values).all() else None


def _step(coordinate: Any) -> float | None:
    values = _lengths(coordinate) or []
    return float(values[-1] - values[0]) / (len(values) - 1) if len(values) > 1 else None
