"""allsharp view."""

from pathlib import Path
from typing import Any

import click

from allsharp.cli.common import PATH, Sectioned, inputs_argument
from allsharp.cli.declared import given, options_of
from allsharp.cli.terminal import notice
from allsharp.options import InputOptions, NetworkSettings, Options, SparseSettings


@click.command("view", cls=Sectioned)
@inputs_argument
@click.option(
    "-o",
    "--output",
    type=PATH,
    metavar="DIR",
    help="The folder for projects and exports.  [default: the current one]",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port on 127.0.0.1.  [default: any free one]",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@options_of(Options, InputOptions, NetworkSettings, SparseSettings)
def command(
    inputs: tuple[Path, ...], output: Path | None, port: int, no_browser: bool, **options: Any
) -> None:
    """Stack, inspect and retouch in the browser.

    INPUT is anything that allsharp stack takes, the output folder of allsharp batch, or a saved
    .allsharp.json project. Stop with Ctrl-C; strokes are saved as they are made.
    """
    from allsharp import viewer

    def announce(address: str) -> None:
        click.echo(address)
        notice("the address is for you alone; press Ctrl-C to stop")

    session = viewer.Session(inputs, output or Path.cwd(), options=given(options))
    viewer.serve(session, port=port, browser=not no_browser, listening=announce)
