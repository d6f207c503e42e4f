"""A DNG's corrections for its lens: the gain maps among its opcodes."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL.ExifTags import Base

from allsharp.base.pixels import Floats, Pixels
from allsharp.io import ifd

_GAIN_MAP = 9
_OF_THE_LENS = {1: "distortion", 2: "distortion", 3: "vignetting", 14: "distortion"}
_OPCODE, _MAP = struct.Struct(">4I"), struct.Struct(">10I4dI")


@dataclass(frozen=True, eq=False)
class GainMap:
    area: tuple[slice, slice]
    planes: range | None
    """The colours that it is for; None if it is for the samples of a mosaic, whatever they are."""
    spacing: tuple[float, float]
    origin: tuple[float, float]
    """Of its points, like `spacing` as shares of the picture's height and width."""
    gains: Floats
    """(rows, columns, planes)."""

    @classmethod
    def parse(cls, body: bytes, *, on_mosaic: bool) -> Self:
        top, left, bottom, right, plane, planes, down, across, *rest = _MAP.unpack_from(body)
        rows, columns, spacing, origin, depth = *rest[:2], rest[2:4], rest[4:6], rest[6]
        gains = np.frombuffer(body, ">f4", offset=_MAP.size).reshape(rows, columns, depth)
        spacing = [step if n > 1 else 1 for step, n in zip(spacing, (rows, columns), strict=True)]
        finite = np.isfinite(gains).all() and np.isfinite([*spacing, *origin]).all()
        if not (finite and min(*spacing, down, across, gains.size) > 0):
            raise ValueError("its gain map makes no sense")
        return cls(
            (slice(top, bottom, down), slice(left, right, across)),
            None if on_mosaic else range(plane, min(plane + planes, 3)),
            (spacing[0], spacing[1]),
            (origin[0], origin[1]),
            gains.astype(np.float32),
        )

    def plane(self, shape: tuple[int, ...], colour: int) -> Floats:
        """The gains over `area` of a picture."""
        spreads = []
        for axis in (0, 1):
            centres = (np.arange(shape[axis])[self.area[axis]] + 0.5) / shape[axis]
            points = np.arange(self.gains.shape[axis])
            places = ((centres - self.origin[axis]) / self.spacing[axis]).clip(0, points[-1])
            spreads.append(np.maximum(1 - np.abs(places[:, None] - points), 0).astype(np.float32))
        depth = min(colour - self.planes.start if self.planes else 0, self.gains.shape[2] - 1)
        return np.asarray(spreads[0] @ self.gains[..., depth] @ spreads[1].T)


def gain_maps(tags: ifd.Directory, *, is_mosaic: bool) -> list[GainMap]:
    return [
        GainMap.parse(body, on_mosaic=is_mosaic and stage == Base.OpcodeList2)
        for stage, number, body in _opcodes(tags)
        if number == _GAIN_MAP
    ]


def left_undone(tags: ifd.Directory) -> list[str]:
    """The faults of the lens that the file has other corrections for."""
    numbers = {number for _, number, _ in _opcodes(tags)}
    return sorted({fault for number, fault in _OF_THE_LENS.items() if number in numbers})


def apply(maps: list[GainMap], factors: Floats, cell: Pixels | None) -> None:
    """Multiply the (H, W) factors of a mosaic, or without a `cell` those of (H, W, 3) pixels."""
    for each in maps:
        part = factors[each.area]
        if cell is None:
            for colour in range(3) if each.planes is None else each.planes:
                part[..., colour] *= each.plane(factors.shape, colour)
        elif each.planes is None:
            part *= each.plane(factors.shape, 0)
        else:
            rows, columns = (np.arange(factors.shape[a])[each.area[a]] % 2 for a in (0, 1))
            colours = cell.astype(np.uint8)[rows][:, columns]
            for colour in each.planes:
                np.multiply(part, each.plane(factors.shape, colour), part, where=colours == colour)


def _opcodes(tags: ifd.Directory) -> Iterator[tuple[int, int, bytes]]:
    for stage in (Base.OpcodeList2, Base.OpcodeList3):
        data, start = tags.get(stage, ifd.ABSENT).data, 4
        for _ in range(int.from_bytes(data[:4])):
            number, _, _, size = _OPCODE.unpack_from(data, start)
            start += _OPCODE.size + size
            yield stage, number, data[start - size : start]
