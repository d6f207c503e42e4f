"""TIFF directories, of which EXIF is made too. Fields keep their type and their bytes.

Pillow and tifffile turn fields into Python values, and do not write back what they read.
"""

import struct
from collections.abc import Callable
from fractions import Fraction
from typing import IO, NamedTuple

import numpy as np

ASCII, SHORT, LONG, RATIONAL, UNDEFINED = 2, 3, 4, 5, 7
BYTE, SIGNED_RATIONAL, LONG8 = 1, 10, 16

_UTF8 = 129
_NUMBERS = {1: "u1", 2: "u1", 3: "u2", 4: "u4", 5: "u4", 6: "i1", 7: "u1", 8: "i2", 9: "i4",
            10: "i4", 11: "f4", 12: "f8", 13: "u4", 16: "u8", 17: "i8", 18: "u8"}  # fmt: skip
_MOST_BYTES = 64 << 20  # of one directory, whose fields could all claim the whole file
_MOST_FIELDS = 65535


class Field(NamedTuple):
    kind: int
    data: bytes
    """Little-endian."""

    @property
    def length(self) -> int:
        return len(self.data) // _size(self.kind)

    @property
    def text(self) -> str:
        return decoded(self.data.partition(b"\0")[0]).strip()

    @property
    def stored(self) -> list[float]:
        """With two numbers for each fraction."""
        values: list[float] = np.frombuffer(self.data, f"<{_NUMBERS[self.kind]}").tolist()
        return values

    @property
    def is_defined(self) -> bool:
        """Whether no fraction in it is over zero, as cameras write what they do not know."""
        return self.kind not in (RATIONAL, SIGNED_RATIONAL) or all(self.stored[1::2])

    @property
    def numbers(self) -> tuple[float, ...]:
        values = self.stored
        if self.kind not in (RATIONAL, SIGNED_RATIONAL):
            return tuple(values)
        pairs = zip(values[::2], values[1::2], strict=True)
        return tuple(above / below if below else 0 for above, below in pairs)


Directory = dict[int, Field]
ABSENT = Field(UNDEFINED, b"")


class Layout(NamedTuple):
    order: str = "<"
    big: bool = False

    @property
    def formats(self) -> tuple[struct.Struct, struct.Struct, struct.Struct]:
        """Of the number of fields, of one field, and of an offset."""
        number, field, offset = ("Q", "HHQ8s", "Q") if self.big else ("H", "HHI4s", "I")
        return tuple(struct.Struct(self.order + each) for each in (number, field, offset))  # type: ignore[return-value]


def text(value: str) -> Field:
    return Field(ASCII, value.encode() + b"\0")


def whole(kind: int, *values: int) -> Field:
    return Field(kind, np.array(values, f"<{_NUMBERS[kind]}").tobytes())


def rational(value: float, *, finest: int = 2**32) -> Field:
    """`finest` is the largest denominator worth having."""
    fitting = max(int((2**32 - 1) / (value + 1)), 1)
    ratio = Fraction(value).limit_denominator(min(fitting, finest))
    return whole(RATIONAL, ratio.numerator, ratio.denominator)


def fractions(kind: int, *values: float) -> Field:
    """Small values, in millionths."""
    return whole(kind, *(part for value in values for part in (round(value * 10**6), 10**6)))


def decoded(data: bytes) -> str:
    """Text of no stated encoding. Other encodings are hardly ever valid as UTF-8."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def read(file: IO[bytes], offset: int, layout: Layout, wanted: Callable[[int], bool]) -> Directory:
    """The `wanted` fields of the directory at `offset`. Those that are damaged are left out."""
    number, entry, pointer = layout.formats
    end, room = file.seek(0, 2), _MOST_BYTES
    if not 0 < offset <= end - number.size:
        return {}
    file.seek(offset)
    rows = file.read(entry.size * min(number.unpack(file.read(number.size))[0], _MOST_FIELDS))
    found: Directory = {}
    for code, stated, length, value in entry.iter_unpack(
        rows[: len(rows) // entry.size * entry.size]
    ):
        kind = ASCII if stated == _UTF8 else stated  # few readers know that type of Exif 3
        if kind not in _NUMBERS or not wanted(code) or not 0 < length * _size(kind) <= room:
            continue
        size, (start,) = length * _size(kind), pointer.unpack(value)
        if size > pointer.size:
            if start + size > end:
                continue
            file.seek(start)
            value, room = file.read(size), room - size
        values = np.frombuffer(value[:size], layout.order + _NUMBERS[kind])
        found.setdefault(code, Field(kind, values.astype(f"<{_NUMBERS[kind]}").tobytes()))
    return found


def pack(directory: Directory, offset: int, *, big: bool = False) -> bytes:
    """A little-endian directory with its values, to be put at `offset`, which is even."""
    number, entry, pointer = Layout(big=big).formats
    start = offset + number.size + len(directory) * entry.size + pointer.size
    rows, values = [number.pack(len(directory))], b""
    for code, field in sorted(directory.items()):
        inline = len(field.data) <= pointer.size
        value = field.data if inline else pointer.pack(start + len(values))
        rows.append(entry.pack(code, field.kind, field.length, value))
        if not inline:
            values += field.data + b"\0" * (len(field.data) % 2)
    return b"".join((*rows, pointer.pack(0), values))


def _size(kind: int) -> int:
    return int(_NUMBERS[kind][1]) * (2 if kind in (RATIONAL, SIGNED_RATIONAL) else 1)
