"""allsharp stack."""

from pathlib import Path
from typing import Any

import click

from allsharp.cli.common import (
    PATH,
    Sectioned,
    files_from_option,
    overwrite_option,
    paths_argument,
)
from allsharp.cli.declared import given, options_of
from allsharp.cli.terminal import notice, plain, progress_bar
from allsharp.options import Extras, InputOptions, NetworkSettings, Options, Series, SparseSettings


@click.command("stack", cls=Sectioned)
@paths_argument("inputs", "INPUT...")
@click.option(
    "-o",
    "--output",
    required=True,
    type=PATH,
    metavar="FILE",
    help="The picture to write: .jpg, .png, .tif, .ome.tif, .ome.zarr or, from RAW, .dng.",
)
@click.option(
    "--recipe",
    type=PATH,
    metavar="REPORT",
    help="Make the picture of a .json report again; INPUT then says where its files have moved.",
)
@files_from_option
@click.option(
    "--progress",
    "form",
    type=click.Choice(("bar", "json")),
    default="bar",
    show_default=True,
    help="A bar on a terminal, or a line of JSON for each step, for programs.",
)
@overwrite_option
@options_of(Options, InputOptions, Extras, Series, NetworkSettings, SparseSettings)
def command(
    inputs: tuple[Path, ...],
    output: Path,
    recipe: Path | None,
    files_from: tuple[Path, ...],
    form: str,
    overwrite: bool,
    **options: Any,
) -> None:
    """Fuse frames into one sharp picture.

    INPUT is a folder of pictures or camera RAW files, a list of them, a z-stack file or a video.
    For a folder that holds many stacks, use allsharp batch.

    \b
    allsharp stack shots/ -o fly.tif
    allsharp stack scan.czi -o sharp.ome.tif --depth height.tif
    """
    from allsharp.run.description import Run
    from allsharp.run.job import Job, sorted_out
    from allsharp.survey.verdict import headline

    inputs += files_from
    if not (inputs or recipe):
        raise click.UsageError("Missing argument 'INPUT...'.")
    outputs, exports, keywords = sorted_out(output, given(options))
    if recipe:
        from allsharp.recipes import Recipe

        earlier = Recipe.load(recipe, inputs)
        run = earlier.changed(**keywords)
        stacks, protected = earlier.stacks(), earlier.files
    else:
        run = Run(inputs, keywords)
        stacks, protected = run.stacks(), []
    job = Job.prepare(run, stacks, outputs, exports, overwrite=overwrite, protected=protected)
    with progress_bar(form) as progress:
        reports = job.do(progress, earlier.replay if recipe else Run.stack)
    for text in dict.fromkeys(text for report in reports for text in report["notices"]):
        notice(text)
    click.echo(plain(f"{output}: {_summary(reports)}"))
    for number, report in enumerate(reports):
        if report["verdict"]:
            which = f"stack {number}: " * (len(reports) > 1)
            click.echo(plain(which + headline(report["verdict"])))


def _summary(reports: list[dict[str, Any]]) -> str:
    first = reports[0]
    size = first["crop"]["width"], first["crop"]["height"]
    width, height = size[:: -1 if first["orientation"] > 4 else 1]
    count = len(first["alignment"]["order"])
    several = f"{len(reports)} stacks, the first " * (len(reports) > 1)
    return f"{several}{width} x {height} px from {count} frame{'s' * (count > 1)}"
