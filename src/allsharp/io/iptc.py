"""IPTC's older form, IIM: a row of numbered datasets, often within Photoshop's resources."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterator

from allsharp.io import xmp
from allsharp.io.ifd import decoded

Key = tuple[int, int]

_MARKER, _RESOURCE, _IIM_RESOURCE = 0x1C, b"8BIM", 0x0404
_APPLICATION, _FIRST_BINARY = 2, 200
_DATE_CREATED = 55
# From IPTC's Photo Metadata standard, by the dataset's number in the application record.
_AS_XMP = {
    5: "dc:title",
    10: "photoshop:Urgency",
    15: "photoshop:Category",
    20: "photoshop:SupplementalCategories",
    25: "dc:subject",
    40: "photoshop:Instructions",
    _DATE_CREATED: "photoshop:DateCreated",
    80: "dc:creator",
    85: "photoshop:AuthorsPosition",
    90: "photoshop:City",
    92: "Iptc4xmpCore:Location",
    95: "photoshop:State",
    100: "Iptc4xmpCore:CountryCode",
    101: "photoshop:Country",
    103: "photoshop:TransmissionReference",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights",
    120: "dc:description",
    122: "photoshop:CaptionWriter",
}
_PLACES = (26, 27, 90, 92, 95, 100, 101)


def in_resources(resources: bytes) -> bytes:
    position = 0
    while resources.startswith(_RESOURCE, position) and position + 12 <= len(resources):
        kind, name_length = struct.unpack_from(">HB", resources, position + 4)
        start = position + 6 + (name_length + 2) // 2 * 2 + 4
        size = int.from_bytes(resources[start - 4 : start])
        if kind == _IIM_RESOURCE:
            return resources[start : start + size]
        position = start + size + size % 2
    return b""


def as_resources(data: bytes) -> bytes:
    head = _RESOURCE + struct.pack(">HHI", _IIM_RESOURCE, 0, len(data))
    return head + data + b"\0" * (len(data) % 2)


def lasting(data: bytes, newer: xmp.Packet) -> bytes:
    """Without the preview, and without what a `newer` packet states afresh."""
    replaced = [number for number, name in _AS_XMP.items() if xmp.full(name) in newer.properties]
    return _keeping(data, lambda number: number < _FIRST_BINARY and number not in replaced)


def without_location(data: bytes) -> bytes:
    return _keeping(data, lambda number: number not in _PLACES)


def as_xmp(data: bytes) -> xmp.Packet:
    texts: dict[str, list[str]] = defaultdict(list)
    for (record, number), value, _ in _datasets(data):
        if record == _APPLICATION and number in _AS_XMP:
            text = decoded(value).strip("\0")
            if number == _DATE_CREATED:
                text = "-".join(part for part in (text[:4], text[4:6], text[6:]) if part.strip("0"))
            texts[_AS_XMP[number]] += [text] if text else []
    return xmp.Packet.of(texts)


def _keeping(data: bytes, wanted: Callable[[int], bool]) -> bytes:
    """Of the application record, those whose number is `wanted`. The envelope is kept."""
    return b"".join(
        whole
        for (record, number), _, whole in _datasets(data)
        if record < _APPLICATION or (record == _APPLICATION and wanted(number))
    )


def _datasets(data: bytes) -> Iterator[tuple[Key, bytes, bytes]]:
    """The record and number of each, its value, and all of its bytes."""
    position = 0
    while position + 5 <= len(data) and data[position] == _MARKER:
        record, number, size = struct.unpack_from(">xBBH", data, position)
        start = position + 5
        if size & 0x8000:  # the length of the length
            start += size & 0x7FFF
            size = int.from_bytes(data[position + 5 : start])
        if start + size > len(data):
            return
        yield (record, number), data[start : start + size], data[position : start + size]
        position = start + size
