"""How an input is read. Importing this loads no numerical library, so --help stays quick."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from allsharp.errors import OptionError

WHITE_BALANCES = ("camera", "daylight", "auto")
COLOUR_SPACES = ("srgb", "adobe", "p3", "prophoto", "rec2020")
VIDEO_FRAMES = ("distinct", "all")
MAX_STOPS = 8

_SLICE = re.compile(r"(-?\d{1,9})?:(-?\d{1,9})?(?::(-?\d{1,9})?)?")


@dataclass(frozen=True)
class InputOptions:
    """The keyword options of `allsharp.open`. Every value ends up as plain JSON data."""

    frames: str | slice | None = None
    """Which frames to use: a slice or "START:STOP:STEP", counted from 0, STOP excluded."""
    white_balance: str = "camera"
    """RAW: one of `WHITE_BALANCES`, or the multipliers "R,G,B"."""
    raw_exposure: float = 0.0
    """RAW: brightening in stops."""
    colour_space: str = "srgb"
    """RAW: one of `COLOUR_SPACES`."""
    video_frames: str = "distinct"
    """Video: "distinct" skips frames that add nothing."""
    z_axis: str | None = None
    """The axis to fuse along, where the input labels no Z."""
    axes: str | None = None
    """A letter for each axis of an array or of an unlabelled TIFF, such as "TZCYX"."""
    focus_channel: str | int | None = None
    """The name or index of the channel that decides focus."""
    z_step: float | None = None
    """Micrometres from one frame to the next."""
    pixel_size: float | None = None
    """Micrometres from one pixel to the next."""
    refractive_index: float | None = None
    """A factor on heights: the specimen's refractive index over the immersion medium's."""

    def __post_init__(self) -> None:
        if isinstance(self.frames, slice):
            parts = (self.frames.start, self.frames.stop, self.frames.step)
            text = ":".join("" if part is None else str(part) for part in parts)
            object.__setattr__(self, "frames", text)
        if self.selection.step == 0:
            raise OptionError(f"frames is {self.frames!r}; give a STEP other than 0")
        if self.white_balance not in WHITE_BALANCES and self.multipliers is None:
            raise OptionError(
                f"white_balance is {self.white_balance!r}; choose one of "
                f"{', '.join(WHITE_BALANCES)} or give multipliers such as 2.1,1,1.5"
            )
        if not abs(self.raw_exposure) <= MAX_STOPS:
            raise OptionError(
                f"raw_exposure is {self.raw_exposure}; give -{MAX_STOPS} to {MAX_STOPS} stops"
            )
        for name, choices in (("colour_space", COLOUR_SPACES), ("video_frames", VIDEO_FRAMES)):
            if (value := getattr(self, name)) not in choices:
                raise OptionError(f"{name} is {value!r}; choose one of {', '.join(choices)}")
        if self.z_step is not None and not 0 < abs(self.z_step) < math.inf:
            raise OptionError(f"z_step is {self.z_step}; give the spacing in micrometres")
        for name in ("pixel_size", "refractive_index"):
            if (value := getattr(self, name)) is not None and not 1e-6 <= value <= 1e6:
                raise OptionError(f"{name} is {value}; give a number from 0.000001 to 1,000,000")

    @property
    def selection(self) -> slice:
        if self.frames is None:
            return slice(None)
        if not (parts := _SLICE.fullmatch(str(self.frames).replace(" ", ""))):
            raise OptionError(f"frames is {self.frames!r}; give START:STOP:STEP, such as 10:40:2")
        return slice(*(None if part is None else int(part) for part in parts.groups()))

    @property
    def multipliers(self) -> tuple[float, ...] | None:
        """The white balance, if it is given as three numbers."""
        try:
            values = tuple(map(float, str(self.white_balance).split(",")))
        except ValueError:
            return None
        return values if len(values) == 3 and all(0 < v < math.inf for v in values) else None


def reading_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of some keywords that are fields of `InputOptions`."""
    return {f.name: options[f.name] for f in fields(InputOptions) if f.name in options}


def taken_for_reading(options: dict[str, Any]) -> dict[str, Any]:
    """The same, removed from the keywords."""
    return {name: options.pop(name) for name in reading_options(options)}
