"""From a folder, files or an array to lazy frames."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from allsharp.base.pixels import Pixels
from allsharp.errors import InputError, OptionError
from allsharp.io import arrays, discovery, orientation, pictures
from allsharp.io.frames import Frames, check_count
from allsharp.io.guards import RawFile, VolumeFile
from allsharp.io.selection import select
from allsharp.io.shooting import rollover
from allsharp.io.spill import unpacked_once
from allsharp.options.reading import RAW_OPTIONS, InputOptions, named_axes

if TYPE_CHECKING:
    from allsharp.io.volumes.volume import Volume

PathLike = str | os.PathLike[str]
Source = PathLike | Sequence[PathLike] | arrays.Array | Sequence[arrays.Array] | Frames

_AFTER_OPENING = {"frames", "focus_channel", "z_step", "pixel_size", "refractive_index"}


def open_frames(source: Source, **input_options: Any) -> Frames:
    """Open one stack, lazily.

    Args:
        source: A folder, a list of files, a multi-page TIFF, a video, a microscope's file or an
            (N, H, W[, C]) array.
        input_options: The fields of `InputOptions`. None stands for the default.
    """
    stacks = open_stacks(source, **input_options)
    first = stacks[0]
    if len(stacks) > 1:
        calibration = first.calibration
        along = [f"{axis}={calibration.axes[axis]}" for axis in calibration.place]
        along += ["several images"] * (stacks[-1].calibration.series != calibration.series)
        raise InputError(
            f"{first.paths[0] if first.paths else 'the array'}: holds {len(stacks)} stacks "
            f"({', '.join(along)}); fuse them with allsharp.stack_to"
            f"{'' if first.paths else ' or allsharp.stack_array'}, "
            "or take them from allsharp.open_stacks"
        )
    return first


def open_stacks(source: Source, **input_options: Any) -> Sequence[Frames]:
    """Every stack in a source, lazily: one for each time point and position.

    The arguments are those of `open_frames`. Each stack's `calibration` gives its place.
    """
    given = {name: value for name, value in input_options.items() if value is not None}
    given = named_axes(source, given)
    if isinstance(source, Frames):
        return [_reopened(source, given)]
    options = InputOptions(**given)
    if arrays.is_array(source):
        return _open_array(source, options)
    items: list[Any] = [source] if isinstance(source, str | os.PathLike) else list(source)  # type: ignore[arg-type]
    if any(map(arrays.is_array, items)):
        return [Frames(arrays.frames(items, options), options=options)]
    return _open_files(discovery.expanded([Path(item) for item in items]), options)


def read_picture(path: PathLike) -> Pixels:
    """One picture, upright, as (H, W, C) in the file's dtype."""
    frame, *others = pictures.frames_of([Path(path)], pictures.Headers(), InputOptions())
    if others:
        raise InputError(f"{path}: holds {len(others) + 1} pages; give a file with one picture")
    return orientation.upright(Frames([frame]).developed(frame.read()), frame.orientation)


def _open_array(array: Any, options: InputOptions) -> Sequence[Frames]:
    labels = arrays.labels_of(array)
    if not (labels or options.axes or options.z_axis is not None or len(array.shape) > 4):
        return [Frames(arrays.frames(array, options), options=options)]
    from allsharp.io.volumes import labelled_arrays

    return _stacks([labelled_arrays.volume(array, labels, options.axes, "the array")], options, [])


def _open_files(paths: list[Path], options: InputOptions) -> Sequence[Frames]:
    headers = pictures.Headers()
    if paths and (options.pattern is not None or discovery.may_be_plate(paths)):
        from allsharp.io.volumes import plates

        fields, odd = plates.volumes(paths, options.pattern, headers)
        if fields:
            return _stacks(fields, options, odd)
    if len(paths) == 1 and paths[0].is_dir() and not discovery.is_zarr(paths[0]):
        found, notices = _in_folder(paths[0], headers, options)
    else:
        found, notices = discovery.named_frames(paths), []
    files, twins = discovery.one_format(found)
    first = files[0]
    notices += twins
    if not isinstance(headers.outcome(first), RawFile):
        notices += _unused_raw_options(options, paths[0])
    if len(files) == 1 and first.suffix.lower() in discovery.VIDEOS:
        from allsharp.io import video

        frames, skipped = video.frames(first, options)
        usual = frames[0].orientation
        notices += skipped
    elif _is_volume(first, headers) or (len(files) == 1 and options.axes):
        from allsharp.io.volumes.readers import volumes

        return _stacks(volumes(files, options), options, notices)
    elif discovery.names_give_axes(files):
        from allsharp.io.volumes import named_files

        named, left_out = named_files.volumes(files, headers)
        return _stacks(named, options, notices + left_out)
    else:
        frames, usual = orientation.agree(
            unpacked_once(pictures.frames_of(files, headers, options))
        )
    return [Frames(frames, orientation=usual, notices=notices, options=options, files=found)]


def _in_folder(
    folder: Path, headers: pictures.Headers, options: InputOptions
) -> tuple[list[Path], list[str]]:
    """The files to use, and notices of the earlier results among them."""
    discovery.refuse_simulation(folder)
    found, *wholes = discovery.folder_contents(folder)
    if not discovery.names_give_axes(found):
        found = rollover.as_taken(found)
        shots = len({path.with_suffix("") for path in found})
        check_count(len(range(shots)[options.selection]), folder)
    results = set(filter(headers.is_result, found))
    fresh = [path for path in found if path not in results]
    if wholes and len(fresh) < 2 and not any(_is_volume(path, headers) for path in fresh):
        return wholes[0], []  # a lone picture beside a z-stack or a video is its preview
    if not fresh:
        return found, []
    return fresh, [f"{p}: left out, since it is an earlier result" for p in found if p in results]


def _is_volume(path: Path, headers: pictures.Headers) -> bool:
    if path.suffix.lower() in discovery.VOLUMES or discovery.is_zarr(path):
        return True
    return isinstance(headers.outcome(path), VolumeFile)


def _stacks(volumes: list[Volume], options: InputOptions, notices: list[str]) -> Sequence[Frames]:
    from allsharp.io.volumes.stacks import Stacks

    return Stacks(volumes, options, notices)


def _unused_raw_options(options: InputOptions, source: Path) -> list[str]:
    return [
        f"{source}: --{name.replace('_', '-')} has no effect, since these are not RAW files"
        for name in RAW_OPTIONS
        if getattr(options, name) != getattr(InputOptions, name)
    ]


def _reopened(frames: Frames, given: dict[str, Any]) -> Frames:
    options = replace(frames.options, **given)
    changed = {name for name in given if getattr(options, name) != getattr(frames.options, name)}
    if late := sorted(changed - _AFTER_OPENING):
        raise OptionError(f"{late[0]} cannot change once frames are open; give it to allsharp.open")
    if not changed:
        return frames
    if "frames" in changed:
        frames = frames.take(select(len(frames), options, "the stack"))
    return frames.replaced(list(frames), options)
