"""Zeiss CZI, through Zeiss's libCZI, which also joins the tiles of a mosaic."""

import struct
import sys
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.errors import InputError, UnavailableError, import_extra
from allsharp.io.calibration import Acquisition, Channel
from allsharp.io.guards import check_length
from allsharp.io.units import iso_date, micrometres, positive, seconds, whole_number
from allsharp.io.volumes.volume import Place, Volume, evenly, hex_colour
from allsharp.options.reading import InputOptions
from allsharp.tiles import Region

_TYPES = {"Gray8": ("u1", 1), "Gray16": ("u2", 1), "Gray32Float": ("f4", 1),
          "Bgr24": ("u1", 3), "Bgr48": ("u2", 3), "Bgr96Float": ("f4", 3)}  # fmt: skip
_AXES = "TZCRIHVB"
_DIMENSIONS = ".//Information/Image/Dimensions"


def volumes(path: Path, options: InputOptions) -> list[Volume]:
    if sys.version_info >= (3, 14) and not find_spec("pylibCZIrw"):
        raise UnavailableError(
            f"{path}: the reader of CZI files is not built for this Python; "
            "use Python 3.13, or export the file as OME-TIFF"
        )
    library = import_extra("pylibCZIrw.czi", extra="microscopy")
    _check_whole(path)
    file, lock = library.CziReader(str(path)), threading.Lock()
    weakref.finalize(lock, file.close)
    kinds = set(file.pixel_types.values())
    if len(kinds) != 1 or not kinds <= _TYPES.keys():
        raise InputError(f"{path}: its channels hold {sorted(kinds)}; export them in one type")
    dtype, samples = _TYPES[kinds.pop()]
    planes = _planes(file)
    root = ElementTree.fromstring(file.raw_metadata)
    scenes = file.scenes_bounding_rectangle_no_pyramid or {
        None: file.total_bounding_rectangle_no_pyramid
    }

    def size(axis: str) -> float | None:
        return micrometres(root.findtext(f".//Scaling/Items/Distance[@Id='{axis}']/Value"), "m")

    listed = root.findall(f"{_DIMENSIONS}/Z/Positions/List/Offsets")
    offsets = [float(text) for entry in listed for text in (entry.text or "").split()]

    def volume(scene: int | None, box: Any) -> Volume:
        # The library's own bounds all start at 0, though those of a subset need not.
        held = planes[scene]
        spans = {axis: _span(at[n] for at in held) for n, axis in enumerate(_AXES)}
        spans["C"] = _span(at[_AXES.index("C")] for each in planes.values() for at in each)
        sizes = {axis: len(span) for axis, span in spans.items() if axis in "TCZ" or span[1:]}
        channels, depths = _channels(root), spans["Z"]
        own_offsets = (
            offsets if len(offsets) == len(depths) else offsets[depths.start : depths.stop]
        )

        def located(place: Place) -> dict[str, int]:
            return {axis: span[place.get(axis, 0)] for axis, span in spans.items()}

        def read(place: Place, region: Region) -> Pixels:
            area = (box.x + region.left, box.y + region.top, region.width, region.height)
            with lock:
                return np.ascontiguousarray(file.read(area, located(place), scene)[..., ::-1])

        def taken(place: Place) -> list[int]:
            every = (located({**place, "Z": z}) for z in range(len(depths)))
            return [z for z, plane in enumerate(every) if tuple(plane.values()) in held]

        named = root.find(f"{_DIMENSIONS}/S/Scenes/Scene[@Index='{scene}'][@Name]")
        title = f"scene {scene}" if named is None else named.attrib["Name"]
        return Volume(
            str(path),
            sizes,
            (box.h, box.w),
            np.dtype(dtype),
            read,
            samples,
            samples == 3,
            channels=channels
            if len(channels) == sizes["C"]
            else channels[spans["C"].start : spans["C"].stop],
            pixel_size=(size("Y"), size("X")),
            z_positions=(lambda _: own_offsets) if offsets else evenly(size("Z"), len(depths)),
            time_step=seconds(root.findtext(f"{_DIMENSIONS}/T/Positions/Interval/Increment"), "s"),
            acquisition=lambda place: _acquisition(root, scene or 0),
            title=title if len(scenes) > 1 else "",
            files=(path,),
            bits=whole_number(root.findtext(".//Information/Image/ComponentBitCount")),
            taken=taken,
        )

    return [volume(scene, box) for scene, box in scenes.items()]


def _planes(file: Any) -> dict[int | None, set[tuple[int, ...]]]:
    """For each scene, the indices along `_AXES` at which the file has pixels."""
    planes: dict[int | None, set[tuple[int, ...]]] = defaultdict(set)

    def note(number: int, block: Any) -> bool:
        place = block.coordinate.to_dict()
        planes[place.get("S")].add(tuple(place.get(axis, 0) for axis in _AXES))
        return True

    file.enumerate_subblocks_subset(note, only_layer0=True)
    return planes


def _span(indices: Iterable[int]) -> range:
    ordered = sorted(indices)
    return range(ordered[0], ordered[-1] + 1)


def _channels(root: Element) -> list[Channel]:
    shown = root.iterfind(".//DisplaySetting/Channels/Channel")
    colours = {channel.get("Id"): channel.findtext("Color") for channel in shown}
    return [
        Channel(
            channel.get("Name", ""),
            hex_colour(colours.get(channel.get("Id")) or channel.findtext("Color")),
            channel.findtext("IlluminationType") == "Transmitted",
            excitation=positive(channel.findtext("ExcitationWavelength")),
            emission=positive(channel.findtext("EmissionWavelength")),
            exposure=positive(channel.findtext("ExposureTime"), 1e-9),
        )
        for channel in root.iterfind(f"{_DIMENSIONS}/Channels/Channel")
    ]


def _acquisition(root: Element, scene: int) -> Acquisition:
    lens = next(root.iterfind(".//Information/Instrument/Objectives/Objective"), Element(""))
    centre = root.findtext(f"{_DIMENSIONS}/S/Scenes/Scene[@Index='{scene}']/CenterPosition", "")
    x, y = (micrometres(text, "um") for text in centre.partition(",")[::2])
    return Acquisition(
        lens.get("Name", ""),
        positive(lens.findtext("NominalMagnification")),
        positive(lens.findtext("LensNA")),
        iso_date(root.findtext(".//Information/Image/AcquisitionDateAndTime")),
        None if y is None or x is None else (y, x),
    )


def _check_whole(path: Path) -> None:
    """The file is a row of segments, and its header points at three that must be there."""
    with path.open("rb") as file:
        check_length(path, max(struct.unpack_from("<QQ4xQ", file.read(112), 84)) + 32)
        position = file.seek(0)
        while (head := file.read(32)).startswith((b"ZISRAW", b"DELETED")):
            room, used = struct.unpack("<16xQQ", head)
            check_length(path, position + 32 + (used or room))
            position = file.seek(position + 32 + room)
