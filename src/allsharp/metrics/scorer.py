"""Scoring fused pictures against their sources."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.base.progress import Progress, Stage
from allsharp.base.workers import Workers
from allsharp.errors import InputError
from allsharp.io import list_pictures, open_frames, read_picture
from allsharp.io.discovery import refuse_simulation
from allsharp.io.orientation import upright
from allsharp.metrics.case import Case, Picture, Undefined
from allsharp.metrics.scale import Scale, colours_of, grey, greys_together
from allsharp.metrics.table import Metric, choose


class Named(NamedTuple):
    """An array, and what errors should call it."""

    name: str
    pixels: Pixels


Given = Pixels | Named | str | PathLike[str]
"""A picture's file, or its (H, W) or (H, W, C) array in RGB order."""


@dataclass(frozen=True)
class Scores:
    values: dict[str, float | None]
    """By metric name. None where the metric is undefined."""
    reasons: dict[str, str]
    """Why, for each value that is None."""

    def __getitem__(self, name: str) -> float | None:
        return self.values[name]


class Scorer:
    """Scores any number of fusions of two or more sources, computing the sources' maps once."""

    def __init__(
        self, sources: Iterable[Given], *, truth: Given | None = None, threads: int | None = None
    ) -> None:
        self._threads = threads
        self._first: tuple[str, tuple[int, ...]] | None = None
        self._kept: dict[Hashable, Any] = {}
        self.sources, span = greys_together(
            self._read(source, f"source {number}") for number, source in enumerate(sources, 1)
        )
        """The sources as the metrics see them: (H, W) uint8 greys."""
        if len(self.sources) < 2:
            raise InputError(f"scoring needs two or more sources, and got {len(self.sources)}")
        self._scale = Scale(span, float(np.mean([cv2.mean(source)[0] for source in self.sources])))
        self.truth = None if truth is None else self.prepare(truth, "the truth")

    def prepare(self, given: Given, name: str = "the fused picture") -> Picture:
        """A picture of the scene, checked, with its range and its grey."""
        colours = self._read(given, name)
        span = self._scale.range_for(colours)
        return Picture(colours, span, grey(colours, span))

    def score(
        self,
        fused: Given | Picture,
        *,
        metrics: Iterable[str] | None = None,
        progress: Progress | None = None,
    ) -> Scores:
        """Score one fused picture by the metrics named, or by all."""
        chosen = choose(metrics, truth=self.truth is not None)
        picture = fused if isinstance(fused, Picture) else self.prepare(fused)
        reasons = {metric.name: why for metric in chosen if (why := self._obstacle(metric))}
        possible = [metric for metric in chosen if metric.name not in reasons]
        wanted = frozenset(metric.name for metric in possible)
        families = dict.fromkeys(metric.family for metric in possible)
        values: dict[str, float] = {}
        stage = Stage(progress, "scoring", len(families))
        with Workers(self._threads) as workers, np.errstate(all="ignore"):
            case = Case(self.sources, picture, self.truth, wanted, workers, self._kept)
            for family in families:
                try:
                    values |= family(case)
                except Undefined as why:
                    reasons |= {m.name: str(why) for m in possible if m.family is family}
                stage.advance()
        for metric in chosen:
            if metric.name not in reasons and not math.isfinite(values[metric.name]):
                reasons[metric.name] = metric.undefined
        return Scores(
            {m.name: None if m.name in reasons else float(values[m.name]) for m in chosen}, reasons
        )

    def _obstacle(self, metric: Metric) -> str | None:
        if metric.pairs_only and len(self.sources) > 2:
            return "there are more than two sources"
        if metric.needs_truth and self.truth is None:
            return "no true picture is given"
        return None

    def _read(self, given: Given, name: str) -> Pixels:
        if isinstance(given, str | PathLike):
            name, given = str(given), read_picture(given)
        elif isinstance(given, Named):
            name, given = given
        colours = colours_of(given, name)
        height, width = colours.shape[:2]
        self._first = self._first or (name, (height, width))
        first, shape = self._first
        if (height, width) != shape:
            raise InputError(
                f"{name} is {width} x {height} but {first} is {shape[1]} x {shape[0]};"
                " scoring needs pictures of one size, neither cropped nor resized"
            )
        return colours


def score(
    fused: Given,
    sources: Iterable[Given],
    *,
    truth: Given | None = None,
    metrics: Iterable[str] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Scores:
    """Score a fused picture against its sources, and against the truth if there is one.

    Pictures are files or arrays of one size: grey or colour, integer or float. `metrics` names
    a subset of `METRICS`; only the maps that those need are computed.
    """
    names = [metric.name for metric in choose(metrics, truth=truth is not None)]
    scorer = Scorer(sources, truth=truth, threads=threads)
    return scorer.score(fused, metrics=names, progress=progress)


def stack_sources(path: Path, *, besides: Iterable[Path | None] = ()) -> Iterator[Given]:
    """The frames of a folder or of a many-page file, one at a time, without those `besides`."""
    others = {other.resolve() for other in besides if other}
    if path.is_dir():
        refuse_simulation(path)
        yield from (file for file in list_pictures(path) if file.resolve() not in others)
    else:
        for frame in open_frames(path):
            yield Named(frame.name, upright(frame.read(), frame.orientation))
