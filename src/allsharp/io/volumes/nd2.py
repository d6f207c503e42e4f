"""Nikon ND2."""

import os
import re
import warnings
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.errors import import_extra
from allsharp.io.calibration import Acquisition, Channel
from allsharp.io.units import positive, seconds
from allsharp.io.volumes.volume import Place, Volume, evenly
from allsharp.options.reading import InputOptions
from allsharp.tiles import Region

_LARGEST_MAP = 1 << 28
_JULIAN_1970 = 2440587.5
_TRANSMITTED = {"brightfield", "phaseContrast", "diContrast", "transmitDetector"}


def volumes(path: Path, options: InputOptions) -> list[Volume]:
    library = import_extra("nd2", extra="microscopy")
    with library.ND2File(path) as file:
        sizes = dict(file.sizes)
        shape, samples = (sizes.pop("Y", 1), sizes.pop("X", 1)), sizes.pop("S", 1)
        loops = {axis: size for axis, size in sizes.items() if axis != "C"}

        stored = range(file.attributes.sequenceCount) if file.is_legacy else _frame_numbers(path)

        def number(place: Place) -> int:
            return int(np.ravel_multi_index([0, *(place[a] for a in loops)], (1, *loops.values())))

        def read(place: Place, region: Region) -> Pixels:
            # The library maps the file into memory, and closing it gives the pages back.
            with library.ND2File(path) as file:
                planes = file.read_frame(number(place)).reshape(-1, *shape, samples)
                pixels: Pixels = planes[place["C"]][region.slices][
                    ..., ::-1
                ].copy()  # blue is first
                del planes
            return pixels

        def taken(place: Place) -> list[int]:
            held = [z for z in range(sizes["Z"]) if number({**place, "Z": z}) in stored]
            if sizes.get("C", 1) == 1:
                return held
            # Each frame has every channel, so one that was taken once is all zeros in the others.
            with library.ND2File(path) as file:

                def is_lit(z: int) -> bool:
                    planes = file.read_frame(number({**place, "Z": z})).reshape(-1, *shape, samples)
                    return bool(planes[place["C"]].any())

                lit = list(islice(filter(is_lit, held), 2))
            return lit if len(lit) == 1 else held

        volume = Volume(
            str(path),
            sizes,
            shape,
            np.dtype(file.dtype),
            read,
            samples,
            samples == 3,
            cheap_regions=not file.is_legacy and file.attributes.compressionType in (None, "none"),
            bits=file.attributes.bitsPerComponentSignificant,
            taken=taken,
            files=(path,),
        )
        if file.is_legacy:
            return [volume]
        firsts = [number(dict.fromkeys(loops, 0) | {"P": p}) for p in range(sizes.get("P", 1))]
        each = [_acquisition(file, n) if n in stored else Acquisition() for n in firsts]
        return [replace(_calibrated(volume, file), acquisition=lambda at: each[at.get("P", 0)])]


def _acquisition(file: Any, frame: int) -> Acquisition:
    try:
        with warnings.catch_warnings(action="ignore"):
            channels = file.frame_metadata(frame).channels
    except IndexError:  # the file has no table of times, which its pixels do not need
        channels = None
    if not channels:
        return Acquisition()
    scope, stage = channels[0].microscope, channels[0].position.stagePositionUm
    days = channels[0].time.absoluteJulianDayNumber - _JULIAN_1970
    date = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(days) if 0 < days < 1e5 else None
    return Acquisition(
        scope.objectiveName or "",
        positive(scope.objectiveMagnification),
        positive(scope.objectiveNumericalAperture),
        date.isoformat(timespec="seconds") if date else "",
        (stage.y, stage.x) if stage.x or stage.y else None,
    )


def _frame_numbers(path: Path) -> set[int]:
    """By the map of chunks, to which the last bytes point. The library gives zeros for the rest."""
    with path.open("rb") as file:
        file.seek(-8, os.SEEK_END)
        file.seek(int.from_bytes(file.read(), "little"))
        return set(map(int, re.findall(rb"ImageDataSeq\|(\d+)!", file.read(_LARGEST_MAP))))


def _calibrated(volume: Volume, file: Any) -> Volume:
    loops = {loop.type: loop.parameters for loop in file.experiment}
    entries, voxel = file.metadata.channels or [], file.voxel_size()
    sweep = loops.get("ZStackLoop")
    step = sweep and abs(sweep.stepUm) * (1 if sweep.bottomToTop else -1)
    calibrated = entries and all(entries[0].volume.axesCalibrated[:2])
    return replace(
        volume,
        channels=[
            Channel(
                entry.channel.name,
                tuple(entry.channel.color[:3]),
                bool(_TRANSMITTED.intersection(entry.microscope.modalityFlags)),
                excitation=positive(entry.channel.excitationLambdaNm),
                emission=positive(entry.channel.emissionLambdaNm),
            )
            for entry in entries
        ],
        pixel_size=(voxel.y, voxel.x) if calibrated else (None, None),
        z_positions=evenly(step, volume.sizes.get("Z", 1)),
        time_step=_time_step(loops),
    )


def _time_step(loops: dict[str, Any]) -> float | None:
    """An experiment may have several phases, and one without a period runs as fast as it can."""
    phases = [loops["TimeLoop"]] if "TimeLoop" in loops else []
    phases += loops["NETimeLoop"].periods if "NETimeLoop" in loops else []
    steps = [phase.periodMs or phase.periodDiff.avg for phase in phases]
    return seconds(steps[0], "ms") if steps and np.allclose(steps, steps[0], 0.01) else None
