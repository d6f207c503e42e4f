"""PATN with one part left out at a time, each trained alike from several seeds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from allsharp.base.pixels import Pixels
from allsharp.base.progress import Progress, Stage
from allsharp.base.workers import Workers
from allsharp.errors import OptionError
from allsharp.evaluate import Dataset
from allsharp.fusion.aligned import as_they_are
from allsharp.fusion.methods.patn.decision import Judge
from allsharp.fusion.methods.patn.method import plan_with
from allsharp.io import read_picture
from allsharp.metrics import Scorer
from allsharp.training.loop import RunOptions, check_folder, fit, torch_threads
from allsharp.training.patn.judges import energy_judge, model_judge
from allsharp.training.patn.task import VALIDATION_PAIRS, PatnTask, Recipe
from allsharp.training.pictures import Pictures

FULL, NO_CHECK, NO_NETWORK = "full model", "no consistency check", "no network"
TRAINED = {
    FULL: None,
    "no PSA": "psa",
    "no DRB": "drb",
    "no Dice loss": "dice",
    "no BCE loss": "bce",
    "no SSIM loss": "ssim",
    "pixels alone": "energy",
}
SIMULATED = "simulated"
_METRICS = ("q_abf", "q_p", "q_cb")
_EXAMPLES = 2  # of each data set

Column = tuple[str, str]
"""A data set and a metric."""


class Case(NamedTuple):
    dataset: str
    sources: list[Pixels]
    scorer: Scorer
    shown: bool


@dataclass
class Variant:
    name: str
    means: dict[Column, list[float]] = field(default_factory=lambda: defaultdict(list))
    """The mean over a data set, once for each seed."""
    decisions: list[Pixels] = field(default_factory=list)
    """For each example, from the first seed: 1 for the first source and 0 for the last."""

    def spread(self, column: Column) -> float:
        return max(self.means[column]) - min(self.means[column])

    def differs(self, other: Variant, column: Column) -> bool:
        """Whether the means are further apart than the seeds of either. One seed cannot tell."""
        ours, theirs = self.means[column], other.means[column]
        gap = abs(fmean(ours) - fmean(theirs))
        repeated = max(len(ours), len(theirs)) > 1
        return repeated and gap > max(self.spread(column), other.spread(column))


@dataclass(frozen=True)
class Ablation:
    variants: Sequence[Variant]
    """The full model comes first."""
    examples: Sequence[tuple[Pixels, Pixels]]
    """The first and last source of each example, in grey."""


def ablate(
    pictures: Pictures,
    folder: Path,
    options: RunOptions,
    *,
    steps: int,
    seeds: int,
    datasets: Sequence[Dataset] = (),
    progress: Progress | None = None,
) -> Ablation:
    """Train every variant of `compact` in a subfolder, and score it.

    Scores are taken on `datasets`, and on simulated pairs from the held-out pictures.
    """
    names = [SIMULATED, *(dataset.name for dataset in datasets)]
    if len(set(names)) < len(names):
        raise OptionError(f"the data sets {', '.join(names)} need different names; rename one")
    runs = [
        (name, Recipe("compact", steps, seed, part), folder / f"{part or 'full'}-{seed}")
        for seed in range(seeds)
        for name, part in TRAINED.items()
    ]
    for _, _, subfolder in runs:
        check_folder(subfolder, options)
    first = PatnTask(runs[0][1], pictures)
    cases = [*_simulated(first, options.threads), *_read(datasets, options.threads)]
    variants = {name: Variant(name) for name in (*TRAINED, NO_CHECK, NO_NETWORK)}

    def measure(name: str, judge: Judge) -> None:
        stage = Stage(progress, f"scoring {name}", len(cases))
        with torch_threads(1):  # tiles run on the pool
            _measure(variants[name], judge, cases, options.threads, stage)

    measure(NO_NETWORK, energy_judge(first.manifest))
    task, at_end = first, replace(options, checkpoint_every=steps)
    for name, recipe, subfolder in runs:
        earlier, task = task, PatnTask(recipe, pictures)
        task.share_scenes(earlier)
        model, _ = fit(task, subfolder, at_end, progress=_titled(progress, subfolder.name))
        for row in (FULL, NO_CHECK) if name == FULL else (name,):
            measure(row, model_judge(model, task.manifest))
    examples = [(case.scorer.sources[0], case.scorer.sources[-1]) for case in cases if case.shown]
    return Ablation(list(variants.values()), examples)


def _measure(
    variant: Variant, judge: Judge, cases: Sequence[Case], threads: int | None, stage: Stage
) -> None:
    values, decisions = defaultdict(list), []
    for case in cases:
        with Workers(threads) as workers:
            stack = as_they_are(case.sources, workers)
            fused = plan_with(judge, stack, consistency=variant.name != NO_CHECK).fuse(stack)
        metrics = _METRICS if case.scorer.truth is None else (*_METRICS, "psnr")
        for metric, value in case.scorer.score(fused.image, metrics=metrics).values.items():
            if value is not None:
                values[case.dataset, metric].append(value)
        if case.shown:
            decisions.append(1 - fused.depth / (len(stack) - 1))
        stage.advance()
    for column, scores in values.items():
        variant.means[column].append(fmean(scores))
    variant.decisions = variant.decisions or decisions


def _simulated(task: PatnTask, threads: int | None) -> Iterator[Case]:
    for number, (a, b, truth) in enumerate(task.held_out_pairs(VALIDATION_PAIRS)):
        yield Case(
            SIMULATED, [a, b], Scorer([a, b], truth=truth, threads=threads), number < _EXAMPLES
        )


def _read(datasets: Sequence[Dataset], threads: int | None) -> Iterator[Case]:
    for dataset in datasets:
        for number, scene in enumerate(dataset.scenes):
            scorer = Scorer(scene.sources, truth=scene.truth, threads=threads)
            sources = [read_picture(path) for path in scene.sources]
            yield Case(dataset.name, sources, scorer, number < _EXAMPLES)


def _titled(progress: Progress | None, title: str) -> Progress | None:
    return progress and (lambda stage, done, total: progress(f"{stage} {title}", done, total))
