"""The library's verbs: open, register, fuse, and all three as `stack`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import Any

from allsharp import io
from allsharp.base.process import release_freed
from allsharp.base.progress import Progress
from allsharp.base.workers import Workers
from allsharp.errors import OptionError
from allsharp.fusion.memory import Budget
from allsharp.fusion.methods import table
from allsharp.io.frames import Frames
from allsharp.options import Options, parse_memory
from allsharp.options.reading import taken_for_reading
from allsharp.output.result import Result
from allsharp.output.sources import Sources
from allsharp.survey import survey
from allsharp.survey.align.alignment import Alignment
from allsharp.survey.screen.correction import Calibration
from allsharp.survey.verdict import judge
from allsharp.version import __version__

REPORT_FORMAT, REPORT_VERSION = "allsharp-report", 1
_LIBRARY_BYTES, _FRAMES_HELD = 210e6, 2
_SOURCE_BYTES, _SOURCE_WINDOW = 22, 38e6  # for each pixel; pixels


def stack(
    source: io.Source,
    *,
    method: str = "auto",
    align: str = "auto",
    exposure: str = "auto",
    reference: int | None = None,
    crop: bool = True,
    threads: int | None = None,
    device: str = "cpu",
    screen: str = "on",
    local: str = "auto",
    dark: io.Source | None = None,
    flat: io.Source | None = None,
    values: str | None = None,
    memory: str | int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Align and fuse frames that were focused at different depths.

    Args:
        source: A folder, a list of files, a multi-page TIFF or an (N, H, W[, C]) array.
        method: One of `options.METHODS`.
        align: The motion model. "auto" takes the simplest that fits.
        exposure: "auto" evens out flicker; "none" leaves the values alone.
        reference: The frame, counted from 0, whose framing is kept. By default the middle one.
        crop: Whether to keep only the area that every frame covers.
        threads: By default, one for each core. The picture does not depend on it.
        device: "cuda" runs a method that has a GPU path there.
        screen: "on" drops stray frames, sorts the rest, and deals with hot pixels and dust.
        local: "auto" follows moving parts and parallax where one transform is not enough.
        dark: Frames shot without light; their mean is subtracted.
        flat: Frames of a blank, even field; their mean is divided out.
        values: "source" copies each pixel from one plane, and alters and drops nothing. It is
            the default where the input labels a Z axis, and "blend" is elsewhere.
        memory: A cap, such as "2GB". By default it follows the free memory. The picture does not
            depend on it.
        progress: Called with (stage, done, total); returning False raises `Cancelled`.
        settings: Those of the method, and the options of `allsharp.open`.
    """
    options = Options(
        method, align, exposure, reference, crop, threads, device, screen, local, values,
        _cap(memory),
    )  # fmt: skip
    return _run(source, options, settings, None, (dark, flat), progress)


def register(
    source: io.Source,
    *,
    align: str = "auto",
    exposure: str = "auto",
    reference: int | None = None,
    threads: int | None = None,
    screen: str = "on",
    local: str = "auto",
    dark: io.Source | None = None,
    flat: io.Source | None = None,
    values: str | None = None,
    memory: str | int | None = None,
    progress: Progress | None = None,
    **input_options: Any,
) -> Alignment:
    """Screen the frames and measure their transforms and gains. The options are as in `stack`."""
    options = Options(
        align=align, exposure=exposure, reference=reference, crop=False, threads=threads,
        screen=screen, local=local, values=values, memory=_cap(memory),
    )  # fmt: skip
    frames = io.open_frames(source, **input_options)
    options, budget = settle(frames, options, dark, flat)
    calibration = Calibration.load(frames, dark, flat)
    with Workers(budget.threads) as workers:
        return survey(frames, options, workers, progress, None, calibration).alignment


def fuse(
    source: io.Source,
    alignment: Alignment | None = None,
    *,
    method: str = "auto",
    crop: bool = True,
    threads: int | None = None,
    device: str = "cpu",
    dark: io.Source | None = None,
    flat: io.Source | None = None,
    values: str | None = None,
    memory: str | int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Fuse frames under a known alignment or, without one, just as they are.

    Nothing is screened or judged here, but what the alignment records of screening is applied.
    """
    options = Options(
        method,
        "none",
        "none",
        crop=crop,
        threads=threads,
        device=device,
        values=values,
        memory=_cap(memory),
    )
    return _run(source, options, settings, alignment, (dark, flat), progress)


def settle(
    frames: Frames, options: Options, dark: io.Source | None, flat: io.Source | None
) -> tuple[Options, Budget]:
    """The options as they apply to these frames, and the memory to work in."""
    options = options.settled(z_labelled=frames.calibration.z_labelled)
    corrections = (dark is not None) + (flat is not None)
    if corrections and options.values == "source":
        raise OptionError("--dark and --flat would alter the source's values; pass --values blend")
    return options, Budget.of(frames, options, corrections=corrections)


def memory_needed(frames: Frames) -> float:
    """About how many bytes the default method takes on two threads, whatever the frame count."""
    from allsharp.fusion import regions
    from allsharp.fusion.methods import blend, pyramid, summaries

    pixels, channels = frames.shape[0] * frames.shape[1], len(frames.roles)
    if frames.calibration.z_labelled and frames.cheap_regions:
        each = _SOURCE_BYTES + 4 * channels * frames.dtype.itemsize
        return _LIBRARY_BYTES + min(pixels, _SOURCE_WINDOW) * each
    working = min(
        pixels * (blend.bytes_per_pixel(channels, 2) + summaries.bytes_per_pixel(channels, 0)),
        pyramid.working_bytes(frames.shape, channels, frames.dtype.itemsize),
        regions.WORKING_BYTES,
    )
    return _LIBRARY_BYTES + working + _FRAMES_HELD * pixels * channels * frames.dtype.itemsize


def _run(
    source: io.Source,
    options: Options,
    settings: dict[str, Any],
    alignment: Alignment | None,
    dark_and_flat: tuple[io.Source | None, io.Source | None],
    progress: Progress | None,
) -> Result:
    seconds: dict[str, float] = {}
    with _timed(seconds, "open"):
        frames = io.open_frames(source, **taken_for_reading(settings))
        notices = list(_choices(frames, options))
        options, budget = settle(frames, options, *dark_and_flat)
        calibration = Calibration.load(frames, *dark_and_flat)
    with Workers(budget.threads) as workers:
        # Loading a method takes about as long as the survey, so they go side by side.
        loading = workers.submit(
            partial(
                table.create,
                options.method,
                device=options.device,
                values=options.values,
                **settings,
            )
        )
        if settings or options.device != "cpu":
            loading.result()  # a mistake is reported before the work starts
        with _timed(seconds, "survey"):
            found = survey(frames, options, workers, progress, alignment, calibration)
            metadata = frames[found.alignment.reference].metadata()
        with _timed(seconds, "fuse"):
            method = loading.result()
            release_freed()
            sources = Sources(frames, found, method, budget.threads, budget)
            fused, map_step = sources.fused(method, workers, progress)
    actions = [action.text for action in found.alignment.actions]
    decider = getattr(method, "decider", method)
    report = {
        "format": REPORT_FORMAT,
        "version": REPORT_VERSION,
        "allsharp": __version__,
        "frames": _describe(frames),
        "options": asdict(options),
        "input": asdict(frames.options),
        "calibration": calibration.names,
        "settings": {name: _plain(value) for name, value in vars(decider).items()},
        "focus_channels": [frames.channels[index].name for index in frames.focus_channels],
        "place": {"series": frames.calibration.series, **frames.calibration.place},
        "height_unit": "um" if frames.z_positions else "frame",
        "alignment": found.alignment.to_dict(),
        "crop": found.canvas._asdict(),
        "orientation": frames.orientation,
        "signal": asdict(found.signal),
        "notices": [*frames.notices, *notices, *actions, *found.alignment.notices],
        "verdict": judge(frames, found),
        "seconds": seconds,
    }
    inputs = frames.paths + calibration.paths
    return Result(found.alignment, report, metadata, inputs, sources, fused, map_step)


def _cap(memory: str | int | None) -> int | None:
    return None if memory is None else parse_memory(memory)


def _choices(frames: Frames, options: Options) -> Iterator[str]:
    """What was chosen for the user, in words."""
    if options.values is None and frames.calibration.z_labelled:
        yield "each value is one of the source's; --values blend gives the photographic result"
    if frames.colours > 1 and frames.roles[0] == "independent":
        hint = "; --focus-channel chooses another" * (frames.options.focus_channel is None)
        yield f"focus is decided by {frames.focus_choice}{hint}"


def _describe(frames: Frames) -> list[dict[str, Any]]:
    return [
        {"index": frame.index, "name": frame.name, "shape": list(frame.shape), "kind": frame.kind}
        for frame in frames
    ]


def _plain(value: object) -> object:
    return value if isinstance(value, bool | int | float | str | None) else str(value)


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[stage] = round(time.perf_counter() - start, 4)
