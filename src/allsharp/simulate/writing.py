"""Simulated stacks on disk, in a layout that `allsharp evaluate` reads."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from allsharp import io
from allsharp.base.files import folded, move, scratch_folder
from allsharp.base.pixels import quantise
from allsharp.base.progress import Progress, Stage
from allsharp.base.workers import Workers
from allsharp.errors import OptionError, OutputError
from allsharp.io.discovery import PICTURES, is_among
from allsharp.options import check_choice
from allsharp.simulate.camera import encode_jpeg
from allsharp.simulate.simulation import Simulation
from allsharp.version import __version__

FORMAT_VERSION = 1
MAX_SCENES = 100_000

_RECORD = "simulation.json"
_BESIDE_FRAMES = ("truth.png", "truth.dng", "depth.png", "motion.json", _RECORD)
_PIXELS_IN_FLIGHT = 32_000_000


def write_scenes(
    folder: str | Path,
    make: Callable[[int], Simulation],
    *,
    count: int = 1,
    raw: str | None = None,
    overwrite: bool = False,
    inputs: Sequence[Path] = (),
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[Path]:
    """Write `make(0)` into `folder`, or `count` scenes into numbered folders in it.

    Each scene appears only once all of it is rendered. `overwrite` replaces the files of an
    earlier simulation, and never any other file, nor one of `inputs`. Gives the scenes' folders.
    With `raw` as "plain" or "lossless", the frames are Bayer DNGs.
    """
    check_choice("raw", raw, (None, "plain", "lossless"))
    if not 1 <= count <= MAX_SCENES:
        raise OptionError(f"count must be from 1 to {MAX_SCENES}, not {count}")
    folder = Path(folder)
    places = [folder] if count == 1 else [folder / name for name in _numbered(count)]
    try:
        protected = {folded(str(path.resolve())) for path in inputs}
        for place in places:
            _check(place, overwrite, protected)
        # Describing a scene is cheap, and refuses bad options before anything is written.
        stage = Stage(progress, "rendering", sum(len(make(index)) for index in range(count)))
        with Workers(threads) as workers:
            for index, place in enumerate(places):
                _write(place, make(index), raw, workers, stage)
    except OSError as error:
        reason = error.strerror or error
        raise OutputError(
            f"{folder}: cannot be written ({reason}); choose another place"
        ) from error
    return places


def _numbered(count: int) -> list[str]:
    digits = max(len(str(count - 1)), 2)
    return [f"{index:0{digits}}" for index in range(count)]


def _scene_files(place: Path) -> list[Path]:
    """The files in `place` that have the names a simulation gives. The record comes last."""
    frames = [p for p in sorted(place.glob("frames/*")) if is_among(p, PICTURES | {".dng"})]
    return frames + [place / name for name in _BESIDE_FRAMES if (place / name).exists()]


def _check(place: Path, overwrite: bool, protected: set[str]) -> None:
    for path in (place.parent, place, place / "frames"):
        if path.exists() and not path.is_dir():
            raise OutputError(f"{path}: is not a folder; choose another place")
    for path in _scene_files(place):
        ours = path.name in _BESIDE_FRAMES or path.stem.isdecimal()
        if not (ours and (place / _RECORD).is_file()):
            raise OutputError(f"{path}: is not part of a simulation; choose another folder")
        if folded(str(path.resolve())) in protected:
            raise OutputError(f"{path}: is one of the inputs; choose another folder")
        if not overwrite:
            raise OutputError(f"{place}: holds a simulation; choose another or pass --overwrite")


def _write(
    place: Path, simulation: Simulation, raw: str | None, workers: Workers, stage: Stage
) -> None:
    nearest = next(path for path in (place, *place.parents) if path.is_dir())
    with scratch_folder(nearest) as draft:
        _render(draft, simulation, raw, workers, stage)
        (place / "frames").mkdir(parents=True, exist_ok=True)
        # The record is replaced first and never removed, so the folder stays recognisably ours.
        for path in _scene_files(place):
            if path.name != _RECORD:
                path.unlink()
        for path in reversed(_scene_files(draft)):
            move(path, place / path.relative_to(draft))


def _render(
    draft: Path, simulation: Simulation, raw: str | None, workers: Workers, stage: Stage
) -> None:
    camera = simulation.camera
    depth_scale = next(s for s in (1000, 100, 10, 1) if s * (camera.frames - 1) < 2**16)
    io.write_picture(draft / "truth.png", simulation.truth)
    depth = quantise(simulation.depth * depth_scale, np.uint16)
    io.write_picture(draft / "depth.png", depth)
    if raw:
        (draft / "truth.dng").write_bytes(simulation.raw_truth())
    ending = "dng" if raw else "jpg" if camera.jpeg else "png"

    def encoded(index: int) -> bytes:
        if raw:
            return simulation.raw_frame(index, compressed=raw == "lossless")
        pixels = simulation.frame(index, compressed=False)
        return (
            encode_jpeg(pixels, camera.jpeg) if camera.jpeg else io.encode_picture(pixels, ".png")
        )

    height, width = simulation.size
    at_once = min(workers.threads, max(_PIXELS_IN_FLIGHT // (height * width), 1))
    frames = workers.stream(encoded, range(camera.frames), ahead=max(at_once - 1, 1))
    (draft / "frames").mkdir()
    for name, data in zip(_numbered(camera.frames), frames, strict=True):
        (draft / "frames" / f"{name}.{ending}").write_bytes(data)
        stage.advance()

    motion = {
        "truth_to_frame": simulation.transforms.tolist(),
        "linear_gain": simulation.gains.tolist(),
    }
    record = {
        "allsharp": __version__,
        "kind": simulation.kind,
        "seed": int(simulation.seed),
        "width": width,
        "height": height,
        "camera": asdict(camera),
        "depth_scale": depth_scale,
        **({"raw": raw} if raw else {}),
    }
    _write_json(draft / _RECORD, {**record, **motion})
    # Its presence tells a scorer that the truth must be registered to a result first.
    if camera.breathing or camera.shake or camera.flicker:
        _write_json(draft / "motion.json", motion)


def _write_json(path: Path, content: dict[str, object]) -> None:
    text = json.dumps({"version": FORMAT_VERSION, **content}, indent=1, default=np.generic.item)
    path.write_text(text + "\n", encoding="utf-8")
