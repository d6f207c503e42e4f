"""Levels, and each channel's colour and visibility. They change the screen, and no file."""

import math
import re
import secrets
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from allsharp.errors import OptionError
from allsharp.io.frames import Frames
from allsharp.output.relief.figures import SHOWN_RANGE, channel_colours

_SAMPLED_FRAMES, _SAMPLE_SIDE = 7, 1024
_HEADROOM = 4  # times a channel's range, so that a dim one's slider is not all empty


@dataclass(frozen=True)
class Level:
    """Of one separate channel, or of all the channels of a photograph."""

    name: str
    black: float
    white: float
    least: float
    most: float
    """With `least`, how far the sliders go."""
    colour: str | None = None
    """#rrggbb, for a separate channel."""
    visible: bool = True

    def changed(self, wish: Any) -> Self:
        black, white, colour = float(wish["black"]), float(wish["white"]), str(wish["colour"])
        if not (black < white and math.isfinite(white - black)):
            raise ValueError(wish)
        if self.colour is None:
            return replace(self, black=black, white=white)
        if not re.fullmatch("#[0-9a-f]{6}", colour):
            raise ValueError(wish)
        return replace(self, black=black, white=white, colour=colour, visible=bool(wish["visible"]))


class Look:
    def __init__(self, frames: Frames) -> None:
        self.measure(frames)

    def measure(self, frames: Frames) -> None:
        """A photograph is shown as it is, and separate channels are stretched to their range."""
        if frames.roles[0] == "independent":
            self._set(_of_channels(frames))
        else:
            black, white = map(float, frames.span)
            self._set([Level("", black, white, black, white)])

    def change(self, wishes: list[Any]) -> None:
        try:
            self._set([old.changed(new) for old, new in zip(self.levels, wishes, strict=True)])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise OptionError(
                "the levels are malformed; give each channel a black below its white, and a colour"
            ) from error

    def describe(self) -> dict[str, Any]:
        return {"name": self._name, "levels": list(map(asdict, self.levels))}

    def _set(self, levels: list[Level]) -> None:
        # The name is in the tiles' addresses, so that the browser fetches them again.
        self.levels, self._name = levels, secrets.token_hex(4)


class Looks:
    """Stacks with the same channels share one, so that time points and wells can be compared."""

    def __init__(self) -> None:
        self._known: dict[object, Look] = {}

    def of(self, frames: Frames) -> Look:
        separate = frames.roles[0] == "independent"
        key = frames.kind, frames.channels if separate else frames.paths
        return self._known.get(key) or self._known.setdefault(key, Look(frames))


def _of_channels(frames: Frames) -> list[Level]:
    scale = max(min(frames.shape) // _SAMPLE_SIDE, 1)
    places = np.unique(np.linspace(0, len(frames) - 1, _SAMPLED_FRAMES).round().astype(int))
    samples = (frames.read(place, scale=scale) for place in places.tolist())
    ranges = np.array([np.quantile(each.astype(float), SHOWN_RANGE, (0, 1)) for each in samples])
    colours, levels = channel_colours(frames.channels), []
    for index, channel in enumerate(frames.channels):
        black, white = float(ranges[:, 0, index].min()), float(ranges[:, 1, index].max())
        white = white if white > black else black + 1
        colour = colours[index]
        most = black + _HEADROOM * (white - black)
        if frames.dtype.kind != "f":
            most = min(most, np.iinfo(frames.dtype).max)
        levels.append(
            Level(channel.name, black, white, min(black, 0), most, f"#{bytes(colour).hex()}")
        )
    return levels
