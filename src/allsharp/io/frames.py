"""A stack of frames that can be read again and again, a frame at a time."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from allsharp.base.pixels import Pixels, block_means, mean_type
from allsharp.errors import InputError
from allsharp.io import levels
from allsharp.io.calibration import Calibration, choose_focus, plain_channels
from allsharp.io.metadata import Metadata
from allsharp.options.reading import InputOptions
from allsharp.tiles import Region

if TYPE_CHECKING:
    from allsharp.io.raw.development import Development

Role = Literal["colour", "alpha", "independent"]

MAX_FRAMES = 10_000
MAX_PIXELS = 2_000_000_000
MAX_CHANNELS = 64
SIZE_TOLERANCE = 0.15
VALUES_AT_ONCE = 1 << 24
"""A reduced read of a larger frame goes piece by piece, if the format allows."""

_BAND = 1024  # rows
_VALUES_SAMPLED, _FEWEST_SAMPLES = 1 << 26, 3  # for black and white
_REMEDY = "export all frames alike or leave this one out"


@dataclass(frozen=True)
class Frame:
    """One frame, as its header describes it."""

    name: str
    shape: tuple[int, int]
    channels: int
    dtype: np.dtype[Any]
    decode: Callable[[int], Pixels] = field(repr=False)
    """Given a scale, (H, W, C) pixels at that scale or, if the decoder cannot, at full size."""
    metadata: Callable[[], Metadata] = field(default=Metadata, repr=False)
    path: Path | None = None
    orientation: int = 1
    is_result: bool = False
    """Whether allsharp wrote it."""
    index: int = 0
    """Its place in the original input, before any frame was left out."""
    crop: Callable[[Region], Pixels] | None = field(default=None, repr=False)
    """Full-size pixels of a region, if they can be had without decoding the rest."""
    only: Callable[[int], Frame] | None = field(default=None, repr=False)
    """One of its channels as a frame, if that can be read without the others."""
    packed: bool = False
    """Whether decoding it takes several times as long as reading its pixels from a disk."""
    reduces: bool = False
    """Whether `decode` makes a reduced picture with less work than `crop` and averaging."""
    fresh: bool = False
    """Whether each reading gives pixels that nobody else holds, which the reader may change."""
    independent: bool = False
    """Whether the channels are separate measurements, not colour and alpha."""
    z: float | None = None
    """The focus position in micrometres."""
    pixel_size: tuple[float, float] | None = None
    """Height and width in micrometres, if its own file states them."""
    bits: int | None = None
    """How many bits of its type the sensor fills, if the file says."""
    notice: str = ""
    """What the user should know of how it is read, to follow its name."""
    development: Development | None = field(default=None, repr=False)
    """Of a RAW frame whose values are still in the camera's colours."""

    def __post_init__(self) -> None:
        check_size(self.shape, self.name, self.channels)

    @property
    def roles(self) -> tuple[Role, ...]:
        separate = self.independent or self.channels > 4
        roles: list[Role] = ["independent" if separate else "colour"]
        roles *= self.channels
        if not separate and self.channels in (2, 4):
            roles[-1] = "alpha"
        return tuple(roles)

    @property
    def kind(self) -> str:
        if self.roles[0] == "independent":
            return f"{self.dtype.name} {self.channels}-channel"
        return f"{self.dtype.name} {('grey', 'grey with alpha', 'RGB', 'RGBA')[self.channels - 1]}"

    def read(self, scale: int = 1, region: Region | None = None) -> Pixels:
        """(H // scale, W // scale, C) pixels, each the mean of a `scale` x `scale` block."""
        whole = Region(0, 0, self.shape[0] // scale, self.shape[1] // scale)
        wanted = whole if region is None else region.grown(0, within=whole)
        modest = math.prod(self.shape) * self.channels <= VALUES_AT_ONCE
        if self.crop is None or (wanted == whole and (modest or self.reduces)):
            pixels = self._clean(self.decode(scale))
            if pixels.shape[:2] == self.shape:
                pixels = block_means(pixels, scale)
            return pixels[wanted.slices]
        if scale == 1:
            return self._clean(self.crop(wanted))
        small = np.empty((*wanted.shape, self.channels), mean_type(self.dtype))
        width = max(VALUES_AT_ONCE // (_BAND * self.channels), _BAND)
        for piece in wanted.tiles(max(_BAND // scale, 1), max(width // scale, 1)):
            pixels = self._clean(self.crop(Region(*(value * scale for value in piece))))
            small[piece.moved(-wanted.top, -wanted.left).slices] = block_means(pixels, scale)
        return small

    def read_channel(self, channel: int, region: Region | None = None) -> Pixels:
        """(H, W, 1) pixels at full size."""
        if self.only:
            return self.only(channel).read(1, region)
        return self.read(1, region)[..., channel, None]

    def _clean(self, pixels: Pixels) -> Pixels:
        if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
            raise InputError(f"{self.name}: holds NaN or infinite values; replace them by numbers")
        if self.roles[-1] == "alpha" and not pixels[..., -1].all():
            pixels = pixels * (pixels[..., -1:] != 0)  # editors leave anything under alpha 0
        return pixels


class Frames(Sequence[Frame]):
    """The frames of one stack, in order. Pixels are decoded when they are read."""

    def __init__(
        self,
        frames: Sequence[Frame],
        *,
        orientation: int = 1,
        notices: Sequence[str] = (),
        options: InputOptions | None = None,
        calibration: Calibration | None = None,
        files: Iterable[Path] = (),
    ) -> None:
        check_count(len(frames), frames[0].name)
        self.options = options or InputOptions()
        if (step := self.options.z_step) is not None:
            frames = [replace(frame, z=frame.index * step) for frame in frames]
        self._frames = tuple(frames)
        self.orientation = orientation
        """The EXIF orientation that turns the result upright."""
        told = {frame.notice: frame.name for frame in reversed(frames) if frame.notice}
        self.notices = tuple(dict.fromkeys((*notices, *(f"{n}: {t}" for t, n in told.items()))))
        self.paths = tuple(dict.fromkeys(filter(None, (*(f.path for f in frames), *files))))
        """Every file of the input, used or not. No output may replace one."""
        # The odd one out is the one to name, so compare with a typical frame.
        by_size = sorted(frames, key=lambda frame: (frame.kind, frame.shape))
        typical = by_size[len(frames) // 2]
        for frame in frames:
            _check_alike(frame, typical)
        self.shape, self.dtype, self.roles = typical.shape, typical.dtype, typical.roles
        self.kind = typical.kind
        self.calibration = calibration or Calibration()
        if size := self.options.pixel_size:
            self.calibration = replace(self.calibration, pixel_size=(size, size))
        elif not self.calibration.pixel_size:
            self.calibration = replace(self.calibration, pixel_size=_common_pixel_size(frames))
        if self.options.refractive_index and self.z_positions is None:
            raise InputError(
                f"{frames[0].name}: has no spacing for --refractive-index to scale; give --z-step"
            )
        self.channels = self.calibration.channels or plain_channels(self.roles)
        self.focus_channels = choose_focus(
            self.channels[: self.colours], self.options.focus_channel, frames[0].path or "the array"
        )
        """The indices of the channels that decide focus."""

    def __len__(self) -> int:
        return len(self._frames)

    def __repr__(self) -> str:
        height, width = self.shape
        facts = [f"{len(self)} x {width} x {height} px {self.kind}"]
        facts += [channel.name for channel in self.calibration.channels]
        facts += [f"{axis}={index}" for axis, index in self.calibration.place.items()]
        return f"<Frames: {', '.join(facts)}, from {self.paths[0] if self.paths else 'an array'}>"

    def __getitem__(self, index: Any) -> Any:
        return self._frames[index]

    @property
    def colours(self) -> int:
        """How many leading channels show the subject; a channel after them is alpha."""
        return len(self.roles) - self.roles.count("alpha")

    @property
    def profiled(self) -> int:
        """How many channels a colour profile could describe."""
        return self.colours if self.roles[0] == "colour" or self.colours == 1 else 0

    @property
    def development(self) -> Development | None:
        return self._frames[0].development

    def developed(self, pixels: Pixels) -> Pixels:
        """(H, W, C) values like those of the frames, as a picture. Only those of RAW change."""
        return self.development.develop(pixels) if self.development else pixels

    def developed_metadata(self, metadata: Metadata) -> Metadata:
        """That of a frame, with the profile of what `developed` gives."""
        if self.development:
            return replace(metadata, icc=self.development.developed_profile)
        return metadata

    @property
    def cheap_regions(self) -> bool:
        """Whether reading a region costs time and memory for about that region only."""
        return all(frame.crop for frame in self._frames)

    @property
    def z_positions(self) -> tuple[float, ...] | None:
        """Each frame's focus position in micrometres. They may be uneven, and may descend."""
        known = tuple(frame.z for frame in self._frames if frame.z is not None)
        return known if len(known) == len(self) else None

    @property
    def decides_apart(self) -> bool:
        """Whether each focus channel chooses its own planes: dyes may lie at different depths."""
        separate = self.roles[0] == "independent" and "S" not in self.calibration.axes
        return separate and self.options.focus_channel is None and len(self.focus_channels) > 1

    @property
    def focus_choice(self) -> str:
        """Which channels decide focus and why, in words."""
        names = ", ".join(self.channels[index].name for index in self.focus_channels)
        if self.options.focus_channel is not None or self.colours == 1:
            return names
        others = [
            c for n, c in enumerate(self.channels[: self.colours]) if n not in self.focus_channels
        ]
        kinds = sorted({"transmitted light" if c.swept else "a single plane" for c in others})
        left_out = f"{' and '.join(kinds)} {'are' if kinds[1:] else 'is'} left out"
        return f"{names} ({left_out if kinds else 'all together'})"

    @property
    def upright_pixel_size(self) -> tuple[float, float] | None:
        size = self.calibration.pixel_size
        return size[::-1] if size and self.orientation > 4 else size

    @cached_property
    def span(self) -> levels.Span:
        """Black and white, for every picture of this stack that is shown or given fewer bits."""
        first = self._frames[0]
        if self.dtype == np.uint8 or (not first.bits and first.metadata().states_white):
            return levels.of_type(self.dtype)
        is_colour = self.roles[:3] == ("colour",) * 3
        return levels.measured(self._samples(), is_colour=is_colour, bits=first.bits)

    def _samples(self) -> Iterator[Pixels]:
        """All of a small stack, and frames spread over a large one."""
        count = max(_VALUES_SAMPLED // (math.prod(self.shape) * self.colours), _FEWEST_SAMPLES)
        stride = max(len(self) // count, 1)
        for frame in self._frames[stride // 2 :: stride]:
            whole = Region(0, 0, *frame.shape)
            for region in whole.tiles(_BAND, 4 * _BAND) if frame.crop else [whole]:
                yield frame.read(1, region)[..., : self.colours]

    def take(self, positions: Iterable[int]) -> Frames:
        """The frames at these positions, in that order."""
        taken = copy.copy(self)
        taken._frames = tuple(self._frames[position] for position in positions)
        vars(taken).pop("span", None)
        return taken

    def replaced(self, frames: Sequence[Frame], options: InputOptions | None = None) -> Frames:
        """Other frames, or the same ones read otherwise, with all else that is known of these."""
        return Frames(
            frames,
            orientation=self.orientation,
            notices=self.notices,
            options=options or self.options,
            calibration=self.calibration,
            files=self.paths,
        )

    def read(self, index: int, region: Region | None = None, scale: int = 1) -> Pixels:
        """Frame `index` as stored, (H, W, C). `region` is in pixels of the reduced picture."""
        return self._frames[index].read(scale, region)


def check_size(shape: tuple[int, int], name: object, channels: int = 1) -> None:
    height, width = shape
    if min(shape) < 1 or height * width > MAX_PIXELS:
        raise InputError(
            f"{name}: {width} x {height} px is outside the limit of 1 pixel to "
            f"{MAX_PIXELS // 10**9} gigapixels; use frames within it"
        )
    if not 0 < channels <= MAX_CHANNELS:
        raise InputError(
            f"{name}: {channels} channels are outside the limit of 1 to {MAX_CHANNELS}; "
            "use frames within it"
        )


def check_count(count: int, name: object) -> None:
    if count > MAX_FRAMES:
        raise InputError(
            f"{name}: {count:,} frames are over the limit of {MAX_FRAMES:,}; "
            "choose some with --frames"
        )


def _common_pixel_size(frames: Sequence[Frame]) -> tuple[float, float] | None:
    sizes = [frame.pixel_size for frame in frames if frame.pixel_size]
    return sizes[0] if len(sizes) == len(frames) and np.allclose(sizes, sizes[0], 1e-3, 0) else None


def _check_alike(frame: Frame, typical: Frame) -> None:
    if frame.kind != typical.kind:
        raise InputError(
            f"{frame.name}: is {frame.kind}, but {typical.name} is {typical.kind}; {_REMEDY}"
        )
    if np.abs(np.log(np.divide(frame.shape, typical.shape))).max() > np.log1p(SIZE_TOLERANCE):
        raise InputError(
            f"{frame.name}: is {frame.shape[1]} x {frame.shape[0]} px, but {typical.name} is "
            f"{typical.shape[1]} x {typical.shape[0]}; {_REMEDY}"
        )
