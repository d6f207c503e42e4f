"""`allsharp score`: the fusion metrics of one picture."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from allsharp.cli.common import PATH, offering, paths_argument
from allsharp.cli.declared import threads_option
from allsharp.cli.terminal import notice, progress_bar
from allsharp.errors import InputError

# Repeated from allsharp.metrics, which loads numerical libraries.
METRIC_NAMES = (
    "entropy",
    "sd",
    "sf",
    "q_mi",
    "q_ncie",
    "q_abf",
    "q_xy",
    "q_y",
    "q_p",
    "q_z",
    "q_m",
    "q_c",
    "q_s",
    "q_w",
    "q_e",
    "q_cb",
    "q_cv",
    "psnr",
    "ssim",
)


def _split(context: click.Context, option: object, values: tuple[str, ...]) -> list[str] | None:
    names = [name.strip() for value in values for name in value.split(",")]
    if set(names) - set(METRIC_NAMES) and not context.resilient_parsing:
        from allsharp.metrics.table import clashes

        for line in clashes(names):
            notice(line)
    return names or None


metric_option = click.option(
    "--metric",
    "metrics",
    multiple=True,
    callback=_split,
    metavar="NAME,...",
    shell_complete=offering(METRIC_NAMES, several=True),
    help=f"Compute only some of {', '.join(METRIC_NAMES)}, or give a paper's name such as Q_AB/F. "
    "May be repeated.  [default: all]",
)


@click.command("score")
@click.argument("fused", type=PATH)
@paths_argument("sources", "SOURCE...", required=True)
@click.option("--truth", type=PATH, metavar="FILE", help="The true picture; adds PSNR and SSIM.")
@metric_option
@click.option("--json", "as_json", is_flag=True, help="Print one flat {metric: value} object.")
@threads_option
def command(
    fused: Path,
    sources: tuple[Path, ...],
    truth: Path | None,
    metrics: list[str] | None,
    as_json: bool,
    threads: int | None,
) -> None:
    """Score a fused picture by the 17 usual fusion metrics.

    SOURCE... is two or more pictures of FUSED's size, a folder of them or a many-page TIFF.
    Nothing is aligned, so make FUSED with allsharp stack --align none. A metric that is undefined
    is null, and the reason goes to stderr.
    """
    from allsharp.metrics import METRICS, score, stack_sources

    given = stack_sources(sources[0], besides=[fused, truth]) if len(sources) == 1 else sources
    with progress_bar() as progress, _explaining_crops(fused, sources):
        scores = score(
            fused, given, truth=truth, metrics=metrics, threads=threads, progress=progress
        )
    if as_json:
        click.echo(json.dumps(scores.values))
    else:
        for name, value in scores.values.items():
            shown, metric = "null" if value is None else f"{value:.6f}", METRICS[name]
            click.echo(f"{name:<8}{shown:>12}  {metric.better + ' is better':<19} {metric.meaning}")
    for name, reason in scores.reasons.items():
        notice(f"{name} is undefined: {reason}")


@contextmanager
def _explaining_crops(fused: Path, sources: tuple[Path, ...]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if not _was_cropped(fused, sources):
            raise
        raise InputError(
            f"{fused}: was cropped by allsharp stack, so it does not fit its sources; stack them "
            "with --align none --no-crop, or with --aligned DIR and score against DIR"
        ) from error


def _was_cropped(fused: Path, sources: tuple[Path, ...]) -> bool:
    from allsharp.io import open_frames

    with suppress(InputError):
        result, source = open_frames(fused)[0], open_frames(list(sources))[0]
        return result.is_result and math.prod(result.shape) < math.prod(source.shape)
    return False
