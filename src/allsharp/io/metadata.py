"""What passes from a frame to the result: its colour space, and what is said about it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from PIL.ExifTags import IFD, Base

from allsharp.io import exif, ifd, iptc, profiles
from allsharp.io.xmp import Packet

_MICROMETRES = {exif.INCH: 25_400, exif.CENTIMETRE: 10_000}
# Print settings go up to 1,200 dpi, and say nothing of the subject.
_COARSEST_CALIBRATION = 21.0
_LARGEST_SIDECAR = 64 << 20


@dataclass(frozen=True)
class Metadata:
    """Each is in its own standard's form, and holds only what stays true of a fused picture."""

    icc: bytes | None = None
    exif: bytes | None = None
    xmp: bytes | None = None
    iptc: bytes | None = None

    @property
    def rights(self) -> str:
        stated = exif.unpack(self.exif)[exif.MAIN].get(Base.Copyright, ifd.ABSENT).text
        return Packet.parse(self.xmp).text("dc:rights") or stated

    @property
    def states_white(self) -> bool:
        """A colour space has its white at the top of the type, however dark the picture is."""
        space = exif.number(exif.unpack(self.exif)[IFD.Exif], Base.ColorSpace)
        return bool(self.icc) or space == exif.SRGB

    def fitted(self, colours: int) -> Metadata:
        """A profile of other channels, such as the source's inks, is left out."""
        fits = self.icc and self.icc[16:20] == {1: b"GRAY", 3: b"RGB "}.get(colours)
        return self if fits else replace(self, icc=None)

    def chosen(self, choice: str) -> Metadata:
        """As --metadata says. Without its profile a picture would be wrong, so that stays."""
        if choice == "all":
            return self
        if choice == "none":
            return Metadata(self.icc)
        return Metadata(
            self.icc,
            self.exif and exif.pack(exif.lasting({**exif.unpack(self.exif), IFD.GPSInfo: {}})),
            self.xmp and Packet.parse(self.xmp).without_location().encode(),
            self.iptc and iptc.without_location(self.iptc),
        )

    def calibrated(self, size: tuple[float, float] | None) -> Metadata:
        """With the resolution that follows from a pixel's height and width in micrometres."""
        if size is None:
            return self
        density = 10_000 / size[1], 10_000 / size[0], exif.CENTIMETRE
        tags = exif.with_density(exif.lasting(exif.unpack(self.exif)), density)
        return replace(self, exif=exif.pack(tags))


def gather(
    path: Path,
    tags: exif.Tags,
    *,
    icc: bytes | None = None,
    grey: bool = False,
    xmp: Packet | None = None,
    iim: bytes = b"",
) -> Metadata:
    """From all that a file and its sidecars say. A TIFF has its XMP and IPTC among its `tags`."""

    def field(code: int) -> bytes:
        return tags[exif.MAIN].get(code, ifd.ABSENT).data

    iim = iim or iptc.in_resources(field(Base.ImageResources)) or field(Base.IPTCNAA)
    beside = _sidecars(path)
    # IIM is repeated as XMP, since a PNG cannot hold it.
    packet = iptc.as_xmp(iim) | Packet.parse(field(Base.XMLPacket)) | (xmp or Packet()) | beside
    packet = packet.lasting()
    return Metadata(
        icc or profiles.from_tags(tags, grey=grey),
        exif.pack(exif.lasting(tags)),
        packet.encode() if packet.properties else None,
        iptc.lasting(iim, beside) or None,
    )


def pixel_size(density: exif.Density | None) -> tuple[float, float] | None:
    """Height and width in micrometres, where a resolution is too fine to be meant for print."""
    if density is None:
        return None
    width, height = (_MICROMETRES[density[2]] / value for value in density[:2])
    return (height, width) if max(height, width) < _COARSEST_CALIBRATION else None


def _sidecars(path: Path) -> Packet:
    """Adobe's programs name one IMG.xmp. darktable and digiKam name it IMG.CR2.xmp, which wins."""
    packet = Packet()
    for name in (stem + ending for stem in (path.stem, path.name) for ending in (".XMP", ".xmp")):
        with suppress(OSError):
            if (sidecar := path.with_name(name)).is_file():
                with sidecar.open("rb") as file:
                    packet |= Packet.parse(file.read(_LARGEST_SIDECAR))
    return packet
