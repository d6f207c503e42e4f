"""OME-Zarr 0.1 to 0.5: images, collections, wells and plates. Also a bare Zarr array."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from allsharp.errors import InputError, import_extra
from allsharp.io.arrays import labels_of
from allsharp.io.calibration import Channel
from allsharp.io.units import micrometres, seconds
from allsharp.io.volumes import labelled_arrays
from allsharp.io.volumes.volume import Volume, axis_names, evenly, hex_colour
from allsharp.options.reading import InputOptions


def volumes(path: Path, options: InputOptions) -> list[Volume]:
    zarr = import_extra("zarr", extra="microscopy")
    root = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
    if isinstance(root, zarr.Array):
        return [_array(path, root, labels_of(root), options)]
    return [replace(_image(path, group, options), well=well) for group, well in _images(root, "")]


def _attributes(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)  # where 0.5 keeps them


def _images(group: Any, well: str) -> Iterator[tuple[Any, str]]:
    attributes = _attributes(group)
    if "multiscales" in attributes:
        yield group, well
    elif "plate" in attributes:
        for entry in attributes["plate"]["wells"]:
            yield from _images(group[entry["path"]], entry["path"])
    elif "well" in attributes:
        for entry in attributes["well"]["images"]:
            yield from _images(group[entry["path"]], well)
    else:  # a collection numbers its images
        for key in sorted(filter(str.isdigit, group.group_keys()), key=int):
            yield from _images(group[key], well)


def _array(path: Path, array: Any, labels: Any, options: InputOptions) -> Volume:
    stored = array.metadata.to_dict()
    if "pickle" in str([stored.get(key) for key in ("filters", "compressor", "codecs")]):
        raise InputError(f"{path}: is stored with pickle, which can run code; save it as numbers")
    return replace(labelled_arrays.volume(array, labels, options.axes, str(path)), files=(path,))


def _image(path: Path, group: Any, options: InputOptions) -> Volume:
    attributes = _attributes(group)
    pyramid = attributes["multiscales"][0]
    finest = pyramid["datasets"][0]
    axes = [{"name": a} if isinstance(a, str) else a for a in pyramid.get("axes", "tczyx")]
    by_type = {"time": "T", "channel": "C"}
    labels = [by_type.get(axis.get("type", ""), axis["name"]) for axis in axes]
    found = _array(path, group[finest["path"]], labels, options)
    scales = [
        step["scale"]
        for owner in (finest, pyramid)
        for step in owner.get("coordinateTransformations", ())
        if "scale" in step
    ]
    steps = {
        name: (math.prod(scale[n] for scale in scales), axes[n].get("unit"))
        for n, name in enumerate(axis_names(labels, options.axes, path))
    }
    return replace(
        found,
        title=group.path,
        channels=[
            Channel(str(channel.get("label") or ""), hex_colour(channel.get("color")))
            for channel in attributes.get("omero", {}).get("channels", ())
        ],
        pixel_size=(micrometres(*steps["Y"]), micrometres(*steps["X"])),
        z_positions=evenly(micrometres(*steps.get("Z", (0, ""))), found.sizes.get("Z", 1)),
        time_step=seconds(*steps.get("T", (0, ""))),
    )
