"""Options that several commands share."""

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from allsharp.cli.terminal import plain
from allsharp.options.declaring import SECTIONS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class _Path(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        at_home = os.name == "nt" and isinstance(value, str)  # other shells have expanded ~
        return super().convert(os.path.expanduser(value) if at_home else value, param, ctx)  # noqa: PTH111


PATH = _Path(path_type=Path, readable=False)


def paths_argument(name: str, metavar: str, *, required: bool = False) -> Decorator:
    """Any number of paths, with the wildcards filled in that the shell has left."""

    def expand(context: click.Context, _: object, paths: tuple[Path, ...]) -> tuple[Path, ...]:
        if context.resilient_parsing or not paths:  # completion and --help load no library
            return paths
        from allsharp.io.discovery import expanded

        return tuple(expanded(paths))

    return click.argument(
        name, nargs=-1, required=required, type=PATH, metavar=metavar, callback=expand
    )


inputs_argument = paths_argument("inputs", "INPUT...", required=True)


def lines_of(path: Path) -> list[str]:
    """Those that are not empty, of a file in UTF-8, or of the standard input for "-"."""
    try:
        data = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise click.ClickException(plain(f"{path}: {error.strerror}; check the path")) from error
    if b"\0" in data:
        raise click.ClickException(plain(f"{path}: is not a list; give text in UTF-8"))
    lines = data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n").split("\n")
    return list(filter(None, lines))


def _named_in(context: click.Context, _: object, path: Path | None) -> tuple[Path, ...]:
    if path is None or context.resilient_parsing:
        return ()
    if not (lines := lines_of(path)):
        raise click.ClickException(plain(f"{path}: names no files; give one on each line"))
    return tuple(map(Path, lines))


files_from_option = click.option(
    "--files-from",
    type=PATH,
    metavar="FILE",
    callback=_named_in,
    help="Take the inputs from this list, one on each line; - is the standard input.",
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace existing outputs.")

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def offering(names: Iterable[str], *, several: bool = False) -> Completer:
    """Shell completion where a `click.Choice` would refuse too much. `several` allows commas."""

    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        earlier = typed[: typed.rfind(",") + 1] if several else ""
        return [earlier + name for name in names if (earlier + name).startswith(typed)]

    return complete


def listed(names: tuple[str, ...]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}"


class InSection(click.Option):
    def __init__(self, *arguments: Any, section: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section


class Sectioned(click.Command):
    """A command whose --help puts its many options under headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in SECTIONS}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                sections[getattr(parameter, "section", SECTIONS[0])].append(row)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows, col_max=24)
