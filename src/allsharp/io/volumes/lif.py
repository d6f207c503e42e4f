"""Leica LIF. The tiles of a mosaic are positions, on the axis M."""

import logging
import threading
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageColor

from allsharp.base.pixels import Pixels
from allsharp.errors import import_extra
from allsharp.io.calibration import Channel
from allsharp.io.guards import check_length
from allsharp.io.units import iso_date, micrometres, seconds, whole_number
from allsharp.io.volumes import lif_settings
from allsharp.io.volumes.volume import Place, Volume
from allsharp.options.reading import InputOptions
from allsharp.tiles import Region

_LOOK_UP_TABLES = {"green": "lime", "gray": "white"}  # where Leica's names differ from the web's

logging.getLogger("liffile").addHandler(logging.NullHandler())


def volumes(path: Path, options: InputOptions) -> list[Volume]:
    file, lock = import_extra("liffile", extra="microscopy").LifFile(path), threading.Lock()
    weakref.finalize(lock, file.close)
    images = [image for image in file.images if not image.is_flim]
    planar = [i for i in images if [axis for axis in i.dims if axis != "S"][-2:] == ["Y", "X"]]
    return [_volume(path, image, lock, titled=len(images) > 1) for image in planar]


def _volume(path: Path, image: Any, lock: Any, *, titled: bool) -> Volume:
    block = image.memory_block
    if block.offset < 0 or block.size < image.nbytes:
        raise ValueError("part of the picture is missing")
    check_length(path, block.offset + block.size)
    sizes = dict(image.sizes)
    shape, samples = (sizes.pop("Y"), sizes.pop("X")), sizes.pop("S", 1)

    def read(place: Place, region: Region) -> Pixels:
        with lock:
            plane: Pixels = image.frame(**{axis: place[axis] for axis in sizes})
        return np.atleast_3d(plane[region.slices])

    def step(axis: str) -> float | None:
        values = image.coords.get(axis, ())
        return float(values[1] - values[0]) if len(values) > 1 else None

    positions = [1e6 * float(metres) for metres in image.coords.get("Z", ())]
    element, times = image.xml_element, image.timestamps
    date = iso_date(f"{times[0]}+00:00") if times is not None and len(times) else ""
    described = element.iterfind("./Data/Image/ImageDescription/Channels/*")
    in_order = sorted(described, key=lambda channel: int(channel.get("BytesInc", 0)))
    channels = [_channel(channel.get("LUTName", "")) for channel in in_order]
    return Volume(
        str(path),
        sizes,
        shape,
        np.dtype(image.dtype),
        read,
        samples,
        samples == 3,
        cheap_regions=False,
        channels=lif_settings.as_taken(channels, element),
        pixel_size=(micrometres(step("Y"), "m"), micrometres(step("X"), "m")),
        z_positions=lambda place: positions if step("Z") else None,
        time_step=seconds(step("T"), "s"),
        title=image.path if titled else "",
        files=(path,),
        acquisition=lambda place: lif_settings.acquisition(element, place.get("M", 0), date),
        bits=max((whole_number(c.get("Resolution")) or 0 for c in in_order), default=None),
    )


def _channel(table: str) -> Channel:
    name = _LOOK_UP_TABLES.get(table.lower(), table.lower())
    return Channel(table, ImageColor.getrgb(name)[:3] if name in ImageColor.colormap else None)
