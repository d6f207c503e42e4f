"""What an input says about its channels, its scale and its place among other stacks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from allsharp.errors import InputError

_TRANSMITTED = re.compile(
    r"bright.?field|transmi|(?<![a-z])(bf|dic|dia|phase|tld|trans|t.?pmt|esid)(?![a-z])"
    r"|^(ph[0-3]?|td\d?|tl)$",  # not "pH 9" or "td-Tomato"
    re.IGNORECASE,
)
_RGB = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)}


@dataclass(frozen=True)
class Channel:
    name: str
    colour: tuple[int, int, int] | None = None
    """How it is shown: red, green and blue from 0 to 255."""
    transmitted: bool = False
    """Whether the file marks it as transmitted light."""
    swept: bool = field(default=True, compare=False)
    """Whether it was taken at more than one plane."""
    excitation: float | None = field(default=None, compare=False)
    emission: float | None = field(default=None, compare=False)
    """Wavelengths in nanometres."""
    exposure: float | None = field(default=None, compare=False)
    """In seconds."""


@dataclass(frozen=True)
class Acquisition:
    """How a stack was taken, so far as its file says."""

    objective: str = ""
    magnification: float | None = None
    aperture: float | None = None
    date: str = ""
    """In ISO 8601."""
    stage: tuple[float, float] | None = None
    """Y and X in micrometres."""


@dataclass(frozen=True)
class Calibration:
    """Lengths are in micrometres. What the input does not state is None or empty."""

    z_labelled: bool = False
    """Whether the input, or the user, named the axis that is fused along."""
    pixel_size: tuple[float, float] | None = None
    """Height and width of a pixel."""
    channels: tuple[Channel, ...] = ()
    axes: Mapping[str, int] = field(default_factory=dict)
    """The input's axes with their lengths."""
    place: Mapping[str, int] = field(default_factory=dict)
    """This stack's index on each axis that is neither depth nor channel, such as T."""
    series: int = 0
    """Which of the input's images (stage positions, scenes, wells) it belongs to."""
    series_name: str = ""
    well: str = ""
    """Its row and column on a plate, such as "B/3"."""
    time_step: float | None = None
    """Seconds between time points."""
    acquisition: Acquisition = field(default_factory=Acquisition)


def plain_channels(roles: Sequence[str]) -> tuple[Channel, ...]:
    """Names for channels that the input leaves unnamed."""
    if roles[0] == "independent":
        return tuple(Channel(f"channel {index}") for index in range(len(roles)))
    colours = [Channel(*item) for item in _RGB.items()] if len(roles) > 2 else [Channel("grey")]
    return (*colours, Channel("alpha"))[: len(roles)]


def choose_focus(
    channels: Sequence[Channel], wanted: str | int | None, source: object
) -> tuple[int, ...]:
    """The channel that was asked for or else all of them, less transmitted light if any remain.

    Transmitted light has its contrast peaks on either side of focus, and one stain alone says
    nothing where it is absent. Nor does a channel that was taken at one plane.
    """
    everything = range(len(channels))
    if wanted is None or (wanted == "all" and all(c.name != "all" for c in channels)):
        swept = [index for index in everything if channels[index].swept] or everything
        emitted = (
            index
            for index in swept
            if not (channels[index].transmitted or _TRANSMITTED.search(channels[index].name))
        )
        return tuple(emitted) or tuple(swept)
    text = str(wanted).casefold()
    named = [index for index in everything if channels[index].name.casefold() == text]
    numbered = [index for index in everything if str(index) == text]
    matches = numbered if isinstance(wanted, int) else named or numbered
    if len(matches) != 1:
        listed = ", ".join(f"{index} {channel.name!r}" for index, channel in enumerate(channels))
        problem = "has several channels named" if matches else "has no channel"
        raise InputError(f"{source}: {problem} {wanted!r}; give --focus-channel one of {listed}")
    return (matches[0],)
