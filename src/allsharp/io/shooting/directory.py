"""One directory of TIFF tags, read on demand. Pillow takes ten times as long, as it reads all."""

import struct
from contextlib import suppress
from mmap import mmap
from typing import Literal, Self

_SIZES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 13: 4}  # of a value, by its type; otherwise 1
_LONGEST = 256  # bytes of a value: none that is wanted has more


class Directory:
    """What is damaged counts as absent. Offsets count from `base`."""

    def __init__(self, data: bytes | mmap, start: int, base: int, *, little: bool) -> None:
        self.data, self.base, self.little = data, base, little
        self._entries: dict[int, tuple[int, int, int]] = {}
        count = self._number(start, 2) if start > base else 0
        self._end = start + 2 + 12 * count
        with suppress(struct.error):
            table = data[start + 2 : self._end]
            rows = struct.iter_unpack("<HHI4x" if little else ">HHI4x", table)
            for place, (code, kind, length) in enumerate(rows):
                self._entries[code] = _SIZES.get(kind, 1), length, start + 10 + 12 * place

    @classmethod
    def first(cls, data: bytes | mmap, base: int = 0) -> Self:
        """That of the TIFF header at `base`, whatever the maker's magic number."""
        little = data[base : base + 2] == b"II"
        offset = int.from_bytes(data[base + 4 : base + 8], _order(little))
        return cls(data, base + offset, base, little=little)

    def place(self, code: int) -> int:
        """Where the value lies in `data`, or 0."""
        size, length, field = self._entries.get(code, (0, 0, 0))
        return self.base + self._number(field, 4) if size * length > 4 else field

    def text(self, code: int) -> str:
        start, length = self.place(code), self._entries.get(code, (0, 0, 0))[1]
        return self.data[start : start + min(length, _LONGEST)].decode("latin-1").strip("\0 ")

    def number(self, code: int, index: int = 0) -> int:
        """One of a tag's whole numbers, or 0."""
        size, length, _ = self._entries.get(code, (0, 0, 0))
        return self._number(self.place(code) + index * size, size) if index < length else 0

    def below(self, code: int) -> Self:
        """The directory that a tag points to, or holds."""
        is_pointer = self._entries.get(code, (0, 1, 0))[1] == 1
        start = self.base + self.number(code) if is_pointer else self.place(code)
        return type(self)(self.data, start, self.base, little=self.little)

    def following(self) -> Self:
        offset = self._number(self._end, 4) if self._entries else 0
        return type(self)(self.data, self.base + offset, self.base, little=self.little)

    def _number(self, start: int, size: int) -> int:
        return int.from_bytes(self.data[start : start + size], _order(self.little))


def _order(little: bool) -> Literal["little", "big"]:
    return "little" if little else "big"
