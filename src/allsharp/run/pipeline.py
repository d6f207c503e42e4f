"""One stack from its open frames to its result: survey, fuse and finish."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from allsharp.base.process import release_freed
from allsharp.base.progress import Progress
from allsharp.base.workers import Workers
from allsharp.fusion.memory import Budget
from allsharp.fusion.methods import table
from allsharp.io.frames import Frames
from allsharp.options import Options
from allsharp.options.stacking import PROJECTIONS
from allsharp.output.provenance import REPORT
from allsharp.output.result import Result
from allsharp.output.sources import Sources
from allsharp.survey import Survey, survey
from allsharp.survey.align.alignment import Alignment
from allsharp.survey.screen.correction import Correction
from allsharp.survey.verdict import Judge
from allsharp.version import __version__


def settle(frames: Frames, options: Options) -> tuple[Options, Budget]:
    """The options as they apply to these frames, and the memory to work in."""
    options = options.settled(z_labelled=frames.calibration.z_labelled)
    return options, Budget.of(frames, options)


def register(frames: Frames, options: Options, progress: Progress | None) -> Alignment:
    settled, budget = settle(frames, options)
    correction = _correction(frames, options)
    with Workers(budget.threads) as workers:
        return _survey(frames, options, settled, workers, progress, None, correction)[1].alignment


def _correction(frames: Frames, options: Options) -> Correction:
    if options.dark is None and options.flat is None:
        return Correction()
    from allsharp.run import correcting

    return correcting.load(frames, options)


def _survey(
    frames: Frames,
    asked: Options,
    options: Options,
    workers: Workers,
    progress: Progress | None,
    alignment: Alignment | None,
    correction: Correction,
) -> tuple[Options, Survey]:
    """Also gives the options that would survey the frames in the same way again."""
    if options.optics == "auto" and frames.roles[:3] == ("colour",) * 3:
        options, drift = replace(options, optics="camera"), None
    else:
        from allsharp.run import optics

        options, drift = optics.decided(frames, asked, options, correction, workers)
    used = replace(options, crop=False) if drift else options  # planes keep their size
    found = survey(frames, used, workers, progress, alignment or drift, correction)
    return replace(options, align=asked.align), found


def execute(
    frames: Frames,
    asked: Options,
    settings: dict[str, Any],
    alignment: Alignment | None,
    progress: Progress | None,
) -> Result:
    """`settings` are those of the method. With an `alignment`, the frames are not registered."""
    seconds: dict[str, float] = {}
    with _timed(seconds, "open"):
        options, budget = settle(frames, asked)
        correction = _correction(frames, options)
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
            options, found = _survey(
                frames, asked, options, workers, progress, alignment, correction
            )
            metadata = frames[found.alignment.reference].metadata()
        with _timed(seconds, "fuse"):
            method = loading.result()
            if options.optics == "microscope" and options.overshoots:
                from allsharp.fusion.methods.bounded import Bounded

                method = Bounded(method)
            release_freed()
            from allsharp.fusion import driver  # these load numba, which can wait
            from allsharp.run.watched import WatchedStack

            is_planes = options.values == "source" or options.optics == "microscope"
            judge = Judge(frames, found, scanning=is_planes and not alignment)
            energies = np.zeros((len(found.alignment.order), len(frames.focus_channels)))
            stack = WatchedStack(
                frames, found, found.canvas, workers, judge=judge, energies=energies
            )
            fused, map_step = driver.fuse(stack, method, budget, progress)
            is_measured = options.values == "source" or options.method in PROJECTIONS
            scores = stack.focus_scores() if is_measured else None
    notices = _choices(frames, asked, options)
    actions = [action.text for action in found.alignment.actions]
    decider = getattr(method, "decider", method)
    report = {
        "allsharp": __version__,
        "frames": _describe(frames),
        "options": {k: v for k, v in vars(options).items() if k not in ("dark", "flat")},
        "input": asdict(frames.options),
        "calibration": correction.names,
        "settings": {name: _plain(value) for name, value in vars(decider).items()},
        "focus_channels": [frames.channels[index].name for index in frames.focus_channels],
        "place": {"series": frames.calibration.series, **frames.calibration.place},
        "focus_scores": scores,
        "height_unit": "um" if frames.z_positions else "frame",
        "alignment": found.alignment.to_dict(),
        "crop": found.canvas._asdict(),
        "orientation": frames.orientation,
        "signal": asdict(found.signal),
        "notices": [*frames.notices, *notices, *actions, *found.alignment.notices],
        "verdict": stack.verdict(fused.image),
        "seconds": seconds,
    }
    sources = Sources(frames, found, method, budget)
    inputs = frames.paths + correction.paths
    return Result(
        found.alignment, REPORT.stamped(report), metadata, inputs, sources, fused, map_step
    )


def _choices(frames: Frames, asked: Options, options: Options) -> Iterator[str]:
    """What was chosen for the user, in words."""
    applied = [f"--{use}" for use in ("dark", "flat") if getattr(options, use) is not None]
    if options.values == "source" and options.method != "mean":
        if applied:
            yield f"each value is one of the source's, corrected by {' and '.join(applied)}"
        elif asked.values is None:
            yield "each value is one of the source's; --values blend gives the photographic result"
    is_told = asked.optics != "auto" or asked.values == "source" or frames.calibration.z_labelled
    if options.optics == "microscope" and not is_told:
        yield (
            "the frames were taken for a microscope's planes, so none is left out, rescaled or "
            "evened out; --optics camera treats them as photographs"
        )
    if options.copies and frames.decides_apart:
        yield "each channel finds its own focus; --focus-channel makes one, or all, decide for all"
    elif frames.colours > 1 and frames.roles[0] == "independent":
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
