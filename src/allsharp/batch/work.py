"""What runs in a worker. A job writes only into a folder of its own, which the runner empties."""

import json
import math
import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from allsharp import io
from allsharp.base.files import is_clutter
from allsharp.batch.disk import DiskFull, is_disk_full
from allsharp.batch.finding import find
from allsharp.batch.found import Contents, Found, Rules, Site
from allsharp.batch.records import Record, Standing, seal, side_file
from allsharp.batch.request import Request
from allsharp.errors import AllsharpError, InputError, OutputError
from allsharp.fusion import memory
from allsharp.fusion.methods import table
from allsharp.io import ome
from allsharp.io.frames import Frames
from allsharp.io.hashes import sha256
from allsharp.options import Encoding
from allsharp.options.extras import SERIES_FOLDERS
from allsharp.output.layers import PIECE
from allsharp.output.relief import figures
from allsharp.output.result import Result
from allsharp.run.identity import Identity
from allsharp.tiles import Region

THUMBNAIL_SIDE = 320

_KEPT_BYTES = 64 << 20
_STRIP_ROWS = 256


def check(request: Request, source: Path) -> str:
    """Refuse what would fail every stack, and give a digest of all that decides the outputs."""
    if not source.exists():
        raise InputError(f"{source}: a worker cannot see it; use a file system that all share")
    run = request.run
    options = run.options
    options.settled(z_labelled=False)
    if run.settings or options.device != "cpu":
        table.create(options.method, device=options.device, values=options.values, **run.settings)
    return request.identity([sha256(path) for path in run.files])


def identify(found: Found, request: Request) -> Identity:
    within_files = found.part is not None or found.source in found.inputs
    return request.run_for(found).identity(_open(found, request) if within_files else None)


def look(folder: Path, names: Sequence[str], rules: Rules, request: Request) -> Contents:
    return find(folder, names, rules, request.run.reading)


def memory_needed(found: Found, request: Request) -> float:
    return memory.memory_needed(_open(found, request), request.run.changed(threads=1).options)


def fuse(
    found: Found,
    record: Record,
    request: Request,
    share: dict[str, Any],
    work: Path,
    done: Standing | None,
) -> tuple[Record, Path] | None:
    """The finished record and where its files wait; None if what was `done` still stands.

    `share` holds the threads and the memory that it may take.
    """
    start = time.perf_counter()
    identity = identify(found, request)
    if done and done.content == identity.content and all(map(_is_retouched, done.shrunk)):
        return None
    frames = _decoded_once(_open(found, request))
    result = record.run.changed(**share).stack(frames)
    staging = work / os.urandom(6).hex()
    try:
        staging.mkdir()
        _write(result, replace(record, folder=staging), request)
        written = (p for p in staging.rglob("*") if p.is_file() and not is_clutter(p.name))
        files = {path.relative_to(staging).as_posix(): seal(path) for path in written}
    except (OSError, AllsharpError) as error:
        shutil.rmtree(staging, ignore_errors=True)
        if is_disk_full(error) or is_disk_full(error.__cause__):
            raise DiskFull(record.folder) from error
        if isinstance(error, OSError):
            raise OutputError(f"{record.folder}: cannot be written ({error.strerror})") from error
        raise type(error)(str(error).replace(str(staging), str(record.folder))) from error
    verdict = result.verdict and {key: result.verdict[key] for key in ("grade", "reasons")}
    return replace(
        record,
        files=files,
        verdict=verdict,
        notices=list(result.notices),
        content=identity.content,
        hashes=list(identity.hashes),
        frames=len(frames),  # as the viewer counts them; a notice names any that were left out
        seconds=round(time.perf_counter() - start, 3),
    ), staging


def join(fields: list[tuple[Site, Path]], plate: Path) -> None:
    """Write results, each with its site, as one OME-Zarr plate."""
    results = [io.open_frames(path, z_axis="Z") for _, path in fields]
    series = {name: n for n, name in enumerate(dict.fromkeys(site.field for site, _ in fields))}
    planes = []
    for (site, _), frames in zip(fields, results, strict=True):
        placed = replace(
            frames.calibration,
            series=series[site.field],
            series_name=site.field,
            well=site.well,
            time_step=site.time_step,
        )
        planes.append(replace(ome.Plane.of(frames), calibration=placed))
    with ome.writing(plate, planes) as writer:
        for number, frames in enumerate(results):
            whole = Region(0, 0, *frames.shape)
            for piece in whole.tiles(*PIECE) if frames.cheap_regions else [whole]:
                writer.write(number, frames.read(0, piece), piece)


def _is_retouched(path: Path) -> bool:
    """Whether a file that has shrunk is still a whole picture."""
    try:
        io.open_stacks([path])[-1][-1].read()
    except AllsharpError:
        return False
    return True


def _open(found: Found, request: Request) -> Frames:
    if found.part is None:
        return request.run_for(found).open()
    return _stacks(found.inputs, found.stamp, json.dumps(request.run.reading))[found.part]


@lru_cache(1)  # a plate's stacks come one after another
def _stacks(inputs: tuple[Path, ...], stamp: str, reading: str) -> Sequence[Frames]:
    return io.open_stacks(inputs, **json.loads(reading))


def _decoded_once(frames: Frames) -> Frames:
    """The survey reads a small stack at full size, just as fusing does."""
    size = len(frames) * math.prod(frames.shape) * len(frames.roles) * frames.dtype.itemsize
    if size > _KEPT_BYTES or frames.cheap_regions:
        return frames

    return frames.replaced([replace(f, decode=cache(f.decode), fresh=False) for f in frames])


def _write(result: Result, record: Record, request: Request) -> None:
    def place(kind: str, suffix: str = "") -> Path:
        path = record.folder / side_file(kind, record.name, suffix)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    assert record.result
    extras: dict[str, Any] = {
        name: place("reports" if name == "report" else name, f".{ending}")
        for name, ending in (request.extras | {"report": "html"}).items()
    }
    result.save(record.result, **(request.saving | extras))
    report = json.dumps(result.recipe())  # indenting is far slower
    io.write_bytes(place("reports", ".json"), report.encode())
    io.write_bytes(place("thumbnails", ".jpg"), _thumbnail(result))
    if kinds := request.exports.keys() & SERIES_FOLDERS:
        folders: dict[str, Any] = {kind: place(kind) for kind in kinds}
        encoding = Encoding.among(request.saving)
        result.export(suffix=record.result.suffix, **(request.exports | folders | encoding))


def _thumbnail(result: Result) -> bytes:
    layers = result.layers
    # Reading every pixel of a large picture would cost more than the thumbnail is worth.
    step = max(max(layers.whole.shape) // (2 * THUMBNAIL_SIDE), 1)
    strips = layers.whole.strips(step * max(_STRIP_ROWS // step, 1))
    image = np.concatenate([layers.picture(strip)[::step, ::step].copy() for strip in strips])
    return io.encode_picture(figures.shrunk(result.shown(image), THUMBNAIL_SIDE), ".jpg")
