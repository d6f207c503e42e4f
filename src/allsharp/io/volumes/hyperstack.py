"""ImageJ hyperstacks, and other TIFFs whose axes tifffile knows."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from allsharp.base.pixels import Pixels
from allsharp.errors import InputError
from allsharp.io import exif, tiff, tiff_calibration
from allsharp.io.calibration import Channel
from allsharp.io.guards import check_length
from allsharp.io.spill import read_stored
from allsharp.io.tiff_pages import has_cheap_regions, page_at, read_region
from allsharp.io.units import micrometres, seconds
from allsharp.io.volumes import ome_tiff
from allsharp.io.volumes.volume import Place, Volume, axis_names, evenly
from allsharp.options.reading import InputOptions
from allsharp.tiles import Region


def volumes(path: Path, options: InputOptions) -> list[Volume]:
    with tifffile.TiffFile(path) as file:
        if file.is_ome:
            return ome_tiff.volumes(path, options)
        found = [_volume(path, series, options) for series in file.series]
        if file.is_imagej:
            return [_calibrated(found[0], file.imagej_metadata or {})]
    if len(found) == 1:
        return found
    return [replace(volume, title=f"series {number}") for number, volume in enumerate(found)]


def _volume(path: Path, series: tifffile.TiffPageSeries, options: InputOptions) -> Volume:
    names = axis_names(series.axes, options.axes, path)
    key = series.keyframe
    separate, depth, height, width, together = key.shaped
    leading = names.index("Y")
    sizes = dict(zip(names[:leading], series.shape, strict=False))
    trailing = dict(zip(names[leading:], series.shape[leading:], strict=True))
    packed = [axis for axis in trailing if axis not in ("Y", "X")]
    if (
        list(trailing.values())[:2] != [height, width]
        or packed not in ([], ["S"], ["C"])
        or depth > 1
    ):
        raise InputError(f"{path}: its pages are not Y-X planes ({series.axes}); save them so")
    # Unless they are colours, the samples of a pixel lie on an axis like any other.
    whole_pixels = sizes.pop("S", None) is not None if names[:leading][-1:] == ["S"] else False
    samples = separate * together if whole_pixels or packed else 1
    per_page = 1 if samples > 1 else separate
    lengths, dtype = tuple(sizes.values()), np.dtype(series.dtype)
    start = series.dataoffset if separate == 1 else None  # large ImageJ files list only one page
    stored = dtype.newbyteorder(key.parent.byteorder)
    plane_bytes = height * width * samples * dtype.itemsize
    offsets = [] if start else [page.offset for page in series.pages if page is not None]
    if start:
        check_length(path, start + math.prod(lengths) * plane_bytes)
    elif len(offsets) * per_page < math.prod(lengths):
        raise ValueError("some of its planes are missing")

    def read(place: Place, region: Region) -> Pixels:
        number = int(np.ravel_multi_index([0, *(place[axis] for axis in sizes)], (1, *lengths)))
        if start:
            with path.open("rb", buffering=0) as file:
                at = start + number * plane_bytes
                return read_stored(file, at, (width, samples), stored, region)
        with page_at(path, offsets[number // per_page]) as page:
            return read_region(page, region)[..., number % per_page :][..., :samples]

    return Volume(
        str(path),
        sizes,
        (height, width),
        dtype,
        read,
        samples,
        is_colour=samples > 1 and "C" not in packed and tiff.is_colour(key),
        cheap_regions=has_cheap_regions(key),
        pixel_size=tiff_calibration.pixel_size(key) or (None, None),
        bits=tiff_calibration.bits(key),
        files=(path,),
        metadata=partial(tiff.metadata, path, key.offset),
        orientation=exif.valid_orientation(key.tags.valueof("Orientation")),
    )


def _calibrated(volume: Volume, notes: dict[str, Any]) -> Volume:
    # ImageJ leaves out a spacing of 1.
    step = micrometres(notes.get("spacing", 1), notes.get("zunit", notes.get("unit")))
    tables = np.reshape(notes.get("LUTs", ()), (-1, 3, 256))
    return replace(
        volume,
        channels=[Channel("", tuple(table[:, -1].tolist())) for table in tables],
        z_positions=evenly(step, volume.sizes.get("Z", 1)),
        time_step=seconds(notes.get("finterval"), notes.get("tunit", "s")),
    )
