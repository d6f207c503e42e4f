"""What runs in a worker. A job writes only into a folder of its own, which the runner empties."""

import json
import math
import os
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cache, lru_cache
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from allsharp import io
from allsharp.base.files import is_clutter
from allsharp.base.pixels import Pixels
from allsharp.batch.finding import find
from allsharp.batch.found import Contents, Found, Rules, digest
from allsharp.batch.records import Record, seal, side_file
from allsharp.batch.request import Request
from allsharp.batch.tasks import DiskFull, is_disk_full
from allsharp.errors import AllsharpError, InputError, OutputError
from allsharp.fusion.methods import table
from allsharp.io.frames import Frames
from allsharp.io.hashes import sha256
from allsharp.options import Options
from allsharp.options.reading import InputOptions, reading_options
from allsharp.output.outputs import Outputs
from allsharp.output.relief import figures
from allsharp.output.result import Result
from allsharp.output.sources import Exports
from allsharp.recipes import MACHINE_OPTIONS
from allsharp.run import pipeline

THUMBNAIL_SIDE = 320

_KEPT_BYTES = 64 << 20
_STRIP_ROWS = 256


def check(request: Request, source: Path) -> str:
    """Refuse what would fail every stack, and give a digest of all that decides the outputs."""
    if not source.exists():
        raise InputError(f"{source}: a worker cannot see it; use a file system that all share")
    reading, known = reading_options(request.options), signature(pipeline.stack).parameters
    InputOptions(**reading)
    Exports(**{name: n for name, n in request.exports.items() if name.startswith("slab_")})
    given = {name: value for name, value in request.options.items() if name not in reading}
    options = Options(**{name: given[name] for name in given.keys() & vars(Options())})
    options.settled(z_labelled=False)
    Outputs(source, **request.saving)
    settings = {name: value for name, value in given.items() if name not in known}
    if settings or options.device != "cpu":
        table.create(options.method, device=options.device, values=options.values, **settings)
    deciding = {
        name: value
        for name, value in request.options.items()
        if name not in MACHINE_OPTIONS and (name not in known or value != known[name].default)
    }
    return digest([asdict(replace(request, options=deciding)), list(map(sha256, request.files))])


def look(folder: Path, names: Sequence[str], rules: Rules, request: Request) -> Contents:
    return find(folder, names, rules, reading_options(request.options))


def memory_needed(found: Found, request: Request) -> float:
    return pipeline.memory_needed(_open(found, request))


def fuse(
    found: Found,
    record: Record,
    request: Request,
    share: dict[str, Any],
    work: Path,
    done_for: str | None,
) -> tuple[Record, Path] | None:
    """The finished record and where its files wait; None if the inputs still hash to `done_for`.

    `share` holds the threads and the memory that it may take.
    """
    start = time.perf_counter()
    content = digest([sha256(path) for path in found.inputs])
    if content == done_for:
        return None
    frames = _decoded_once(_open(found, request))
    result = pipeline.stack(frames, **(request.options | share))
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
        record, files=files, verdict=verdict, notices=list(result.notices), content=content,
        frames=len(result.sources), seconds=round(time.perf_counter() - start, 3),
    ), staging  # fmt: skip


def _open(found: Found, request: Request) -> Frames:
    reading = reading_options(request.options)
    if found.part is None:
        return io.open_frames(found.inputs, **reading)
    frames: Frames = _stacks(found.inputs, found.stamp, json.dumps(reading))[found.part]
    return frames


@lru_cache(1)  # a plate's stacks come one after another
def _stacks(inputs: tuple[Path, ...], stamp: str, reading: str) -> Sequence[Frames]:
    return io.open_stacks(inputs, **json.loads(reading))


def _decoded_once(frames: Frames) -> Frames:
    """The survey reads a small stack at full size, just as fusing does."""
    size = len(frames) * math.prod(frames.shape) * len(frames.roles) * frames.dtype.itemsize
    if size > _KEPT_BYTES or frames.cheap_regions:
        return frames

    def keeping(decode: Callable[[int], Pixels]) -> Callable[[int], Pixels]:
        kept = cache(decode)
        return lambda scale: kept(scale).copy()  # fusing repairs a decoded frame in place

    return Frames(
        [replace(frame, decode=keeping(frame.decode)) for frame in frames],
        orientation=frames.orientation, notices=frames.notices, options=frames.options,
        calibration=frames.calibration, files=frames.paths,
    )  # fmt: skip


def _write(result: Result, record: Record, request: Request) -> None:
    def place(kind: str, suffix: str = "") -> Path:
        path = record.folder / side_file(kind, record.name, suffix)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    assert record.result
    extras: dict[str, Any] = {
        name: place("reports" if name == "report" else name, f".{ending}")
        for name, ending in request.extras.items()
    }
    result.save(record.result, **(request.saving | extras))
    place("reports", ".json").write_text(json.dumps(result.recipe()))  # indenting is far slower
    place("thumbnails", ".jpg").write_bytes(_thumbnail(result))
    if kinds := request.exports.keys() & {"aligned", "slabs"}:
        folders: dict[str, Any] = {kind: place(kind) for kind in kinds}
        result.export(suffix=record.result.suffix, **(request.exports | folders))


def _thumbnail(result: Result) -> bytes:
    layers, frames = result.layers, result.sources.frames
    # Reading every pixel of a large picture would cost more than the thumbnail is worth.
    step = max(max(layers.whole.shape) // (2 * THUMBNAIL_SIDE), 1)
    strips = layers.whole.strips(step * max(_STRIP_ROWS // step, 1))
    image = np.concatenate([layers.picture(strip)[::step, ::step].copy() for strip in strips])
    if frames.roles[0] == "independent":
        image = figures.composite(image, frames.channels)
    elif image.dtype != np.uint8:
        image = figures.photograph(image)
    return io.encode_picture(figures.shrunk(image, THUMBNAIL_SIDE), ".jpg")
