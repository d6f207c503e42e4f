"""OME-Zarr 0.4, the version that most viewers open."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from allsharp.base.pixels import Pixels
from allsharp.errors import import_extra
from allsharp.io import exif
from allsharp.io.ome.layout import TILE, Image
from allsharp.tiles import Region

VERSION = "0.4"

_WELL = re.compile(r"[A-Za-z0-9]+/[A-Za-z0-9]+")
_COMPRESSOR = {"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1}


def create(path: Path, images: Sequence[Image], compression: str) -> ZarrStore:
    """The `compression` of TIFF does not apply."""
    zarr = import_extra("zarr", extra="microscopy")
    root = zarr.create_group(zarr.storage.LocalStore(path), zarr_format=2)
    if all(_WELL.fullmatch(image.plane.calibration.well) for image in images):
        return ZarrStore(_plate(root, images), images)
    if len(images) == 1:
        return ZarrStore([root], images)
    names = [str(number) for number in range(len(images))]
    root.attrs["bioformats2raw.layout"] = 3
    root.create_group("OME").attrs["series"] = names
    return ZarrStore([root.create_group(name) for name in names], images)


class ZarrStore:
    def __init__(self, groups: Sequence[Any], images: Sequence[Image]) -> None:
        self._groups, self._images = groups, images
        self._levels = [
            [_array(group, image, level) for level in range(len(image.shapes))]
            for group, image in zip(groups, images, strict=True)
        ]
        self._lows = [np.full(len(image.plane.channels), np.inf) for image in images]
        self._highs = [-lows for lows in self._lows]

    def write(self, image: int, level: int, time: int, region: Region, pixels: Pixels) -> None:
        planes = np.ascontiguousarray(np.moveaxis(pixels, 2, 0))
        self._levels[image][level][(time, slice(None), *region.slices)] = planes
        self._lows[image] = np.fmin(self._lows[image], planes.min(axis=(1, 2)))
        self._highs[image] = np.fmax(self._highs[image], planes.max(axis=(1, 2)))

    def read(self, image: int, level: int, time: int, region: Region) -> Pixels:
        planes: Pixels = self._levels[image][level][(time, slice(None), *region.slices)]
        return np.moveaxis(planes, 0, 2)

    def finish(self) -> None:
        for group, image, lows, highs in zip(
            self._groups, self._images, self._lows, self._highs, strict=True
        ):
            display = _display(image, np.nan_to_num(lows), np.nan_to_num(highs))
            group.attrs.update({"multiscales": [_pyramid(image)], "omero": display})

    def close(self) -> None:
        """A Zarr store keeps no file open."""


def _array(group: Any, image: Image, level: int) -> Any:
    shape = image.shapes[level]
    return group.create_array(
        str(level),
        shape=(len(image.numbers), len(image.plane.channels), *shape),
        dtype=image.plane.dtype,
        chunks=(1, 1, *(min(side, 2 * TILE) for side in shape)),
        compressors=_COMPRESSOR,
        fill_value=0,
        chunk_key_encoding={"name": "v2", "separator": "/"},
    )


def _plate(root: Any, images: Sequence[Image]) -> list[Any]:
    fields: dict[str, list[dict[str, str]]] = defaultdict(list)
    groups = []
    for image in images:
        well = image.plane.calibration.well
        groups.append(root.create_group(f"{well}/{len(fields[well])}"))
        fields[well].append({"path": str(len(fields[well]))})
    rows, columns = (natsorted({well.split("/")[part] for well in fields}) for part in (0, 1))
    wells = []
    for well, held in fields.items():
        root[well].attrs["well"] = {"version": VERSION, "images": held}
        row, column = well.split("/")
        wells.append(
            {"path": well, "rowIndex": rows.index(row), "columnIndex": columns.index(column)}
        )
    root.attrs["plate"] = {
        "version": VERSION,
        "rows": [{"name": name} for name in rows],
        "columns": [{"name": name} for name in columns],
        "wells": wells,
    }
    return groups


def _pyramid(image: Image) -> dict[str, Any]:
    calibration = image.plane.calibration
    xmp = image.described.xmp
    length = {"unit": "micrometer"} if calibration.pixel_size else {}
    sizes = calibration.pixel_size or (1.0, 1.0)
    stage = (calibration.pixel_size and calibration.acquisition.stage) or (0.0, 0.0)

    def placement(step: int) -> list[dict[str, Any]]:
        scale = [calibration.time_step or 1.0, 1.0, *(size * step for size in sizes)]
        centre = [
            0.0,
            0.0,
            *(at + size * (step - 1) / 2 for at, size in zip(stage, sizes, strict=True)),
        ]
        return [{"type": "scale", "scale": scale}, {"type": "translation", "translation": centre}]

    return {
        "version": VERSION,
        "name": image.name,
        "axes": [
            {"name": "t", "type": "time"} | ({"unit": "second"} if calibration.time_step else {}),
            {"name": "c", "type": "channel"},
            *({"name": name, "type": "space"} | length for name in "yx"),
        ],
        "datasets": [
            {"path": str(level), "coordinateTransformations": placement(2**level)}
            for level in range(len(image.shapes))
        ],
        "type": "mean",
        "metadata": {"software": exif.SOFTWARE} | ({"xmp": xmp.decode()} if xmp else {}),
    }


def _display(image: Image, lows: Pixels, highs: Pixels) -> dict[str, Any]:
    if image.plane.is_colour:  # one window for all keeps the colour balance
        lows, highs = np.zeros_like(lows), np.full_like(highs, highs[:3].max())
    channels = [
        {
            "label": channel.name,
            "color": bytes(channel.colour or (255, 255, 255)).hex().upper(),
            "active": not image.plane.is_colour or number < 3,
            "window": {"min": low, "max": high, "start": low, "end": high},
        }
        for number, (channel, low, high) in enumerate(
            zip(image.plane.channels, lows.tolist(), highs.tolist(), strict=True)
        )
    ]
    return {"version": VERSION, "channels": channels}
