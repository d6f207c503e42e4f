"""Zeiss CZI, through czifile, which also joins the tiles of a mosaic."""

import struct
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.errors import InputError, import_extra
from allsharp.io.calibration import Acquisition, Channel
from allsharp.io.guards import check_length
from allsharp.io.units import iso_date, micrometres, positive, seconds, whole_number
from allsharp.io.volumes.volume import Place, Volume, evenly, hex_colour
from allsharp.options.reading import InputOptions
from allsharp.tiles import Region

_AXES = "TZCRIHVB"
_DIMENSIONS = ".//Information/Image/Dimensions"

_Tiles = dict[tuple[int, ...], list[Any]]
"""A scene's directory entries, for each place along `_AXES` at which it has pixels."""


def volumes(path: Path, options: InputOptions) -> list[Volume]:
    library = import_extra("czifile", extra="microscopy")
    _check_whole(path)
    file, lock = library.CziFile(path), threading.Lock()
    weakref.finalize(lock, file.close)
    kinds = {entry.pixel_type for entry in file.filtered_subblock_directory}
    if len(kinds) != 1 or any(kind.dtype.kind == "c" or kind.samples > 3 for kind in kinds):
        names = sorted(kind.name for kind in kinds)
        raise InputError(f"{path}: its channels hold {names}; export them in one type")
    [kind] = kinds
    planes = {scene: _tiles(image.directory_entries) for scene, image in file.scenes.items()}
    root = Element("") if file.xml_element is None else file.xml_element

    def size(axis: str) -> float | None:
        return micrometres(root.findtext(f".//Scaling/Items/Distance[@Id='{axis}']/Value"), "m")

    listed = root.findall(f"{_DIMENSIONS}/Z/Positions/List/Offsets")
    offsets = [float(text) for entry in listed for text in (entry.text or "").split()]

    def volume(scene: int, held: _Tiles) -> Volume:
        left, top, width, height = file.scenes[scene].bbox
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
            area = (left + region.left, top + region.top, region.width, region.height)
            shape = (region.height, region.width, kind.samples)
            tiles = held.get(tuple(located(place).values()))
            if not tiles:
                return np.zeros(shape, kind.dtype)
            with lock:
                plane = library.CziImage(file, tuple(tiles), roi=area).asarray(maxworkers=1)
            return np.asarray(plane).reshape(shape)

        def taken(place: Place) -> list[int]:
            every = (located({**place, "Z": z}) for z in range(len(depths)))
            return [z for z, plane in enumerate(every) if tuple(plane.values()) in held]

        named = root.find(f"{_DIMENSIONS}/S/Scenes/Scene[@Index='{scene}'][@Name]")
        title = f"scene {scene}" if named is None else named.attrib["Name"]
        return Volume(
            str(path),
            sizes,
            (height, width),
            kind.dtype,
            read,
            kind.samples,
            kind.samples == 3,
            channels=channels
            if len(channels) == sizes["C"]
            else channels[spans["C"].start : spans["C"].stop],
            pixel_size=(size("Y"), size("X")),
            z_positions=(lambda _: own_offsets) if offsets else evenly(size("Z"), len(depths)),
            time_step=seconds(root.findtext(f"{_DIMENSIONS}/T/Positions/Interval/Increment"), "s"),
            acquisition=lambda place: _acquisition(root, scene),
            title=title if len(planes) > 1 else "",
            files=(path,),
            bits=whole_number(root.findtext(".//Information/Image/ComponentBitCount")),
            taken=taken,
        )

    return [volume(scene, held) for scene, held in planes.items()]


def _tiles(entries: Iterable[Any]) -> _Tiles:
    tiles: _Tiles = defaultdict(list)
    for entry in entries:
        place = dict(zip(entry.dims, entry.start, strict=True))
        tiles[tuple(place.get(axis, 0) for axis in _AXES)].append(entry)
    return dict(tiles)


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
