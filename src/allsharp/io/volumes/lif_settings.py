"""How a Leica image was taken, from the settings that LAS X stores, read as Bio-Formats does."""

from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from allsharp.io.calibration import Acquisition, Channel
from allsharp.io.units import micrometres, positive

_HARDWARE = "./Data/Image/Attachment[@Name='HardwareSetting']"
_TILES = "./Data/Image/Attachment[@Name='TileScanInfo']"
_KINDS = "ATLConfocalSettingDefinition", "ATLCameraSettingDefinition"


def acquisition(image: Element, tile: int, date: str) -> Acquisition:
    main = _main(image)
    return Acquisition(
        " ".join(main.get("ObjectiveName", "").split()),
        positive(main.get("Magnification")),
        positive(main.get("NumericalAperture")),
        date,
        _stage(image, tile),
    )


def as_taken(channels: list[Channel], image: Element) -> list[Channel]:
    """The settings list the channels in their order, and are of no use if the count differs."""
    steps = image.findall(f"{_HARDWARE}//LDM_Block_Sequential_List/*") or [_main(image)]
    found = [each for step in steps for each in (*_detected(step, image), *_exposed(step))]
    if len(found) != len(channels):
        return channels
    pairs = zip(found, channels, strict=True)
    return [replace(taken, name=shown.name, colour=shown.colour) for taken, shown in pairs]


def _main(image: Element) -> Element:
    found = (setting for kind in _KINDS for setting in image.iterfind(f"{_HARDWARE}/{kind}"))
    return next(found, Element(""))


def _stage(image: Element, tile: int) -> tuple[float, float] | None:
    """Turned as the picture is, where the file says that the stage lies otherwise."""
    if tile < len(tiles := image.findall(f"{_TILES}/Tile")):
        turning, stated = image.findall(_TILES)[0], [tiles[tile].get(f"Pos{a}") for a in "YX"]
    else:
        turning = _main(image)
        stated = [turning.get(f"StagePos{axis}") for axis in "YX"]
    y, x = (micrometres(metres, "m") for metres in stated)
    if y is None or x is None:
        return None
    if turning.get("SwapXY") == "1":
        y, x = x, y
    return -y if turning.get("FlipY") == "1" else y, -x if turning.get("FlipX") == "1" else x


def _detected(step: Element, image: Element) -> Iterator[Channel]:
    """A confocal detector takes a band of light, which the nearest laser below it excites."""
    listed = (*_main(image).iterfind("Spectro/MultiBand"), *step.iterfind("Spectro/MultiBand"))
    bands = {band.get("Channel"): band for band in listed}
    lines = step.iterfind("AotfList/Aotf/LaserLineSetting")
    lit = [positive(line.get("LaserLine")) for line in lines if positive(line.get("IntensityDev"))]
    for detector in step.iterfind("DetectorList/Detector[@IsActive='1']"):
        band = bands.get(detector.get("Channel"), Element(""))
        low, high = (positive(band.get(end)) for end in ("LeftWorld", "RightWorld"))
        if low and high:
            excitation = max((line for line in lit if line and line < low), default=None)
            yield Channel("", excitation=excitation, emission=(low + high) / 2)
        else:
            yield Channel("", transmitted="Transmission" in detector.get("ChannelName", ""))


def _exposed(step: Element) -> Iterator[Channel]:
    for light in step.iterfind("WideFieldChannelConfigurator/WideFieldChannelInfo"):
        yield Channel(
            "",
            transmitted=light.get("ContrastingMethodName", "").startswith("TL-"),
            emission=positive(light.get("EmissionWavelength")),
            exposure=positive(light.get("ExposureTime")),
        )
