"""Cutting volumes into stacks: one for each time point and position."""

import bisect
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from allsharp.base.pixels import Pixels, interleave
from allsharp.errors import InputError
from allsharp.io.calibration import Calibration, Channel
from allsharp.io.frames import Frame, Frames, check_count, check_size
from allsharp.io.guards import guarded
from allsharp.io.selection import select
from allsharp.io.volumes.gaps import Gaps
from allsharp.io.volumes.volume import Place, Volume, axis_names
from allsharp.options.reading import InputOptions
from allsharp.tiles import Region

MAX_STACKS = 1_000_000


class Stacks(Sequence[Frames]):
    """The stacks of some volumes, each made when it is asked for."""

    def __init__(
        self, volumes: Sequence[Volume], options: InputOptions, notices: Sequence[str] = ()
    ) -> None:
        self._options = options
        depths = [_depth_axis(volume, options) for volume in volumes]
        self._volumes = [(n, volumes[n], depth) for n, depth in enumerate(depths) if depth]
        if not self._volumes:
            raise _no_depth(volumes[0], options)
        self._notices = [*notices] + [
            f"{_title(volume, {})}: left out, since it is no z-stack"
            for volume, depth in zip(volumes, depths, strict=True)
            if not depth
        ]
        counts = (math.prod(_remaining(*item[1:]).values()) for item in self._volumes)
        self._starts = [0, *itertools.accumulate(counts)]
        if not 0 < self._starts[-1] <= MAX_STACKS:
            raise InputError(
                f"{volumes[0].name}: {self._starts[-1]:,} stacks are outside the limit of 1 to "
                f"{MAX_STACKS:,}; split it"
            )
        for start in self._starts[:-1]:
            self[start]  # a wrong size, selection or channel is refused before any work

    def __len__(self) -> int:
        return self._starts[-1]

    def __repr__(self) -> str:
        return f"<Stacks: {len(self)} in {len(self._volumes)} image(s), the first {self[0]!r}>"

    def __getitem__(self, index: Any) -> Any:
        number = range(len(self))[index]
        if isinstance(number, range):
            return [self[each] for each in number]
        which = bisect.bisect_right(self._starts, number) - 1
        series, volume, depth = self._volumes[which]
        remaining = _remaining(volume, depth)
        indices = np.unravel_index(number - self._starts[which], tuple(remaining.values()))
        place = dict(zip(remaining, map(int, indices), strict=True))
        count = _channel_count(volume, depth)
        check_size(volume.shape, volume.name, count * volume.samples)
        chosen = select(volume.sizes[depth], self._options, volume.name)
        check_count(len(chosen), volume.name)
        gaps = Gaps.of(volume, depth, _origin(volume, place), count)
        frames = _frames(volume, depth, place, chosen, gaps)
        channels = _channels(volume, depth, gaps)
        names = [channel.name for channel in channels[:: volume.samples]]
        height, width = volume.pixel_size
        calibration = Calibration(
            z_labelled=not depth.isdigit() or self._options.z_axis is not None,
            pixel_size=(abs(height), abs(width)) if height and width else None,
            channels=channels if frames[0].independent else (),
            axes=_all_axes(volume),
            place=place,
            series=series,
            series_name=volume.title,
            well=volume.well,
            time_step=volume.time_step if "T" in place else None,
            acquisition=volume.acquisition(_origin(volume, place)),
        )
        return Frames(
            frames,
            orientation=volume.orientation,
            notices=self._notices + [f"{_title(volume, place)}: {t}" for t in gaps.notices(names)],
            options=self._options,
            calibration=calibration,
            files=volume.files,
        )


def _depth_axis(volume: Volume, options: InputOptions) -> str | None:
    long = [axis for axis, size in volume.sizes.items() if size > 1]
    if options.z_axis is not None:
        wanted = str(options.z_axis)
        names = (wanted, axis_names([wanted, "Y", "X"], None, "")[0]) if wanted[1:] else ()
        wanted_names = {name.casefold() for name in names or (wanted,)}
        return next((axis for axis in volume.sizes if axis.casefold() in wanted_names), None)
    if "Z" in long:
        return "Z"
    return long[0] if len(long) == 1 and long[0].isdigit() else None


def _no_depth(volume: Volume, options: InputOptions) -> InputError:
    axes = ", ".join(f"{axis}={size}" for axis, size in _all_axes(volume).items())
    choices = [f"--z-axis {axis}" for axis, size in volume.sizes.items() if size > 1]
    choices = [choice for choice in choices if choice != "--z-axis C"]  # channels are no depth
    remedy = f"name the one that is depth with {' or '.join(choices)}"
    return InputError(
        f"{volume.name}: has the axes {axes} and no {options.z_axis or 'Z'} to fuse along; "
        + (remedy if choices else "give a z-stack")
    )


def _all_axes(volume: Volume) -> dict[str, int]:
    axes = {**volume.sizes, "Y": volume.shape[0], "X": volume.shape[1], "S": volume.samples}
    return {axis: size for axis, size in axes.items() if size != 1 or axis in ("Y", "X")}


def _remaining(volume: Volume, depth: str) -> dict[str, int]:
    sizes = volume.sizes.items()
    return {axis: size for axis, size in sizes if axis not in (depth, "C") and size != 1}


def _channel_count(volume: Volume, depth: str) -> int:
    return 1 if depth == "C" else volume.sizes.get("C", 1)


def _channels(volume: Volume, depth: str, gaps: Gaps) -> tuple[Channel, ...]:
    count = _channel_count(volume, depth)
    stated = volume.channels if len(volume.channels) == count else [Channel("")] * count
    parts = [f" {sample}" for sample in range(volume.samples)] if volume.samples > 1 else [""]
    return tuple(
        replace(
            channel, name=(channel.name or f"channel {index}") + part, swept=gaps.is_swept(index)
        )
        for index, channel in enumerate(stated)
        for part in parts
    )


def _title(volume: Volume, place: Place) -> str:
    title = f"{volume.name} ({volume.title})" if volume.title else volume.name
    return " ".join([title, *(f"{axis}={index}" for axis, index in place.items())])


def _origin(volume: Volume, place: Place) -> Place:
    return {**dict.fromkeys(volume.sizes, 0), **place}


def _frames(volume: Volume, depth: str, place: Place, chosen: range, gaps: Gaps) -> list[Frame]:
    count, dtype = _channel_count(volume, depth), volume.dtype.newbyteorder("=")
    if dtype.kind not in "uif":
        raise InputError(f"{volume.name}: holds {dtype} values; give integers or floats")
    origin, prefix, present = _origin(volume, place), _title(volume, place), gaps.planes
    if not (indices := [index for index in chosen if index in present]):
        raise InputError(f"{prefix}: lacks all the planes chosen; give other --frames")
    positions = volume.z_positions(origin) if depth == "Z" else None
    if positions is not None and len(positions) != volume.sizes[depth]:
        positions = None
    whole = Region(0, 0, *volume.shape)

    def crop(index: int, channels: Sequence[int], region: Region) -> Pixels:
        places = ({**origin, "C": c, depth: gaps.nearest(c, index)} for c in channels)
        planes = [volume.read(each, region) for each in places]
        if len(channels) == 1:
            return planes[0].astype(dtype, copy=False)
        pixels = np.empty((*region.shape, len(channels) * volume.samples), dtype)
        interleave(
            (one for part in planes for one in np.atleast_3d(part).transpose(2, 0, 1)), pixels
        )
        return pixels

    def frame(index: int, channels: Sequence[int]) -> Frame:
        read = partial(crop, index, channels)
        plane = Frame(
            f"{prefix} plane {index}",
            volume.shape,
            len(channels) * volume.samples,
            dtype,
            lambda scale: read(whole),
            volume.metadata,
            index=index,
            crop=read if volume.cheap_regions else None,
            independent=count > 1 or not volume.is_colour,
            z=None if positions is None else float(positions[index]),
            bits=volume.bits if volume.bits and volume.bits < 8 * dtype.itemsize else None,
        )
        return guarded(plane, volume.files[0] if volume.files else None)

    def only(index: int, channel: int) -> Frame:
        return frame(index, [channel])

    separable = count > 1 and volume.samples == 1
    return [
        replace(frame(index, range(count)), only=partial(only, index) if separable else None)
        for index in indices
    ]
