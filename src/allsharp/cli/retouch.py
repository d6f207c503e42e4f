"""allsharp retouch."""

from pathlib import Path
from typing import Any

import click

from allsharp.cli.common import PATH, overwrite_option
from allsharp.cli.declared import given, options_of, threads_option
from allsharp.cli.terminal import notice, plain, progress_bar
from allsharp.options import Encoding


@click.command("retouch")
@click.argument("project", type=PATH)
@click.option(
    "-o",
    "--output",
    required=True,
    type=PATH,
    metavar="FILE",
    help="The picture to write: .jpg, .png or .tif.",
)
@overwrite_option
@threads_option
@options_of(Encoding)
def command(
    project: Path, output: Path, overwrite: bool, threads: int | None, **options: Any
) -> None:
    """Stack again and apply saved brush strokes.

    PROJECT is the .allsharp.json file in which allsharp view keeps its strokes.
    """
    from allsharp import retouch
    from allsharp.fusion.memory import Budget
    from allsharp.output.outputs import Outputs

    saved = retouch.Project.load(project)
    frames = saved.run.open()
    inputs = project, *frames.paths
    encoding = given(options)
    Outputs(output, **encoding).check(
        [frames], Budget(), exact=False, overwrite=overwrite, inputs=inputs
    )
    with progress_bar() as progress:
        result = retouch.apply(saved, progress=progress, threads=threads)
        result.save(output, overwrite=overwrite, **encoding)
    for text in result.notices:
        notice(text)
    (height, width), count = result.layers.whole.shape, result.report["strokes"]
    click.echo(plain(f"{output}: {width} x {height} px with {count} stroke{'s' * (count != 1)}"))
