"""Which stacks one folder holds: z-stack files, planes named by axis, or runs of pictures."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from allsharp import io
from allsharp.batch import grouping
from allsharp.batch.found import SINGLE, Contents, Found, Rules, Site
from allsharp.batch.grouping import Group
from allsharp.batch.shots import Shot, read_shot
from allsharp.errors import AllsharpError, InputError
from allsharp.io import discovery, patterns
from allsharp.io.calibration import Calibration
from allsharp.io.hashes import stamp
from allsharp.io.shooting import rollover
from allsharp.run.identity import digest

_PICTURES = discovery.PICTURES | discovery.HEIC | discovery.RAW
_OME = ".ome.tif"
_ENDING = re.compile(r"(\.ome)?\.\w+$", re.IGNORECASE)


def find(folder: Path, names: Sequence[str], rules: Rules, reading: dict[str, Any]) -> Contents:
    """The stacks among the files of these names. `reading` holds options of `allsharp.open`."""
    if not names:
        discovery.list_pictures(folder)  # raises, with the reason why it could not be listed
    files = rollover.as_taken(discovery.naturally([folder / name for name in names]))
    pictures, videos, tiffs, unsupported = (
        [path for path in files if discovery.is_among(path, suffixes)]
        for suffixes in (_PICTURES, discovery.VIDEOS, discovery.TIFFS, discovery.UNSUPPORTED)
    )
    paged = [shot for shot in map(read_shot, tiffs) if shot.is_stack]
    wholes = [p for p in files if discovery.is_among(p, discovery.VOLUMES) or discovery.is_zarr(p)]
    wholes += [shot.path for shot in paged if not shot.is_result]
    if len(pictures) < 2:  # among a camera's pictures, a video is only a film
        wholes, videos = [*wholes, *videos], []
    stacks = list(_in_files(wholes, reading))
    taken = {*(shot.path for shot in paged), *(p for s in stacks if not s.part for p in s.inputs)}
    twins = defaultdict(list)
    for path in pictures or unsupported:
        if path not in taken:
            twins[path.with_suffix("")].append(path)
    singles = [path for paths in twins.values() for path in paths]
    if planes := patterns.planes(singles, reading.get("pattern")):
        rest = _of_plate(folder, planes, singles, rules, reading.get("pattern"))
    else:
        rest = _in_pictures(folder, twins, rules, reading)
    films = dict.fromkeys(videos, "a video among pictures")
    return replace(rest, stacks=[*stacks, *rest.stacks], left_alone=rest.left_alone | films)


def _of_plate(
    folder: Path,
    planes: list[patterns.Plane],
    pictures: list[Path],
    rules: Rules,
    pattern: str | None,
) -> Contents:
    contents, used = Contents(), {plane.path for plane in planes}
    contents.left_alone.update((p, "not named like a plane") for p in pictures if p not in used)
    for title, sweep in patterns.sweeps(planes):
        inputs, count = tuple(plane.path for plane in sweep), len({plane.z for plane in sweep})
        if count < max(rules.min_frames, 2):
            why = "no z-stack" if count == 1 else f"{count} planes, fewer than --min-frames"
            contents.left_alone.update(dict.fromkeys(inputs, why))
            continue
        pixels = read_shot(inputs[0]).pixels
        found = Found(title or folder.name, folder, inputs, frames=count, suffix=_OME)
        site = _site_by_name(sweep[0], pattern)
        contents.stacks.append(replace(found, pixels=pixels, stamp=_stamp(inputs), site=site))
    return contents


def _site_by_name(plane: patterns.Plane, pattern: str | None) -> Site | None:
    """The plate is the folder above all those whose names tell something of the plane."""

    def tells_nothing(folder: Path) -> bool:
        found = patterns.planes([Path(folder.anchor, plane.path.relative_to(folder))], pattern)
        return [replace(each, path=plane.path, root=plane.root) for each in found] == [plane]

    if not (field := plane.field).well:
        return None
    plate = next(filter(tells_nothing, plane.path.parents)), field.name
    return Site(plate, field.well, field.title, plane.time)


def _in_pictures(
    folder: Path, twins: dict[Path, list[Path]], rules: Rules, reading: dict[str, Any]
) -> Contents:
    """`twins` are the files of each shot, such as its RAW and its JPEG."""

    def files(shots: list[Shot]) -> tuple[Path, ...]:
        return tuple(path for shot in shots for path in twins[shot.path.with_suffix("")])

    cheapest = (
        min(paths, key=lambda p: p.suffix.lower() not in discovery.JPEGS)
        for paths in twins.values()
    )
    shots = [shot for shot in map(read_shot, cheapest) if not shot.is_result]
    timed = 2 * sum(shot.time is not None for shot in shots) > len(shots)
    contents, told = Contents(), rules.splitting
    if not shots:
        return contents
    if sweeps := _by_plane_names(shots):
        groups = [Group(planes, "") for planes in sweeps.values()]
    elif discovery.names_give_axes(paths := [shot.path for shot in shots]):
        return Contents(list(_opened(folder.name, folder, paths, reading)))
    elif told.gap is not None and not timed and len(shots) > 1:
        error = f"{folder}: its pictures have no capture times for --split-gap; use --split-every"
        return Contents([Found(folder.name, folder, files(shots), error=error)])
    elif rules.is_flat or timed or told.overrules:
        groups = grouping.split(shots, told, timed=timed)
        if series := [group.shots for group in groups if group.refusal != grouping.COMPOSITE]:
            # A count that starts in the folder before shifts every stack in this one.
            opening = [shot for run in series for shot in run] if told.every else series[0]
            contents = Contents(opening=files(opening), closing=files(series[-1]))
    else:
        groups = [Group(shots, "it is the whole folder, and has no capture times")]
    for group, title in zip(groups, sweeps or [""] * len(groups), strict=True):
        members = group.shots
        if refusal := group.refusal or _too_few(members, rules.min_frames):
            contents.left_alone.update((shot.path, refusal) for shot in members)
            continue
        if len(groups) == 1 and not rules.is_filling:  # just as `allsharp stack` takes the folder
            members, title = shots, folder.name
        found = _of_shots(title or members[0].path.stem, members, list(files(members)))
        is_last = bool(sweeps) or group is groups[-1]
        contents.stacks.append(replace(found, is_last=is_last, ending=group.ending))
    return contents


def _too_few(shots: list[Shot], least: int) -> str | None:
    if len(shots) >= least or any(shot.is_damaged for shot in shots):
        return None
    return SINGLE if len(shots) == 1 else f"{len(shots)} frames, fewer than --min-frames"


def _of_shots(title: str, shots: list[Shot], inputs: list[Path]) -> Found:
    times = [shot.time for shot in shots if shot.time is not None]
    endings = Counter(path.suffix.lower() for path in discovery.one_format(inputs)[0])
    usual = endings.most_common(1)[0][0]
    suffix = ".jpg" if usual in discovery.JPEGS else ".png" if usual in (".png", ".bmp") else ".tif"
    planes = len(set(map(_plane, shots))) if all(map(_plane, shots)) else len(shots)
    has_channels = planes < len(shots) and discovery.names_give_axes(inputs)
    return Found(
        title,
        inputs[0].parent,
        tuple(inputs),
        frames=planes if has_channels else len(shots),
        suffix=_OME if has_channels else suffix,
        shot=(min(times), max(times)) if times else None,
        pixels=max(shot.pixels for shot in shots),
        stamp=_stamp(inputs),
    )


def _stamp(files: Sequence[Path]) -> str:
    stamps = []
    for path in files:
        with suppress(InputError):  # the stack's job will name the file
            stamps += [(path.name, *facts) for facts in stamp(path)]
    return digest(stamps)


def _by_plane_names(shots: list[Shot]) -> dict[str, list[Shot]]:
    """Files such as B03_T002_Z005_CH1.tif, by what remains of the name without Z and channel."""
    planes = [shot for shot in shots if _plane(shot)]
    axes = discovery.axes_in_names([shot.path for shot in planes])
    sweeps = defaultdict(list)
    for shot in planes:
        rest = axes.sub(lambda match: match[0] * (match[1] in "tT"), shot.path.stem)
        sweeps[re.sub(r"([-_. ])[-_. ]+", r"\1", rest).strip("-_. ")].append(shot)
    if 2 * len(planes) <= len(shots) or 2 * len(sweeps) > len(planes):  # or a running number
        return {}
    return {**sweeps, **{shot.path.name: [shot] for shot in shots if not _plane(shot)}}


def _plane(shot: Shot) -> str:
    """The Z number in its name, if there is one."""
    labelled = discovery.AXES.findall(shot.path.stem)
    return next((number for label, number in labelled if label in "zZ"), "")


def _in_files(files: list[Path], reading: dict[str, Any]) -> Iterator[Found]:
    taken: set[Path] = set()
    for path in files:
        if path not in taken:  # an OME-TIFF may have companions
            stacks = list(_opened(_ENDING.sub("", path.name), path, [path], reading))
            taken.update(stacks[0].inputs)
            yield from stacks


def _opened(
    title: str, source: Path, files: list[Path], reading: dict[str, Any]
) -> Iterator[Found]:
    """The stacks in files that have to be opened to tell."""
    try:
        stacks = io.open_stacks(files, **reading)
        facts = [(each.calibration, len(each), each.shape, each.paths) for each in stacks]
    except AllsharpError as error:
        yield Found(title, source, tuple(files), stamp=_stamp(files), error=str(error))
        return
    companions = (path for paths in dict.fromkeys(fact[3] for fact in facts) for path in paths)
    inputs = tuple(dict.fromkeys((*files, *companions)))
    stamped = _stamp(inputs)
    suffix = _OME if stacks[0].calibration.z_labelled else ".tif"
    suffix = ".jpg" if discovery.is_among(source, discovery.VIDEOS) else suffix
    several, series = len(facts) > 1, stacks[-1].calibration.series != stacks[0].calibration.series
    for part, (known, count, (height, width), _) in enumerate(facts):
        image, place = _label(known)
        field = "_".join([image, *(f"{axis}{n}" for axis, n in known.place.items() if axis != "T")])
        site = Site((source, ""), known.well, field, known.place.get("T", 0), known.time_step)
        name = "_".join(filter(None, (title, image * series, place * several)))
        yield Found(
            name,
            source,
            inputs,
            part=part if several else None,
            frames=count,
            suffix=suffix,
            pixels=height * width,
            stamp=stamped,
            site=site if known.well else None,
        )


def _label(known: Calibration) -> tuple[str, str]:
    """Its image, such as B3_0 for a field of a well, and its place, such as T002."""
    image = known.series_name or known.well or f"S{known.series}"
    image = re.sub(r"^([A-Za-z]+)/(\d+)", r"\1\2", image).replace("/", "_")
    widths = {axis: len(str(known.axes.get(axis, 1) - 1)) for axis in known.place}
    return image, "_".join(f"{axis}{n:0{widths[axis]}}" for axis, n in known.place.items())
