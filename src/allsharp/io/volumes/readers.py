"""Which reader takes a microscope's file."""

import importlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from allsharp.errors import InputError
from allsharp.io import exif
from allsharp.io.guards import blaming
from allsharp.io.metadata import Metadata, gather
from allsharp.io.volumes.volume import Volume
from allsharp.options.reading import InputOptions

_READERS = {".czi": "czi", ".nd2": "nd2", ".lif": "lif", ".ome": "ome_tiff"}


def volumes(files: Sequence[Path], options: InputOptions) -> list[Volume]:
    """The volumes of the first file. Any other files must belong to it."""
    path = files[0]
    reader = "ome_zarr" if path.is_dir() else _READERS.get(path.suffix.lower(), "hyperstack")
    with blaming(path):
        path.stat()
        module = importlib.import_module(f"allsharp.io.volumes.{reader}")
        found: list[Volume] = module.volumes(path, options)
    if not found:
        raise InputError(f"{path}: holds no images; give a z-stack")
    members = {file.resolve() for volume in found for file in volume.files}
    for other in files:
        if other.resolve() not in members:
            raise InputError(f"{path}: is a whole stack, and {other} is no part of it; give one")
    beside = partial(gather, path, exif.unpack(None))  # these formats can have only a sidecar
    return [replace(v, metadata=beside) if v.metadata is Metadata else v for v in found]
