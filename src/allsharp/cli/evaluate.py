"""`allsharp evaluate`: compare methods and other programs over a data set."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from allsharp.cli.common import PATH, offering, overwrite_option
from allsharp.cli.declared import threads_option
from allsharp.cli.score import metric_option
from allsharp.cli.terminal import notice, plain, progress_bar
from allsharp.options import ALIGNMENTS, DEVICES, METHODS

if TYPE_CHECKING:
    from allsharp.evaluate import Evaluation, SceneResult


@click.command("evaluate")
@click.argument("dataset", type=PATH)
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME[:KEY=VALUE,...]",
    shell_complete=offering(METHODS),
    help=f"One of {', '.join(METHODS)}, with any settings, such as dwt-sr:patch=4,stride=4. "
    "May be repeated.",
)
@click.option(
    "--outputs",
    multiple=True,
    metavar="[LABEL=]DIR",
    shell_complete=PATH.shell_complete,
    help="Another program's fused pictures, named after their scenes. May be repeated.",
)
@metric_option
@click.option(
    "--align",
    type=click.Choice(ALIGNMENTS),
    default="none",
    show_default=True,
    help="Align and crop each scene first, for real stacks. The truth is then not used.",
)
@click.option(
    "-o",
    "--output",
    "folder",
    type=PATH,
    default="evaluation",
    show_default=True,
    metavar="DIR",
    help="The folder for report.html and the tables: CSV, Markdown and LaTeX.",
)
@click.option("--no-pictures", is_flag=True, help="Leave the scenes' pictures out of the page.")
@click.option(
    "--save-pictures",
    is_flag=True,
    help="Also write each fused picture to DIR/fused, and its decision map to DIR/maps.",
)
@click.option("--device", type=click.Choice(DEVICES), default="cpu", help="Where methods run.")
@overwrite_option
@threads_option
def command(
    dataset: Path,
    methods: tuple[str, ...],
    outputs: tuple[str, ...],
    metrics: list[str] | None,
    align: str,
    folder: Path,
    no_pictures: bool,
    save_pictures: bool,
    device: str,
    overwrite: bool,
    threads: int | None,
) -> None:
    """Compare fusion methods over a folder of pairs or stacks.

    DATASET holds a folder per scene, or pairs named x-A and x-B, or x_1 and x_2. A picture named
    truth or gt adds PSNR and SSIM. Sources are fused as they are, without alignment or exposure
    matching. If a scene fails the others are still reported, and the exit status is 1.

    Give at least one --method or --outputs:

    \b
    allsharp evaluate lytro/ --method pyramid --method patn
    """
    from allsharp.evaluate import MethodEntrant, OutputsEntrant, evaluate, open_dataset
    from allsharp.reports.comparison import Report
    from allsharp.reports.pictures import Pictures

    own = [MethodEntrant.parse(text) for text in methods]
    others = [OutputsEntrant.parse(text) for text in outputs]
    scenes = open_dataset(dataset, ignore=[folder, *(other.folder for other in others)])
    report = Report(folder, overwrite=overwrite)
    inputs = [dataset, *(other.folder for other in others)]
    pictures = Pictures(folder, overwrite=overwrite, inputs=inputs) if save_pictures else None

    def keep(scene: SceneResult) -> None:
        if not no_pictures:
            report.add_scene(scene)
        if pictures:
            pictures.add_scene(scene)

    with progress_bar() as progress:
        evaluation = evaluate(
            scenes,
            own,
            outputs=others,
            metrics=metrics,
            align=align,
            threads=threads,
            device=device,
            progress=progress,
            on_scene=keep,
        )
    if evaluation.rows:
        _print_table(evaluation)
        for note in evaluation.notes:
            notice(note)
        report.write(evaluation)
        written = *report.paths, *(pictures.folders if pictures and own else ())
        notice(f"wrote {', '.join(map(str, written))}")
    for problem in evaluation.problems:
        notice(f"error: {problem}")
    if evaluation.problems:
        raise SystemExit(1)


def _print_table(evaluation: Evaluation) -> None:
    """Metrics run down the page, since there are more of them than methods."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from allsharp.reports.typeset import figure

    standings = evaluation.standings.values()
    table = Table("mean (rank)", "better", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for label in evaluation.entrants:
        table.add_column(Text(plain(label)), justify="right")
    for metric in evaluation.metrics:
        cells = []
        for standing in standings:
            mean, rank = standing.means[metric.name], standing.ranks[metric.name]
            text = figure(mean) + (f" ({rank})" if rank else "")
            cells.append(Text(text, "bold" if rank == 1 and len(standings) > 1 else ""))
        table.add_row(metric.name, metric.better, *cells)
    table.add_row("mean rank", "lower", *(figure(s.mean_rank, decimals=2) for s in standings))
    table.add_row("s per scene", "lower", *(figure(s.seconds, decimals=3) for s in standings))
    table.add_row("scenes", "", *(str(s.scenes) for s in standings))
    Console(width=10_000).print(table, crop=False)  # a narrow terminal must not cut digits off
