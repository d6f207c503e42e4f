"""What OpenCV does not tell about an MP4 or MOV: mirroring, colour, XMP and fragments."""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from allsharp.io import orientation, profiles
from allsharp.io.boxes import Box

_XMP_BOX = bytes.fromhex("BE7ACFCB97A942E89C71999491E3AFAC")
_BT709, _GAMUTS_LEFT_ALONE = 1, (4, 5, 6, 7)  # code points of ITU-T H.273
_SAMPLE_FIELDS = 78  # of a visual sample entry


@dataclass(frozen=True)
class Header:
    orientation: int = 1
    colour: bytes = b""
    """The content of its colr box."""
    xmp: bytes = b""
    is_fragmented: bool = False

    @property
    def icc(self) -> bytes | None:
        """Of the decoded frames. FFmpeg brings wide gamuts and high ranges to BT.709 itself."""
        kind, rest = self.colour[:4], self.colour[4:]
        if kind in (b"nclx", b"nclc") and len(rest) >= 4:
            primaries = rest[1] if rest[1] in _GAMUTS_LEFT_ALONE else _BT709
            transfer = _BT709 if rest[3] in profiles.HIGH_RANGE else rest[3]
            return profiles.from_code_points(primaries, transfer)
        return rest if kind in (b"prof", b"rICC") else None


def read(path: Path) -> Header:
    with path.open("rb") as file:
        whole = Box.whole(file)
        tracks = whole.find(b"moov", b"trak")
        track = next((t for t in tracks if t.content(b"mdia", b"hdlr")[8:12] == b"vide"), None)
        if track is None:
            return Header()
        own, movie = track.content(b"tkhd"), whole.content(b"moov", b"mvhd")
        tables = track.find(b"mdia", b"minf", b"stbl", b"stsd")
        entries = (entry for table in tables for entry in table.after(8).children())
        extras = (box.read() for box in whole.find(b"uuid"))
        packets = (data.removeprefix(_XMP_BOX) for data in extras if data.startswith(_XMP_BOX))
        return Header(
            orientation.of_matrix(_matrix(own, 40) @ _matrix(movie, 36)),
            next((entry.after(_SAMPLE_FIELDS).content(b"colr") for entry in entries), b""),
            next(packets, b"") or whole.content(b"moov", b"udta", b"XMP_"),
            any(whole.find(b"moof")),
        )


def _matrix(header: bytes, start: int) -> orientation.Matrix:
    start += 12 * header.startswith(b"\1")  # version 1 has longer times
    if len(header) < start + 20:
        return np.eye(2)
    return np.reshape(struct.unpack_from(">ii4xii", header, start), (2, 2)) / 65536
