"""Fusing and scoring every scene of a data set."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from allsharp.base.pixels import Floats, Pixels
from allsharp.base.progress import Progress, Stage
from allsharp.errors import AllsharpError, Cancelled, OptionError, is_out_of_memory
from allsharp.evaluate.dataset import Dataset, Scene, open_dataset
from allsharp.evaluate.entrants import MethodEntrant, OutputsEntrant
from allsharp.evaluate.results import Evaluation, Problem, Row
from allsharp.evaluate.sources import read_sources
from allsharp.fusion.methods import table
from allsharp.metrics import Named, Picture, Scorer, choose
from allsharp.options import AS_THEY_ARE, METHODS, Options, check_choice
from allsharp.output.result import Result
from allsharp.run.verbs import fuse

Entrant = MethodEntrant | OutputsEntrant
_WARM_UP_SIDE = 96


@dataclass(frozen=True)
class Attempt:
    """One entrant's picture of a scene."""

    row: Row
    picture: Picture
    depth: Floats | None
    """The source that is in focus at each pixel. None for another program's output."""


@dataclass(frozen=True)
class SceneResult:
    """A scored scene with its pictures, which are let go before the next is read."""

    name: str
    sources: Sequence[Named]
    scorer: Scorer
    attempts: Sequence[Attempt]
    files: Sequence[Path] = ()
    """Those of the sources."""


def evaluate(
    dataset: Dataset | str | os.PathLike[str],
    methods: Iterable[MethodEntrant | str] = (),
    *,
    outputs: Iterable[OutputsEntrant | str | os.PathLike[str]] = (),
    metrics: Iterable[str] | None = None,
    align: str = "none",
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
    on_scene: Callable[[SceneResult], object] | None = None,
) -> Evaluation:
    """Run `methods` on every scene, and score them beside other programs' `outputs`.

    Sources are fused as they are: no alignment, screening or exposure matching. With `align`,
    each scene is first aligned and cropped, once for all methods, and its truth is not used.
    A scene or an entrant that fails is listed in `Evaluation.problems`, and the rest go on.
    `on_scene` is given each scene's pictures, to draw or to save.
    """
    options = replace(Options(threads=threads, device=device, **AS_THEY_ARE), align=align)
    own = [MethodEntrant.parse(item) if isinstance(item, str) else item for item in methods]
    others = [o if isinstance(o, OutputsEntrant) else OutputsEntrant.parse(o) for o in outputs]
    entrants: list[Entrant] = [*own, *others]
    labels = [entrant.label for entrant in entrants]
    if not labels:
        raise OptionError("there is nothing to compare; give --method or --outputs")
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise OptionError(f"{repeated[0]} is given twice; drop one, or label it as LABEL=FOLDER")
    for entrant in own:  # a wrong setting or a missing device should fail once, and now
        check_choice("method", entrant.method, METHODS)
        table.create(entrant.method, **{"device": device, **entrant.settings})
    if not isinstance(dataset, Dataset):
        dataset = open_dataset(dataset, ignore=[other.folder for other in others])
    if align != "none":
        if others:
            raise OptionError("other programs' outputs do not fit aligned frames; use --align none")
        dataset = replace(dataset, scenes=tuple(replace(s, truth=None) for s in dataset.scenes))
    chosen = choose(metrics, truth=any(scene.truth for scene in dataset.scenes))
    run = _Run(dataset, [metric.name for metric in chosen], options, [*dataset.problems])
    rows: list[Row] = []
    stage = Stage(progress, "evaluating", len(dataset.scenes))
    for scene in dataset.scenes:
        if result := run.scene(scene, entrants):
            rows += [attempt.row for attempt in result.attempts]
            if on_scene:
                on_scene(result)
        del result
        stage.advance()
    return Evaluation(dataset.name, tuple(labels), tuple(chosen), tuple(rows), tuple(run.problems))


@dataclass
class _Run:
    dataset: Dataset
    metrics: list[str]
    options: Options
    problems: list[Problem]
    warmed: set[tuple[object, ...]] = field(default_factory=set)

    def scene(self, scene: Scene, entrants: Sequence[Entrant]) -> SceneResult | None:
        attempts = []
        with self._noting(scene, None):
            sources = read_sources(scene, self.options)
            scorer = Scorer(sources, truth=scene.truth, threads=self.options.threads)
            for entrant in entrants:
                with self._noting(scene, entrant.label):
                    attempts.append(self._attempt(scene, entrant, sources, scorer))
        return (
            SceneResult(scene.name, sources, scorer, attempts, scene.sources) if attempts else None
        )

    def _attempt(
        self, scene: Scene, entrant: Entrant, sources: Sequence[Named], scorer: Scorer
    ) -> Attempt:
        seconds = depth = None
        if isinstance(entrant, OutputsEntrant):
            names = [each.name for each in self.dataset.scenes]
            picture = scorer.prepare(entrant.find(scene.name, names))
        else:
            frames = [source.pixels for source in sources]
            self._warm_up(entrant, frames)
            start = time.perf_counter()
            result = self._fuse(entrant, frames)
            seconds = time.perf_counter() - start
            picture, depth = scorer.prepare(result.image), result.depth
        scores = scorer.score(picture, metrics=self.metrics)
        return Attempt(Row(scene.name, entrant.label, scores, seconds), picture, depth)

    def _warm_up(self, entrant: MethodEntrant, frames: list[Pixels]) -> None:
        """Compile kernels and load weights on a corner, so that the first scene does not pay."""
        key = entrant.label, frames[0].dtype, frames[0].shape[2]
        if key not in self.warmed:
            self.warmed.add(key)
            with suppress(AllsharpError):  # the timed run reports what is wrong
                self._fuse(entrant, [f[:_WARM_UP_SIDE, :_WARM_UP_SIDE].copy() for f in frames])

    def _fuse(self, entrant: MethodEntrant, frames: list[Pixels]) -> Result:
        options = {
            "threads": self.options.threads,
            "device": self.options.device,
            **entrant.settings,
        }
        return fuse(frames, method=entrant.method, **options)

    @contextmanager
    def _noting(self, scene: Scene, entrant: str | None) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            raise
        except AllsharpError as error:
            self.problems.append(Problem(scene.name, entrant, str(error)))
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            self.problems.append(Problem(scene.name, entrant, "out of memory; use smaller frames"))
