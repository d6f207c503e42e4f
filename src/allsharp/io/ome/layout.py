"""How fused planes are arranged in a file: an image for each position, with its time points."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.io.calibration import Calibration, Channel
from allsharp.io.frames import Frames
from allsharp.io.metadata import Metadata
from allsharp.tiles import Region

TILE = 512
LARGE = 4096
"""An image with a longer side than this is tiled and gets a pyramid."""

_SMALLEST_LEVEL = 1024


@dataclass(frozen=True)
class Plane:
    """The header of one fused picture."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    channels: tuple[Channel, ...]
    is_colour: bool = False
    """Whether the channels are RGB or RGBA."""
    calibration: Calibration = field(default_factory=Calibration)
    icc: bytes | None = None

    @classmethod
    def of(cls, frames: Frames) -> Plane:
        """What fusing the frames gives, if it is neither cropped nor turned."""
        is_colour = frames.roles[:3] == ("colour",) * 3
        icc = frames[0].metadata().fitted(frames.profiled).icc
        return cls(frames.shape, frames.dtype, frames.channels, is_colour, frames.calibration, icc)


@dataclass
class Image:
    name: str
    plane: Plane
    numbers: list[int] = field(default_factory=list)
    """Which planes it holds, in order of time."""
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def described(self) -> Metadata:
        """The metadata, with the profile and the pixel size of its planes."""
        metadata = replace(self.metadata, icc=self.plane.icc)
        return metadata.calibrated(self.plane.calibration.pixel_size)

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Of the pyramid's levels, each half the one before."""
        shapes = [self.plane.shape]
        while max(shapes[0]) > LARGE and max(shapes[-1]) > _SMALLEST_LEVEL and min(shapes[-1]) > 1:
            shapes.append((shapes[-1][0] // 2, shapes[-1][1] // 2))
        return shapes


class Store(Protocol):
    """A file that is filled in any order. Pixels are (h, w, C)."""

    def write(self, image: int, level: int, time: int, region: Region, pixels: Pixels) -> None: ...
    def read(self, image: int, level: int, time: int, region: Region) -> Pixels: ...
    def finish(self) -> None: ...
    def close(self) -> None: ...


def arrange(planes: Sequence[Plane]) -> list[Image]:
    images: dict[object, Image] = {}
    for number, plane in enumerate(planes):
        calibration = plane.calibration
        place = [f"{axis}={index}" for axis, index in calibration.place.items() if axis != "T"]
        name = printable(" ".join([calibration.series_name, *place]).strip())
        image = images.setdefault(
            (calibration.series, *place), Image(name or f"image {len(images)}", plane)
        )
        image.numbers.append(number)
    return list(images.values())


def printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))
