"""One file for each plane, named as a vendor's software or `--pattern` has it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from allsharp.errors import InputError
from allsharp.io import discovery, patterns, pictures
from allsharp.io.calibration import Channel
from allsharp.io.frames import Frame
from allsharp.io.volumes import named_files
from allsharp.io.volumes.volume import Volume

_DEEPEST = 3  # folders below the one given, as in plate/date/TimePoint_1/ZStep_1
_PLANE_FOLDERS = ("TimePoint_", "ZStep_")


def volumes(
    paths: Sequence[Path], pattern: str | None, headers: pictures.Headers
) -> tuple[list[Volume], list[str]]:
    """A volume for each field in a folder or among files, and notices. None if no pattern fits."""
    depth = _DEEPEST if pattern is None else max(_DEEPEST, pattern.count("/"))
    anywhere = "/" in (pattern or "")
    is_folder = len(paths) == 1 and paths[0].is_dir()
    files = list(_files(paths[0], depth, anywhere=anywhere)) if is_folder else list(paths)
    found = patterns.planes(files, pattern)
    if not found and pattern is not None:
        example = files[0] if files else paths[0]
        raise InputError(
            f"{example}: does not fit --pattern {pattern}; give one for its whole name"
        )
    fields = patterns.by_field(found)
    used = {plane.path for plane in found}
    odd = [path for path in files if path not in used] if found else []
    notice = f"left out with {len(odd) - 1} more, since it is not named like a plane"
    made = [_volume(field, planes, headers) for field, planes in fields.items()]
    return made, [f"{path}: {notice}" for path in odd[:1]]


def _files(folder: Path, depth: int, *, anywhere: bool) -> Iterator[Path]:
    """Other folders are looked into only where there are no pictures, or if `anywhere`."""
    own = discovery.list_pictures(folder)
    yield from own
    for inner in discovery.list_folders(folder) if depth else ():
        if anywhere or not own or inner.name.startswith(_PLANE_FOLDERS):
            yield from _files(inner, depth - 1, anywhere=anywhere)


def _volume(
    field: patterns.Field, planes: list[patterns.Plane], headers: pictures.Headers
) -> Volume:
    channels = sorted({plane.channel for plane in planes}, key=lambda c: (isinstance(c, str), c))
    frames: dict[tuple[int, ...], Frame] = {}
    taken = defaultdict(list)
    for plane in planes:
        key = plane.time, channels.index(plane.channel), plane.z
        if key in frames:
            raise InputError(
                f"{plane.path}: names the same plane as {frames[key].name}; leave one out, "
                "or give a --pattern with {name} where they differ"
            )
        frames[key] = pictures.only_page(headers, plane.path)
        taken[key[:2]].append(plane.z)
    times, levels = (sorted({key[axis] for key in frames}) for axis in (0, 2))
    if len(taken) < len(times) * len(channels):
        raise InputError(
            f"{planes[0].path}: its field lacks a channel at some time; use allsharp batch"
        )
    return replace(
        named_files.volume(("T", "C", "Z"), frames, field.title),
        channels=[Channel(c if isinstance(c, str) else f"CH{c}") for c in channels],
        well=field.well,
        taken=lambda place: sorted(map(levels.index, taken[times[place["T"]], place["C"]])),
    )
