"""XMP packets: read as a set of properties, thinned out, merged and written again."""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from io import BytesIO
from typing import Self
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

NAMESPACES = {
    "allsharp": "urn:x-allsharp:xmp/1.0/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "x": "adobe:ns:meta/",
    "xml": "http://www.w3.org/XML/1998/namespace",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
}

_RDF, _XML = (f"{{{NAMESPACES[prefix]}}}" for prefix in ("rdf", "xml"))
_HEAD = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
_TAIL = '<?xpacket end="w"?>'
_DEEPEST = 50
_LISTS = {"dc:creator": "Seq", "dc:description": "Alt", "dc:rights": "Alt", "dc:subject": "Bag",
          "dc:title": "Alt", "photoshop:SupplementalCategories": "Bag"}  # fmt: skip
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

# What is true of one frame or of its file, and false of a fused picture, by namespace and name.
_STALE = re.compile(
    r"""
    # Develop settings, which an editor would apply a second time
      \{http://ns\.adobe\.com/camera-raw- | \{http://darktable\.sf\.net/
    | \{http://www\.bibblelabs\.com/ | \{http://www\.alienskin\.com/
    | \{http://ns\.acdsee\.com/[^}]*\}(dpp|rpp)$
    # The identity and history of the file
    | \{http://ns\.adobe\.com/xap/1\.0/mm/ | \{http://ns\.adobe\.com/xmp/note/ | \{urn:x-allsharp:
    | \{http://ns\.adobe\.com/xap/1\.0/\}(Thumbnails|CreatorTool)$
    | \{http://purl\.org/dc/elements/1\.1/\}format$
    | \{http://www\.digikam\.org/[^}]*\}(ImageHistory|ImageUniqueID)$
    | \{http://ns\.adobe\.com/photoshop/1\.0/\}
      (ColorMode|ICCProfile|History|DocumentAncestors|TextLayers|SidecarForExtension|\w+Digest)$
    # How it stored its pixels
    | \{http://ns\.adobe\.com/tiff/1\.0/\}
      (?!(Make|Model|Artist|Copyright|ImageDescription|DateTime)$)
    | \{http://ns\.adobe\.com/exif/1\.0/\}
      (Pixel.Dimension|ColorSpace|Comp\w+|Subject(Area|Location)|ImageUniqueID|NativeDigest
       |CFAPattern|MakerNote)$
    # Gain maps, depth maps and clips that came with it
    | \{http://ns\.adobe\.com/hdr-gain-map/ | \{http://ns\.google\.com/photos/
    | \{http://ns\.apple\.com/(HDRGainMap|depthData|pixeldatainfo)/
    # Places within it, which turning and cropping move
    | \{http://www\.metadataworkinggroup\.com/schemas/regions/
    | \{http://ns\.microsoft\.com/photo/1\.2/ | \{http://ns\.acdsee\.com/regions/
    | \{http://iptc\.org/[^}]*\}ImageRegion$
    """,
    re.VERBOSE,
)
# Many schemas have their own fields for a place, such as Darwin Core and those of drones.
_PLACE = re.compile(
    r"gps|latitude|longt?itude|altitude|elevation|location|locality|coordinate|geode|geore|geogr"
    r"|footprint|^(city|state|country|county|continent|coverage|spatial|island|waterbody"
    r"|municipality|province)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Packet:
    properties: Mapping[str, Element] = field(default_factory=dict)
    """By their name, as {namespace}name."""
    prefixes: Mapping[str, str] = field(default_factory=dict)
    """By their namespace. Some programs go by the prefix, so each is kept."""

    @classmethod
    def parse(cls, data: bytes | None) -> Self:
        """A damaged packet is an empty one."""
        if not data or b"<!DOCTYPE" in data.replace(b"\0", b""):  # XMP has no entities
            return cls()
        data = data if b"\0" in data[:4] else data.strip(b"\0 \t\r\n")  # UTF-16 has its own zeros
        prefixes, depth, root = {}, 0, Element("")
        try:
            for event, item in ElementTree.iterparse(BytesIO(data), ("start-ns", "start", "end")):
                if event == "start-ns":
                    prefixes[item[1]] = item[0]
                else:
                    depth, root = depth + (1 if event == "start" else -1), item
                    if depth > _DEEPEST:
                        return cls()
        except ElementTree.ParseError, LookupError, ValueError:  # the last two, of encodings
            return cls()
        found = {}
        for description in (each for rdf in root.iter(f"{_RDF}RDF") for each in rdf):
            for name, value in description.items():
                if name.startswith("{") and not name.startswith((_RDF, _XML)):
                    found[name] = Element(name)
                    found[name].text = value
            found |= {element.tag: element for element in description}
        return cls(found, prefixes)

    @classmethod
    def of(cls, values: Mapping[str, Sequence[str]]) -> Self:
        """From texts by names such as "dc:subject". A property that is no list takes the first."""
        return cls({full(name): _element(name, texts) for name, texts in values.items() if texts})

    def __or__(self, other: Packet) -> Packet:
        """Where both state a property, the right one wins."""
        properties = {**self.properties, **other.properties}
        return Packet(properties, {**self.prefixes, **other.prefixes})

    def keeping(self, wanted: Callable[[Element], bool]) -> Packet:
        kept = {name: element for name, element in self.properties.items() if wanted(element)}
        return Packet(kept, self.prefixes)

    def lasting(self) -> Packet:
        """What stays true of a fused picture."""
        return self.keeping(lambda element: not _STALE.match(element.tag))

    def without_location(self) -> Packet:
        packet = deepcopy(self.keeping(lambda element: not _is_place(element.tag)))
        for parent in (each for top in packet.properties.values() for each in top.iter()):
            parent[:] = [child for child in parent if not _is_place(child.tag)]
            parent.attrib = {name: value for name, value in parent.items() if not _is_place(name)}
        return packet

    def text(self, name: str) -> str:
        """The first value of a property such as "dc:rights"."""
        element = self.properties.get(full(name), Element(""))
        return next(filter(None, map(str.strip, element.itertext())), "")

    def encode(self, *, wrapped: bool = True) -> bytes:
        root = Element("{adobe:ns:meta/}xmpmeta")
        description = SubElement(SubElement(root, f"{_RDF}RDF"), f"{_RDF}Description")
        description.set(f"{_RDF}about", "")
        description.extend(deepcopy(list(self.properties.values())))
        # ElementTree's own table of prefixes is one for the whole process.
        known = {**self.prefixes, **{uri: prefix for prefix, uri in NAMESPACES.items()}}
        used = {NAMESPACES[prefix]: prefix for prefix in ("x", "rdf", "xml")}

        def short(name: str) -> str:
            if not name.startswith("{"):
                return name
            uri, _, local = name[1:].rpartition("}")
            if uri not in used:
                used[uri] = known.get(uri) or "ns"
                while list(used.values()).count(used[uri]) > 1:
                    used[uri] += "_"
            return f"{used[uri]}:{local}"

        for element in root.iter():
            element.tag = short(element.tag)
            element.attrib = {short(name): value for name, value in element.items()}
        for uri, prefix in used.items():
            if prefix != "xml":
                {"x": root, "rdf": root[0]}.get(prefix, description).set(f"xmlns:{prefix}", uri)
        body = ElementTree.tostring(root, "unicode")
        return (_HEAD + body + _TAIL if wrapped else body).encode()


def full(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


def _is_place(name: str) -> bool:
    return bool(_PLACE.search(name.rpartition("}")[2]))


def _element(name: str, texts: Sequence[str]) -> Element:
    element, kind = Element(full(name)), _LISTS.get(name)
    texts = [_NOT_XML.sub("", text) for text in texts]
    if kind is None:
        element.text = texts[0]
        return element
    items = SubElement(element, _RDF + kind)
    for text in texts[: 1 if kind == "Alt" else None]:
        language = {f"{_XML}lang": "x-default"} if kind == "Alt" else {}
        SubElement(items, f"{_RDF}li", language).text = text
    return element
