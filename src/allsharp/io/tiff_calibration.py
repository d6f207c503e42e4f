"""What a page of a TIFF says of its scale and of its sensor."""

from contextlib import suppress
from xml.etree import ElementTree

import tifffile

from allsharp.io import exif, metadata
from allsharp.io.units import micrometres


def pixel_size(page: tifffile.TiffPage) -> tuple[float, float] | None:
    """Height and width in micrometres, by OME, ImageJ, MetaMorph or the plain resolution."""
    file = page.parent
    across, down = (_per_unit(page, axis) for axis in "XY")
    height = width = None
    if file.is_ome:
        with suppress(ElementTree.ParseError):
            root = ElementTree.fromstring(file.pages.first.description)
            if (pixels := root.find(".//{*}Pixels")) is not None:
                height, width = (physical_size(pixels, axis) for axis in "YX")
    elif "unit" in (notes := file.imagej_metadata or {}):
        if across and down:
            height = micrometres(1 / down, notes.get("yunit", notes["unit"]))
            width = micrometres(1 / across, notes["unit"])
    elif page.is_metaseries:
        with suppress(ElementTree.ParseError):
            props = ElementTree.fromstring(page.description).iter("prop")
            notes = {prop.get("id", ""): prop.get("value") for prop in props}
            if notes.get("spatial-calibration-state") == "on":
                unit = notes.get("spatial-calibration-units")
                height, width = (
                    micrometres(notes.get(f"spatial-calibration-{a}"), unit) for a in "yx"
                )
    elif across and down and page.resolutionunit in (exif.INCH, exif.CENTIMETRE):
        return metadata.pixel_size((across, down, page.resolutionunit))
    return (abs(height), abs(width)) if height and width else None


def physical_size(pixels: ElementTree.Element, axis: str) -> float | None:
    """In micrometres, from OME's element."""
    key = f"PhysicalSize{axis}"
    return micrometres(pixels.get(key), pixels.get(f"{key}Unit", "\u00b5m"))


def bits(page: tifffile.TiffPage) -> int | None:
    """How many of its type's bits are used, if it says that some are not."""
    if page.dtype != "uint16":
        return None
    top = page.tags.valueof("MaxSampleValue")
    stated = page.bitspersample
    if stated == 16 and isinstance(top, int) and top >= 255 and top & (top + 1) == 0:
        stated = top.bit_length()  # any other number is that of one plane's brightest pixel
    return stated if stated < 16 else None


def _per_unit(page: tifffile.TiffPage, axis: str) -> float:
    value = page.tags.valueof(f"{axis}Resolution")
    is_ratio = isinstance(value, tuple) and len(value) == 2 and min(value) > 0
    return float(value[0] / value[1]) if is_ratio else 0
