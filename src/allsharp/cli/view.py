"""allsharp view."""

from pathlib import Path
from typing import Any

import click

from allsharp.cli.common import PATH, Sectioned, paths_argument
from allsharp.cli.declared import given, options_of
from allsharp.cli.terminal import notice
from allsharp.options import InputOptions, NetworkSettings, Options, SparseSettings


@click.command("view", cls=Sectioned)
@paths_argument("inputs", "[INPUT]...")
@click.option(
    "-o",
    "--output",
    type=PATH,
    metavar="DIR",
    help="The folder for projects and exports.  [default: the current one; without INPUT, "
    "allsharp in your Pictures]",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port on 127.0.0.1.  [default: any free one]",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option(
    "--keep-running", is_flag=True, help="Without INPUT too, go on after the last page has closed."
)
@options_of(Options, InputOptions, NetworkSettings, SparseSettings)
def command(
    inputs: tuple[Path, ...],
    output: Path | None,
    port: int,
    no_browser: bool,
    keep_running: bool,
    **options: Any,
) -> None:
    """Stack, inspect and retouch in the browser.

    INPUT is anything that allsharp stack takes, the output folder of allsharp batch, or a saved
    .allsharp.json project. Stop with Ctrl-C; strokes are saved as they are made.

    Without INPUT, a start page lets you choose, and the program ends with its last page.
    """
    from allsharp import viewer

    def announce(address: str) -> None:
        click.echo(address)
        how = "close the page or press Ctrl-C" if ends else "press Ctrl-C"
        notice(f"the address is for you alone; {how} to stop")

    ends = not (inputs or keep_running)
    if inputs:
        session = viewer.Session(inputs, output or Path.cwd(), options=given(options))
    else:
        session = viewer.Start(output, options=given(options))
    viewer.serve(session, port=port, browser=not no_browser, end_with_page=ends, listening=announce)
