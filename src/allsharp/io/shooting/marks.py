"""How cameras mark a focus bracket in their maker notes, by ExifTool's tag tables.

Nikon enciphers its mark, and Sony and Fujifilm have none.
"""

from typing import NamedTuple

from PIL.ExifTags import IFD

from allsharp.io.shooting.directory import Directory

_OLYMPUS_HEADS = {b"OLYMPUS\0": 12, b"OM SYSTEM\0": 16}  # and their lengths
_CAMERA_SETTINGS, _DRIVE_MODE, _STACKED_IMAGE = 0x2020, 0x0600, 0x0804
_BRACKETING, _OF_FOCUS, _FOCUS_STACKED = 5, 1 << 6, 9
_PANASONIC_HEAD = b"Panasonic\0\0\0"
_BURST_MODE, _SEQUENCE_NUMBER, _FOCUS_BURST = 0x002A, 0x002B, 3
_FOCUS_BRACKETING_INFO = 0x4053


class Mark(NamedTuple):
    is_bracket: bool = False
    number: int | None = None
    """Of the shot within its bracket."""
    most: int | None = None
    """The count that was set. The camera stops sooner if focus reaches infinity."""
    is_composite: bool = False
    """Whether the camera fused it from a bracket."""


def read(details: Directory, make: str) -> Mark:
    """From the EXIF directory, which holds the maker note."""
    data, start = details.data, details.place(IFD.MakerNote)
    head = data[start : start + 16] if start else b""
    for name, length in _OLYMPUS_HEADS.items():
        if head.startswith(name):
            little = head[length - 4 : length - 2] == b"II"
            return _olympus(Directory(data, start + length, start, little=little))
    if head.startswith(_PANASONIC_HEAD):
        note = Directory(data, start + len(_PANASONIC_HEAD), details.base, little=details.little)
        marked = note.number(_BURST_MODE) == _FOCUS_BURST
        return Mark(True, note.number(_SEQUENCE_NUMBER) or None) if marked else Mark()
    return canon(details.below(IFD.MakerNote)) if make.startswith("Canon") else Mark()


def canon(note: Directory) -> Mark:
    is_on, count = (note.number(_FOCUS_BRACKETING_INFO, index) for index in (1, 2))
    return Mark(True, most=count or None) if is_on == 1 else Mark()


def _olympus(note: Directory) -> Mark:
    settings = note.below(_CAMERA_SETTINGS)
    if settings.number(_STACKED_IMAGE) == _FOCUS_STACKED:
        return Mark(is_composite=True)
    mode, number, kinds = (settings.number(_DRIVE_MODE, index) for index in range(3))
    return Mark(True, number or None) if mode == _BRACKETING and kinds & _OF_FOCUS else Mark()
