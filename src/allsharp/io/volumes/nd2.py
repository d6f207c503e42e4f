"""Nikon ND2."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.errors import import_extra
from allsharp.io.calibration import Channel
from allsharp.io.volumes.volume import Place, Volume, evenly, seconds
from allsharp.options.reading import InputOptions
from allsharp.tiles import Region

_TRANSMITTED = {"brightfield", "phaseContrast", "diContrast", "transmitDetector"}


def volumes(path: Path, options: InputOptions) -> list[Volume]:
    library = import_extra("nd2", extra="microscopy")
    with library.ND2File(path) as file:
        sizes = dict(file.sizes)
        shape, samples = (sizes.pop("Y", 1), sizes.pop("X", 1)), sizes.pop("S", 1)
        loops = {axis: size for axis, size in sizes.items() if axis != "C"}

        def read(place: Place, region: Region) -> Pixels:
            number = np.ravel_multi_index([0, *(place[a] for a in loops)], (1, *loops.values()))
            # The library maps the file into memory, and closing it gives the pages back.
            with library.ND2File(path) as file:
                planes = file.read_frame(number).reshape(-1, *shape, samples)
                pixels = np.array(planes[place["C"]][region.slices])
                del planes
            return pixels

        volume = Volume(
            str(path),
            sizes,
            shape,
            np.dtype(file.dtype),
            read,
            samples,
            samples == 3,
            cheap_regions=not file.is_legacy and file.attributes.compressionType in (None, "none"),
            files=(path,),
        )
        return [volume if file.is_legacy else _calibrated(volume, file)]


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
            )
            for entry in entries
        ],
        pixel_size=(voxel.y, voxel.x) if calibrated else (None, None),
        z_positions=evenly(step, volume.sizes.get("Z", 1)),
        time_step=seconds(getattr(loops.get("TimeLoop"), "periodMs", None), "ms"),
    )
