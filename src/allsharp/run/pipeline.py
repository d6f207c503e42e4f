"""One stack from its open frames to its result: survey, fuse and finish."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import Any

from allsharp.base.process import release_freed
from allsharp.base.progress import Progress
from allsharp.base.workers import Workers
from allsharp.fusion.memory import Budget
from allsharp.fusion.methods import table
from allsharp.io.frames import Frames
from allsharp.options import Options
from allsharp.output.provenance import REPORT
from allsharp.output.result import Result
from allsharp.output.sources import Sources
from allsharp.survey import survey
from allsharp.survey.align.alignment import Alignment
from allsharp.survey.screen.correction import Correction
from allsharp.survey.verdict import Judge
from allsharp.version import __version__


def settle(frames: Frames, options: Options) -> tuple[Options, Budget]:
    """The options as they apply to these frames, and the memory to work in."""
    options = options.settled(z_labelled=frames.calibration.z_labelled)
    return options, Budget.of(frames, options)


def register(frames: Frames, options: Options, progress: Progress | None) -> Alignment:
    options, budget = settle(frames, options)
    correction = Correction.load(frames, options.dark, options.flat)
    with Workers(budget.threads) as workers:
        return survey(frames, options, workers, progress, None, correction).alignment


def execute(
    frames: Frames,
    options: Options,
    settings: dict[str, Any],
    alignment: Alignment | None,
    progress: Progress | None,
) -> Result:
    """`settings` are those of the method. With an `alignment`, the frames are not registered."""
    seconds: dict[str, float] = {}
    with _timed(seconds, "open"):
        notices = list(_choices(frames, options))
        options, budget = settle(frames, options)
        correction = Correction.load(frames, options.dark, options.flat)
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
            found = survey(frames, options, workers, progress, alignment, correction)
            metadata = frames[found.alignment.reference].metadata()
        with _timed(seconds, "fuse"):
            method = loading.result()
            release_freed()
            from allsharp.fusion import driver  # these load numba, which can wait
            from allsharp.run.watched import WatchedStack

            judge = Judge(frames, found, scanning=options.values == "source" and not alignment)
            stack = WatchedStack(frames, found, found.canvas, workers, judge=judge)
            fused, map_step = driver.fuse(stack, method, budget, progress)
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
