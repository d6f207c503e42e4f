"""MP4, MOV, HEIC and CR3 files are rows of boxes, which each state their length and may nest."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple, Self

from allsharp.io.guards import check_length

_LARGEST = 16 << 20


class Box(NamedTuple):
    """A stretch of an open file."""

    file: IO[bytes]
    kind: bytes
    start: int
    """Of its content."""
    stop: int

    @classmethod
    def whole(cls, file: IO[bytes]) -> Self:
        return cls(file, b"", 0, file.seek(0, 2))

    def read(self) -> bytes:
        self.file.seek(self.start)
        return self.file.read(min(max(self.stop - self.start, 0), _LARGEST))

    def after(self, fields: int) -> Self:
        """Some boxes have this many bytes of their own before their children."""
        return self._replace(start=self.start + fields)

    def children(self) -> Iterator[Box]:
        position = self.start
        while position < self.stop:
            self.file.seek(position)
            head = self.file.read(16)
            length, kind, start = int.from_bytes(head[:4]), head[4:8], position + 8
            if len(head) >= 8 and not self.kind and position and not kind.isascii():
                return  # a maker's trailer
            if length == 1:
                length, start = int.from_bytes(head[8:]), start + 8
            stop = position + max(length, 8) if length or len(head) < 8 else self.stop
            yield Box(self.file, kind, start, stop)
            position = stop if head else self.stop

    def find(self, kind: bytes, *below: bytes) -> Iterator[Box]:
        """Those at the end of a path of kinds."""
        for child in self.children():
            if child.kind == kind:
                yield from child.find(*below) if below else [child]

    def content(self, *path: bytes) -> bytes:
        """Of the first one found, or nothing."""
        return next((box.read() for box in self.find(*path)), b"")


def check_boxes(path: Path) -> None:
    with path.open("rb") as file:
        check_length(path, max((box.stop for box in Box.whole(file).children()), default=0))
