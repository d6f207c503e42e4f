"""OME-TIFF, in one file or many.

tifffile reads the pixels. The planes are located here, since tifffile does not follow companion
files and fills a missing file with zeros.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import tifffile

from allsharp.base.pixels import Pixels
from allsharp.errors import InputError
from allsharp.io import tiff
from allsharp.io.calibration import Acquisition, Channel
from allsharp.io.guards import blaming
from allsharp.io.tiff_calibration import physical_size
from allsharp.io.tiff_pages import MAX_PAGES, has_cheap_regions, page_at, page_offsets, read_region
from allsharp.io.units import iso_date, micrometres, positive, seconds, whole_number
from allsharp.io.volumes.volume import Place, Positions, Volume, evenly
from allsharp.options.reading import InputOptions
from allsharp.tiles import Region

Page = tuple[Path, int]

_UM = "\u00b5m"
_TRANSMITTED = {"Transmitted", "Brightfield", "Phase", "DIC", "HoffmanModulation", "BrightField"}


def volumes(path: Path, options: InputOptions) -> list[Volume]:
    home, root = path, _document(path)
    if (pointer := root.find("{*}BinaryOnly")) is not None:
        home = _beside(path, pointer.attrib["MetadataFile"])
        root = _document(home)
    if root.find(".//{*}ModuloAlongZ") is not None:
        raise InputError(f"{path}: folds another axis into Z; export plain z-stacks")
    offsets = cache(_offsets)

    def pages(entry: Element) -> list[Page]:
        link = entry.find("{*}UUID")
        # A file that was renamed still knows itself by its UUID.
        own = link is None or ((link.text or "").strip() == root.get("UUID") and home == path)
        file = home if link is None or own else _beside(home, link.attrib["FileName"])
        first = int(entry.get("IFD", 0))
        count = int(entry.get("PlaneCount", 1 if "IFD" in entry.attrib else MAX_PAGES))
        return [(file, offset) for offset in offsets(file)[first : first + count]]

    images = root.findall("{*}Image")
    found = (_volume(path, home, image, pages, titled=len(images) > 1) for image in images)
    return [_as_taken(*pair, root) for pair in zip(found, images, strict=True)]


def _as_taken(volume: Volume, image: Element, root: Element) -> Volume:
    lenses = {lens.get("ID"): lens for lens in root.iterfind("{*}Instrument/{*}Objective")}
    used = image.find("{*}ObjectiveSettings")
    lens = lenses.get(None if used is None else used.get("ID"), Element(""))
    planes = image.findall("{*}Pixels/{*}Plane")
    y, x = (_position(planes[0], axis) if planes else None for axis in "YX")
    taken = Acquisition(
        lens.get("Model", ""),
        positive(lens.get("NominalMagnification")),
        positive(lens.get("LensNA")),
        iso_date(image.findtext("{*}AcquisitionDate")),
        None if y is None or x is None else (y, x),
    )
    exposures = {
        plane.get("TheC"): seconds(plane.get("ExposureTime"), plane.get("ExposureTimeUnit", "s"))
        for plane in reversed(planes)
    }
    channels = [replace(c, exposure=exposures.get(str(n))) for n, c in enumerate(volume.channels)]
    return replace(volume, channels=channels, acquisition=lambda place: taken)


def _position(plane: Element, axis: str) -> float | None:
    unit = plane.get(f"Position{axis}Unit", "reference frame").replace("reference frame", _UM)
    return micrometres(plane.get(f"Position{axis}"), unit)


def _document(path: Path) -> Element:
    with blaming(path):
        if path.suffix.lower() == ".ome":
            return ElementTree.fromstring(path.read_bytes())
        with tifffile.TiffFile(path) as file:
            return ElementTree.fromstring(file.pages.first.description)


def _beside(path: Path, name: str) -> Path:
    if not (found := path.parent / name).is_file():
        raise InputError(f"{path}: needs {name}, which is missing; put it in the same folder")
    return found


def _offsets(path: Path) -> list[int]:
    with blaming(path), tifffile.TiffFile(path) as file:
        return page_offsets(file)


def _volume(
    path: Path, home: Path, image: Element, pages: Callable[[Element], list[Page]], *, titled: bool
) -> Volume:
    (pixels,) = image.findall("{*}Pixels")
    channels = pixels.findall("{*}Channel")
    sizes = {
        axis: int(pixels.attrib[f"Size{axis}"]) for axis in pixels.attrib["DimensionOrder"][::-1]
    }
    shape = sizes.pop("Y"), sizes.pop("X")
    entries = [(entry, pages(entry)) for entry in pixels.findall("{*}TiffData") or [Element("")]]
    with page_at(*entries[0][1][0]) as page:
        samples, dtype, cheap = page.samplesperpixel, np.dtype(page.dtype), has_cheap_regions(page)
        is_colour = tiff.is_colour(page)
    sizes["C"] = max(sizes["C"] // samples, 1)
    lengths = tuple(sizes.values())
    planes: dict[int, Page] = {}
    for entry, held in entries:
        first = np.ravel_multi_index([int(entry.get(f"First{a}", 0)) for a in sizes], lengths)
        planes.update(enumerate(held, int(first)))
    count = math.prod(lengths)
    if (present := sum(number < count for number in planes)) < count:
        raise InputError(f"{path}: holds {present:,} of its {count:,} planes; export it again")

    def read(place: Place, region: Region) -> Pixels:
        number = np.ravel_multi_index([place[axis] for axis in sizes], lengths)
        with page_at(*planes[int(number)]) as page:
            if (page.imagelength, page.imagewidth, page.dtype) != (*shape, dtype):
                raise ValueError("its pixels do not match its header")
            return read_region(page, region)

    size = partial(physical_size, pixels)
    return Volume(
        str(path),
        sizes,
        shape,
        dtype,
        read,
        samples,
        is_colour,
        cheap,
        channels=[_channel(channel) for channel in channels],
        pixel_size=(size("Y"), size("X")),
        z_positions=_positions(pixels, size("Z"), sizes["Z"]),
        time_step=seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")),
        title=image.get("Name", image.get("ID", "")) if titled else "",
        files=tuple(dict.fromkeys((path, home, *(file for file, _ in planes.values())))),
        metadata=partial(tiff.metadata, *planes[0]),
        bits=whole_number(pixels.get("SignificantBits")),
    )


def _channel(element: Element) -> Channel:
    packed = element.get("Color")
    red, green, blue, _ = (int(packed or 0) % 2**32).to_bytes(4)
    modes = {element.get(key) for key in ("IlluminationType", "ContrastMethod", "AcquisitionMode")}
    name = element.get("Name") or element.get("Fluor", "")
    excitation, emission = (
        positive(micrometres(element.get(key), element.get(f"{key}Unit", "nm")), 1000)
        for key in ("ExcitationWavelength", "EmissionWavelength")
    )
    colour, transmitted = (red, green, blue) if packed else None, bool(modes & _TRANSMITTED)
    return Channel(name, colour, transmitted, excitation=excitation, emission=emission)


def _positions(pixels: Element, step: float | None, count: int) -> Positions:
    """Each plane's own position where the file has believable ones, or else even steps."""
    stated = {}
    for plane in pixels.iterfind("{*}Plane[@PositionZ]"):
        if (position := _position(plane, "Z")) is not None:
            stated[tuple(int(plane.get(f"The{axis}", 0)) for axis in "TCZ")] = position

    def positions(place: Place) -> list[float] | None:
        found = [stated.get((place["T"], 0, z), math.nan) for z in range(count)]
        gaps = np.abs(np.diff(found))
        # A stage that stands still while a piezo moves repeats one position, and a position
        # without a unit may not be in micrometres.
        if count > 1 and gaps.min() > 0 and (not step or 0.1 < gaps.mean() / abs(step) < 10):
            return found
        return evenly(step, count)(place)  # type: ignore[return-value]

    return positions
