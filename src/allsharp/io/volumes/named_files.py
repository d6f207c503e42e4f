"""One file for each plane, placed by its name, as in well_T002_Z003_CH1.tif."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from allsharp.base.pixels import Pixels
from allsharp.errors import InputError
from allsharp.io import pictures
from allsharp.io.calibration import Channel
from allsharp.io.discovery import axes_in_names, wells_in_names
from allsharp.io.frames import Frame
from allsharp.io.volumes.volume import Place, Volume
from allsharp.tiles import Region

Planes = dict[tuple[int, ...], Frame]
"""By their numbers on each axis."""


def volumes(files: Sequence[Path], headers: pictures.Headers) -> tuple[list[Volume], list[str]]:
    """A volume for each remainder of the names, such as a well, and notices."""
    labelled = axes_in_names(files)
    places = {path: _place(path, labelled) for path in files}
    counts = Counter(tuple(place) for place in places.values())
    axes = max(counts, key=lambda labels: (len(labels) * (counts[labels] > 1), counts[labels]))
    fitting = [path for path in files if tuple(places[path]) == axes]
    rests = [labelled.sub("", path.stem).strip("_-. ") for path in fitting]
    if len(set(rests)) == len(rests):  # a running number
        rests = [re.sub(r"\d+", "", rest) for rest in rests]
    groups: dict[str, Planes] = defaultdict(dict)
    for path, rest in zip(fitting, rests, strict=True):
        frame = pictures.only_page(headers, path)
        if (other := groups[rest].setdefault(tuple(places[path].values()), frame)) is not frame:
            raise InputError(f"{path}: names the same plane as {other.name}; leave one out")
    for group in groups.values():
        _check_complete(axes, group)
    found = [volume(axes, group, rest * (len(groups) > 1)) for rest, group in groups.items()]
    notices = _wells_or_channels(fitting, labelled)
    if odd := [path for path in files if tuple(places[path]) != axes]:
        notices.append(
            f"{odd[0]}: left out with {len(odd) - 1} more, since the name does not give "
            f"{' and '.join(axes)}"
        )
    return found, notices


def _wells_or_channels(files: Sequence[Path], labelled: re.Pattern[str]) -> list[str]:
    """A notice of how names such as C01 and C02 were read, where either way makes sense."""
    wells = sorted(wells_in_names(files))
    if len(wells) < 2 or any(well[0] != "C" for well in wells):
        return []
    how = (
        "wells; if they are channels, write CH for C"
        if wells_in_names([Path(labelled.sub("", path.name)) for path in files])
        else "channels; if they are wells, give each a folder"
    )
    return [f"{files[0].parent}: {wells[0]} to {wells[-1]} are taken for {how}"]


def _place(path: Path, labelled: re.Pattern[str]) -> dict[str, int]:
    return {label[0].upper(): int(number) for label, number in labelled.findall(path.stem)}


def _numbers(axes: tuple[str, ...], frames: Planes) -> dict[str, list[int]]:
    return dict(zip(axes, map(sorted, map(set, zip(*frames, strict=True))), strict=True))


def _check_complete(axes: tuple[str, ...], frames: Planes) -> None:
    first = next(iter(frames.values()))
    for key in itertools.product(*_numbers(axes, frames).values()):
        if key not in frames:
            place = ", ".join(f"{axis}={number}" for axis, number in zip(axes, key, strict=True))
            raise InputError(
                f"{first.name}: the file like it for {place} is missing; put it in the same folder"
            )


def volume(axes: tuple[str, ...], frames: Planes, title: str) -> Volume:
    numbers, first = _numbers(axes, frames), next(iter(frames.values()))
    files = tuple(frame.path for frame in frames.values() if frame.path)
    for frame in frames.values():
        if (frame.shape, frame.kind) != (first.shape, first.kind):
            raise InputError(
                f"{frame.name}: differs from {first.name} in size or type; export them alike"
            )

    def read(place: Place, region: Region) -> Pixels:
        return frames[tuple(numbers[axis][place[axis]] for axis in axes)].read(1, region)

    return Volume(
        str(files[0].parent),
        {axis: len(numbers[axis]) for axis in axes},
        first.shape,
        first.dtype,
        read,
        first.channels,
        is_colour=first.roles[:3] == ("colour",) * 3,
        pixel_size=first.pixel_size or (None, None),
        bits=first.bits,
        cheap_regions=all(frame.crop for frame in frames.values()),
        channels=[Channel(f"CH{number}") for number in numbers.get("C", ())],
        title=title,
        files=files,
        metadata=first.metadata,
        orientation=first.orientation,
    )
