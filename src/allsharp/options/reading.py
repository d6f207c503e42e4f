"""How an input is read."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from allsharp.errors import OptionError
from allsharp.options.declaring import CAMERA, MICROSCOPY, Declared, option

WHITE_BALANCES = ("camera", "daylight", "auto")
COLOUR_SPACES = ("srgb", "adobe", "p3", "prophoto", "rec2020")
MAX_STOPS = 8
RAW_OPTIONS = ("white_balance", "raw_exposure", "colour_space")
BEFORE_LOOKS = {"raw_look": "libraw"}
"""How RAW was read by a stored run that does not say."""

_SLICE = re.compile(r"(-?\d{1,9})?:(-?\d{1,9})?(?::(-?\d{1,9})?)?")


def named_axes(source: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords, with `axes` in place of `axis` and `channel_axis`."""
    rest = dict(keywords)
    depth, channels = rest.pop("axis", None), rest.pop("channel_axis", None)
    if depth is None and channels is None:
        return rest
    if not hasattr(source, "shape") or rest.get("axes") or rest.get("z_axis") is not None:
        raise OptionError("axis and channel_axis are for one array, in place of axes and z_axis")
    from allsharp.options.axes import lettered

    return rest | {"axes": lettered(source, depth, channels)}


@dataclass(frozen=True, kw_only=True)
class InputOptions(Declared):
    """The keywords of `allsharp.open`. Every value ends up as plain JSON data."""

    frames: str | slice | None = option(
        None, "Use only these frames, counted from 0; STOP is excluded.", metavar="START:STOP:STEP"
    )
    white_balance: str = option(
        "camera",
        "RAW: one white balance for all frames.",
        metavar=f"[{'|'.join(WHITE_BALANCES)}|R,G,B]",
        suggestions=WHITE_BALANCES,
        section=CAMERA,
    )
    raw_look: str = option(
        "photo",
        "RAW: photo has a camera's brightness and contrast, and flat has no tone curve. "
        "libraw is flat too, and leaves all developing to LibRaw.",
        choices=("photo", "flat", "libraw"),
        section=CAMERA,
    )
    raw_exposure: float = option(
        0.0, "RAW: brighten or darken all frames.", kind=float, metavar="STOPS", section=CAMERA
    )
    colour_space: str = option(
        "srgb", "RAW: the space to develop into.", choices=COLOUR_SPACES, section=CAMERA
    )
    video_frames: str = option(
        "distinct",
        "Video: whether to skip frames that add nothing.",
        choices=("distinct", "all"),
        section=CAMERA,
    )
    z_axis: str | None = option(
        None,
        "The axis to fuse along, where the file labels no Z.",
        metavar="AXIS",
        section=MICROSCOPY,
    )
    axes: str | None = option(
        None,
        "Name the axes of an array or an unlabelled TIFF, such as ZCYX.",
        metavar="LETTERS",
        section=MICROSCOPY,
    )
    pattern: str | None = option(
        None,
        "How the files of a plate are named, such as {well}_f{field}_z{z}_c{channel}.",
        metavar="PATTERN",
        section=MICROSCOPY,
    )
    focus_channel: str | int | None = option(
        None,
        "The channel that decides focus for all, by name or counted from 0, or all together.  "
        "[default: with source values, each decides for itself]",
        metavar="CHANNEL",
        section=MICROSCOPY,
    )
    z_step: float | None = option(
        None,
        "Micrometres from one frame to the next.",
        kind=float,
        metavar="UM",
        section=MICROSCOPY,
    )
    pixel_size: float | None = option(
        None,
        "Micrometres from one pixel to the next.",
        kind=float,
        metavar="UM",
        section=MICROSCOPY,
    )
    refractive_index: float | None = option(
        None,
        "Multiply heights by this: the specimen's index over the immersion medium's.",
        kind=float,
        metavar="FACTOR",
        section=MICROSCOPY,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pattern is not None:
            from allsharp.options.patterns import compiled

            compiled(str(self.pattern))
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
