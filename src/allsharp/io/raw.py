"""Camera RAW, through LibRaw. Every frame is developed with the settings of the middle one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.errors import InputError, import_extra
from allsharp.io import profiles, raw_container
from allsharp.io.frames import Frame, check_size
from allsharp.io.guards import blaming, guarded
from allsharp.io.metadata import Metadata
from allsharp.io.spill import Spill
from allsharp.options.reading import InputOptions

_ORIENTATIONS = {0: 1, 1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}  # from LibRaw's flips


def frames(paths: Sequence[Path], options: InputOptions) -> list[Frame]:
    headers = [_header(path) for path in paths]
    middle = len(paths) // 2
    settings = _settings(paths[middle], options)
    spill = Spill()
    # Only developing shows the size that a diagonal or non-square sensor gives.
    models: dict[tuple[int, int], Frame] = {}
    found: dict[int, Frame] = {}
    for index in (middle, *range(middle), *range(middle + 1, len(paths))):
        path, (sensor, orientation) = paths[index], headers[index]
        if sensor in models:
            frame = replace(
                models[sensor], name=str(path), decode=partial(_develop, path, settings)
            )
            frame = spill.once(guarded(frame, path))
        else:
            frame = models[sensor] = _developed(path, settings, spill)
        metadata = partial(_metadata, path, options.colour_space, grey=frame.channels == 1)
        found[index] = replace(frame, path=path, orientation=orientation, metadata=metadata)
    return [found[index] for index in range(len(paths))]


@contextmanager
def open_raw(path: Path) -> Iterator[Any]:
    rawpy = import_extra("rawpy", extra="raw")
    with blaming(path), rawpy.RawPy() as raw:
        try:
            raw.open_file(str(path))
            yield raw
        except rawpy.LibRawFileUnsupportedError as error:
            raise InputError(
                f"{path}: is not a kind of RAW that LibRaw knows; convert it to DNG"
            ) from error


def _header(path: Path) -> tuple[tuple[int, int], int]:
    with blaming(path):
        raw_container.check_whole(path)
    with open_raw(path) as raw:
        sizes = raw.sizes
    check_size((sizes.raw_height, sizes.raw_width), path)
    return (sizes.height, sizes.width), _ORIENTATIONS.get(sizes.flip, 1)


def _settings(model: Path, options: InputOptions) -> dict[str, Any]:
    space = profiles.SPACES[options.colour_space]
    return {
        "user_wb": _white_balance(model, options),
        "output_color": import_extra("rawpy", extra="raw").ColorSpace[space.libraw],
        "gamma": space.curve,
        "bright": 2.0**options.raw_exposure,
        "output_bps": 16,
        "user_flip": 0,
        # Left alone, these two make each frame's brightness depend on its content.
        "no_auto_bright": True,
        "adjust_maximum_thr": 0,
    }


def _white_balance(model: Path, options: InputOptions) -> list[float]:
    with open_raw(model) as raw:
        gains = options.multipliers or raw.daylight_whitebalance
        if options.white_balance == "auto":
            raw.postprocess(half_size=True, use_auto_wb=True)
            gains = raw.auto_whitebalance
        elif options.white_balance == "camera" and min(raw.camera_whitebalance[:3]) > 0:
            gains = raw.camera_whitebalance
    red, green, blue, second_green = (*gains, 0)[:4]
    return [red, green, blue, second_green or green]


def _develop(path: Path, settings: dict[str, Any], scale: int = 1) -> Pixels:
    with open_raw(path) as raw:
        return np.atleast_3d(raw.postprocess(**settings))


def _developed(path: Path, settings: dict[str, Any], spill: Spill) -> Frame:
    pixels = _develop(path, settings)
    height, width, channels = pixels.shape
    read = spill.store(pixels)
    return Frame(
        str(path), (height, width), channels, pixels.dtype, lambda _: read(None), crop=read
    )


def _metadata(path: Path, space: str, *, grey: bool) -> Metadata:
    with open_raw(path) as raw:
        return raw_container.metadata(path, raw, space, grey=grey)
