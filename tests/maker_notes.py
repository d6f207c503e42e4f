"""Maker notes as ExifTool's tables describe them, each as (maker, note)."""

import struct

from PIL import Image
from PIL.ExifTags import IFD, Base


def directory(start, entries, order=">"):
    """`entries` is {code: (type, values)}, and `start` is the offset at which it will lie."""
    table, rest = b"", b""
    for code, (kind, values) in entries.items():
        data = struct.pack(f"{order}{len(values)}{'H' if kind == 3 else 'I'}", *values)
        if len(data) > 4:
            offset = start + 6 + 12 * len(entries) + len(rest)
            data, rest = struct.pack(f"{order}I", offset), rest + data
        table += struct.pack(f"{order}HHI4s", code, kind, len(values), data)
    return struct.pack(f"{order}H", len(entries)) + table + bytes(4) + rest


def olympus(number=0, *, composite=False, kinds=1 << 6, head=b"OLYMPUS\0II\3\0"):
    settings = {0x0600: (3, (5 * bool(number), number, kinds)), 0x0804: (4, (9 * composite, 8))}
    start = len(head) + 18
    main = directory(len(head), {0x2020: (13, (start,))}, "<")
    return "OLYMPUS", head + main + directory(start, settings, "<")


def panasonic(number, mode=3):
    entries = {0x002A: (3, (mode,)), 0x002B: (4, (number,))}
    return "Panasonic", b"Panasonic\0\0\0" + directory(0, entries)


def canon(count, on=1):
    """Its offsets count from the start of the block, so it fits only that of `shoot`."""

    def note(start):
        return directory(start, {0x4053: (4, (16, on, count, 4))})

    tags = Image.Exif()
    tags[Base.Make] = "Canon"
    tags[IFD.Exif] = {Base.DateTimeOriginal: "2024:05:01 10:00:00", IFD.MakerNote: note(0)}
    return "Canon", note(tags.tobytes().index(note(0)) - len(b"Exif\0\0"))
