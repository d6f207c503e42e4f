"""Checking an OME output, filling it, and putting it in place."""

import importlib
import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from allsharp.base import files
from allsharp.base.pixels import Pixels, quantise
from allsharp.errors import OutputError, import_extra
from allsharp.io import discovery
from allsharp.io.metadata import Metadata
from allsharp.io.ome.layout import TILE, Image, Plane, Store, arrange
from allsharp.options import Encoding
from allsharp.tiles import Region

_ENDINGS = {".ome.tif": "tiff", ".ome.tiff": "tiff", ".ome.btf": "tiff", ".zarr": "zarr"}
_TIFF_TYPES = ("uint8", "uint16", "uint32", "int8", "int16", "int32", "float32", "float64")


def is_ome(path: Path) -> bool:
    """Whether the name asks for OME-TIFF or OME-Zarr."""
    return path.name.lower().endswith(tuple(_ENDINGS))


def fits_tiff(dtype: np.dtype[np.generic]) -> bool:
    return dtype.name in _TIFF_TYPES


def check_output(
    path: Path, planes: Sequence[Plane], *, overwrite: bool, inputs: Iterable[Path] = ()
) -> None:
    """Refuse an output that cannot hold the planes, or that would harm other files."""
    kind = _format(path)
    for image in arrange(planes):
        kinds = {(planes[n].shape, planes[n].dtype, len(planes[n].channels)) for n in image.numbers}
        if len(kinds) > 1:
            raise OutputError(f"{path}: the time points of {image.name} differ; pass --no-crop")
        if kind == "tiff" and not fits_tiff(dtype := image.plane.dtype):
            raise OutputError(f"{path}: OME-TIFF cannot hold {dtype} values; write a .ome.zarr")
    if kind == "zarr":
        import_extra("zarr", extra="microscopy")
    if kind == "tiff" or not path.is_dir():
        files.check_output(path, overwrite=overwrite, inputs=inputs)
    elif any(files.is_within(source, path) for source in inputs):
        raise OutputError(f"{path}: is or holds one of the inputs; choose another name")
    elif not discovery.is_zarr(path):
        raise OutputError(f"{path}: is a folder of other files; choose another name")
    elif not overwrite:
        raise OutputError(f"{path}: exists; choose another name or pass --overwrite")


class Writer:
    """Takes each pixel of each plane once, in any order and from any thread."""

    def __init__(self, store: Store, images: Sequence[Image]) -> None:
        self._store, self._images, self._lock = store, images, threading.Lock()
        self._is_finished = False
        self._slots = {
            number: (which, time)
            for which, image in enumerate(images)
            for time, number in enumerate(image.numbers)
        }
        self._due = {
            n: math.prod(images[which].plane.shape) for n, (which, _) in self._slots.items()
        }

    def write(self, number: int, pixels: Pixels, region: Region | None = None) -> None:
        """Store (h, w[, C]) pixels as plane `number`, or as a region of it."""
        which, time = self._slots[number]
        plane, pixels = self._images[which].plane, np.atleast_3d(pixels)
        whole = Region(0, 0, *plane.shape)
        region = region or whole
        expected = (*region.grown(0, within=whole).shape, len(plane.channels))
        if (pixels.shape, pixels.dtype) != (expected, plane.dtype) or expected[:2] != region.shape:
            raise ValueError(
                f"{pixels.dtype} {pixels.shape} does not fit {region} of plane {number}"
            )
        with self._lock:
            self._store.write(which, 0, time, region, pixels)
            self._due[number] -= region.height * region.width

    def describe(self, number: int, metadata: Metadata) -> None:
        """Give the EXIF, XMP and IPTC of a plane. An image has those of its first time point."""
        which, time = self._slots[number]
        if not time:
            self._images[which].metadata = metadata

    def finish(self) -> None:
        """Complete the file, which is done anyway when the block ends."""
        if self._is_finished:
            return
        if unfinished := [number for number, due in self._due.items() if due]:
            raise ValueError(f"plane {unfinished[0]} was not written exactly once")
        for which, time in self._slots.values():
            for level, shape in enumerate(self._images[which].shapes[1:], 1):
                for region in Region(0, 0, *shape).tiles(TILE, 2 * TILE):
                    below = Region(*(2 * value for value in region))
                    pixels = self._store.read(which, level - 1, time, below)
                    self._store.write(which, level, time, region, _halved(pixels))
        self._store.finish()
        self._is_finished = True


@contextmanager
def writing(
    path: Path,
    planes: Sequence[Plane],
    *,
    overwrite: bool = False,
    inputs: Iterable[Path] = (),
    compression: str = Encoding.compression,
) -> Iterator[Writer]:
    """A writer for `planes`. The file appears, whole, only if the block succeeds."""
    check_output(path, planes, overwrite=overwrite, inputs=inputs)
    kind, images = _format(path), arrange(planes)
    module = importlib.import_module(f"allsharp.io.ome.{kind}_store")
    replacing = files.replacing if kind == "tiff" else files.replacing_folder
    with (
        replacing(path) as temporary,
        closing(module.create(temporary, images, compression)) as store,
    ):
        writer = Writer(store, images)
        yield writer
        writer.finish()


def _format(path: Path) -> str:
    for ending, kind in (*_ENDINGS.items(), (".tif", "tiff"), (".tiff", "tiff")):
        if path.name.lower().endswith(ending):
            return kind
    raise OutputError(f"{path}: cannot hold channels and axes; end it in .ome.tif or .ome.zarr")


def _halved(pixels: Pixels) -> Pixels:
    rows = np.add(pixels[::2], pixels[1::2], dtype=np.result_type(pixels.dtype, np.float32))
    return quantise((rows[:, ::2] + rows[:, 1::2]) / 4, pixels.dtype)
