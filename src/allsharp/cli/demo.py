"""allsharp demo."""

from pathlib import Path

import click

from allsharp.cli.common import PATH, overwrite_option
from allsharp.cli.terminal import plain, progress_bar


@click.command("demo")
@click.argument("folder", type=PATH, default="allsharp-demo", metavar="[DIR]")
@overwrite_option
def command(folder: Path, overwrite: bool) -> None:
    """Render a stack, fuse it, and write a before/after picture.

    Everything goes into DIR, by default allsharp-demo.
    """
    from allsharp.run.demo import run_demo

    with progress_bar() as progress:
        comparison = run_demo(folder, overwrite=overwrite, progress=progress)
    click.echo(plain(comparison))
