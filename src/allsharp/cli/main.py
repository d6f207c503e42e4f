"""The `allsharp` command: finds the subcommand and turns failures into one line."""

import gc
import importlib
import io
import sys
from pathlib import Path
from typing import Any

import click

from allsharp.base.process import tune
from allsharp.cli.common import lines_of
from allsharp.cli.terminal import notice, show_log
from allsharp.errors import OUT_OF_MEMORY, AllsharpError, OptionError, is_out_of_memory
from allsharp.version import __version__

COMMANDS = ("stack", "batch", "view", "retouch", "plugin", "info", "demo", "score", "evaluate",
            "simulate", "dictionaries", "train", "ablate")  # fmt: skip
FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"allsharp.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if len(args) == 1 and args[0].startswith("@"):  # no shell has had its way with these
            args = lines_of(Path(args[0][1:]))
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AllsharpError as error:
            notice(f"error: {error}")
            ctx.exit(WRONG_USAGE if isinstance(error, OptionError) else FAILED)
        except Exception as error:
            if isinstance(error, click.ClickException) or not is_out_of_memory(error):
                raise
            notice(f"error: {OUT_OF_MEMORY}")
            ctx.exit(FAILED)
        except KeyboardInterrupt:
            notice("stopped")
            ctx.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="allsharp")
def main() -> None:
    """Turn pictures focused at different depths into one that is sharp throughout."""


def run() -> None:
    """The entry point of the process."""
    tune()
    show_log()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot spell every name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # click's expansion would take brackets in a name for a pattern.
        main(prog_name="allsharp", windows_expand_args=False)
    finally:
        gc.freeze()  # spares the interpreter a last walk through every object
