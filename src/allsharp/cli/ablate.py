"""`allsharp ablate`."""

from pathlib import Path
from typing import Any

import click

from allsharp.cli.common import PATH
from allsharp.cli.terminal import progress_bar
from allsharp.cli.train import notice_skipped, run_options


@click.command("ablate")
@run_options
@click.option(
    "--dataset",
    "datasets",
    type=PATH,
    multiple=True,
    metavar="DIR",
    help="Also score on this data set, laid out as for evaluate; may be repeated.",
)
@click.option(
    "--steps",
    type=click.IntRange(min=1),
    default=500,
    metavar="N",
    show_default=True,
    help="Batches in each run.",
)
@click.option(
    "--seeds",
    type=click.IntRange(1, 100),
    default=3,
    metavar="N",
    show_default=True,
    help="Runs of each variant.",
)
def command(
    photos: Path,
    output: Path,
    masks: tuple[Path, ...],
    datasets: tuple[Path, ...],
    steps: int,
    seeds: int,
    **run: Any,
) -> None:
    """Train and score PATN with each of its parts left out.

    Prints the table. DIR gets it as ablation.md and ablation.json, with decisions.png and a
    folder for each run.
    """
    from allsharp.evaluate import open_dataset
    from allsharp.io import check_output, write_bytes
    from allsharp.training.loop import RunOptions
    from allsharp.training.patn import ablation_report as report
    from allsharp.training.patn.ablation import ablate
    from allsharp.training.pictures import find_pictures

    options = RunOptions(**run)
    paths = [output / name for name in ("ablation.md", "ablation.json", "decisions.png")]
    for path in paths if output.exists() else ():
        check_output(path, overwrite=options.overwrite or options.resume)
    opened = [open_dataset(folder) for folder in datasets]
    for dataset in opened:
        for problem in dataset.problems:
            notice_skipped(problem.message)
    with progress_bar() as progress:
        pictures = find_pictures(
            photos, masks, threads=options.threads, skipped=notice_skipped, progress=progress
        )
        ablation = ablate(
            pictures, output, options, steps=steps, seeds=seeds, datasets=opened, progress=progress
        )
    table = report.ablation_table(ablation)
    contents = (
        table.encode(),
        report.ablation_json(ablation).encode(),
        report.decision_figure(ablation),
    )
    for path, content in zip(paths, contents, strict=True):
        write_bytes(path, content)
    click.echo(table, nl=False)
