"""allsharp plugin."""

from pathlib import Path

import click

from allsharp.cli.common import PATH, files_from_option
from allsharp.cli.terminal import plain

_NEXT = {
    "darktable": 'restart darktable, and find "focus stack" on the right of the lighttable',
    "lightroom": 'restart Lightroom Classic, and export to "Focus stack (allsharp)"',
}


@click.group("plugin")
def command() -> None:
    """Stack from within darktable or Lightroom Classic."""


@command.command("install")
@click.argument("editor", type=click.Choice(tuple(_NEXT)))
@click.option(
    "--to",
    type=PATH,
    metavar="DIR",
    help="darktable's configuration folder, or Lightroom's Modules.  [default: the usual one]",
)
def install(editor: str, to: Path | None) -> None:
    """Put the plug-in for an editor in place, or update it."""
    from allsharp.plugins import installing

    click.echo(plain(f"{installing.install(editor, to)}: installed; {_NEXT[editor]}"))


@command.command("view", hidden=True)
@files_from_option
@click.option("-o", "--output", required=True, type=PATH)
def view(files_from: tuple[Path, ...], output: Path) -> None:
    """The viewer for an editor, which has no terminal to stop it from: it ends with its page."""
    from allsharp import viewer

    session = viewer.Session(files_from, output, options={})
    viewer.serve(session, end_with_page=True, listening=click.echo)
