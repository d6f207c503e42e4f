"""How planes were taken, in OME-XML's terms."""

from collections.abc import Sequence
from typing import Any
from xml.sax.saxutils import quoteattr

from allsharp.io.calibration import Acquisition, Channel
from allsharp.io.ome.layout import Image, printable


def of_channel(channel: Channel) -> dict[str, Any]:
    waves = {"ExcitationWavelength": channel.excitation, "EmissionWavelength": channel.emission}
    return {name: nanometres for name, nanometres in waves.items() if nanometres}


def of_image(image: Image) -> dict[str, Any]:
    """As tifffile takes them."""
    plane, taken = image.plane, image.plane.calibration.acquisition
    place: dict[str, Any] = {}
    for axis, position in zip("YX", taken.stage or (), strict=False):
        place |= {f"Position{axis}": position, f"Position{axis}Unit": "\u00b5m"}
    channels = plane.channels[:1] if plane.is_colour else plane.channels
    planes = [place | ({"ExposureTime": c.exposure} if c.exposure else {}) for c in channels]
    notes = {"AcquisitionDate": taken.date, "Plane": planes * len(image.numbers) * any(planes)}
    return {name: value for name, value in notes.items() if value}


def with_objectives(xml: str, images: Sequence[Image]) -> str:
    """tifffile writes no instrument, so it is put into the XML that it wrote."""
    lenses = [_objective(image.plane.calibration.acquisition) for image in images]
    known = list(dict.fromkeys(filter(None, lenses)))
    if not known:
        return xml
    listed = "".join(f'<Objective ID="Objective:{n}"{lens}/>' for n, lens in enumerate(known))
    xml = xml.replace("<Image ", f'<Instrument ID="Instrument:0">{listed}</Instrument><Image ', 1)
    whole, *rests = xml.split("<Pixels ")
    for lens, rest in zip(lenses, rests, strict=True):
        if lens:
            whole += '<InstrumentRef ID="Instrument:0"/>'
            whole += f'<ObjectiveSettings ID="Objective:{known.index(lens)}"/>'
        whole += f"<Pixels {rest}"
    return whole


def _objective(taken: Acquisition) -> str:
    facts = {
        "Model": printable(taken.objective),
        "NominalMagnification": taken.magnification,
        "LensNA": taken.aperture,
    }
    return "".join(f" {name}={quoteattr(str(value))}" for name, value in facts.items() if value)
