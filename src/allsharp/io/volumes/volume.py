"""Planes on named axes, as every reader describes them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.errors import InputError
from allsharp.io.calibration import Acquisition, Channel
from allsharp.io.metadata import Metadata
from allsharp.tiles import Region

Place = Mapping[str, int]
Positions = Callable[[Place], Sequence[float] | None]

_AXES = {"time": "T", "channel": "C", "channels": "C", "ch": "C", "band": "C", "rgb": "S",
         "sample": "S", "samples": "S", "depth": "Z", "plane": "Z", "pln": "Z", "row": "Y",
         "col": "X", "height": "Y", "width": "X"}  # fmt: skip


@dataclass(frozen=True)
class Volume:
    name: str
    sizes: Mapping[str, int]
    """Every axis but Y, X and the samples of a pixel. Unlabelled ones go by their position."""
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    read: Callable[[Place, Region], Pixels]
    """(h, w, samples) pixels, given an index on every axis. Safe to call from several threads."""
    samples: int = 1
    is_colour: bool = False
    """Whether the samples are RGB or RGBA."""
    cheap_regions: bool = True
    channels: Sequence[Channel] = ()
    """Along C."""
    pixel_size: tuple[float | None, float | None] = (None, None)
    z_positions: Positions = lambda place: None
    time_step: float | None = None
    acquisition: Callable[[Place], Acquisition] = lambda place: Acquisition()
    title: str = ""
    well: str = ""
    files: tuple[Path, ...] = ()
    metadata: Callable[[], Metadata] = Metadata
    orientation: int = 1
    bits: int | None = None
    """How many bits of its type the sensor fills, if the file says."""
    taken: Callable[[Place], Sequence[int]] | None = None
    """For a file that may lack planes: the indices along Z that it holds at the other indices."""


def evenly(step: float | None, count: int) -> Positions:
    return lambda place: [index * step for index in range(count)] if step else None


def hex_colour(text: object) -> tuple[int, int, int] | None:
    """From RRGGBB or #AARRGGBB."""
    try:
        red, green, blue = bytes.fromhex(str(text)[-6:])
    except ValueError:
        return None
    return red, green, blue


def axis_names(labels: Sequence[object], given: str | None, name: object) -> list[str]:
    """One capital letter for each known axis, and its position for each unlabelled one."""
    if given is not None:
        if len(given) != len(labels):
            raise InputError(f"{name}: has {len(labels)} axes; give --axes as many letters")
        labels = given
    names = []
    for position, label in enumerate(map(str, labels)):
        known = _AXES.get(label.lower(), label.upper() if len(label) == 1 else label)
        names.append(str(position) if known in ("", "I", "Q") or "dim_" in known else known)
    if not {"Y", "X"} <= set(names) or len(set(names)) < len(names):
        raise InputError(
            f"{name}: has the axes {', '.join(names)}; name Y, X and each other one once with "
            "--axes, such as ZCYX"
        )
    return names
