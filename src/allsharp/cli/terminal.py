"""Notices and progress, on stderr."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from allsharp.base.progress import Progress


def plain(text: object) -> str:
    """One line without control characters, whatever a file's name holds."""
    return "".join(
        c if c.isprintable() or (c.isspace() and c > "\x9f") else ascii(c)[1:-1] for c in str(text)
    )


def notice(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def show_log() -> None:
    """Print what the library logs, as notices."""
    import logging

    class Notices(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            notice(record.getMessage())

    logger = logging.getLogger("allsharp")
    logger.setLevel(logging.INFO)
    logger.handlers, logger.propagate = [Notices()], False


def _print_step(stage: str, done: int, total: int) -> None:
    notice(json.dumps({"stage": stage, "done": done, "total": total}))


@contextmanager
def progress_bar(form: str = "bar") -> Iterator[Progress | None]:
    """A callback that draws a bar with the time left, or None where stderr is no terminal.

    In the `form` "json", it prints a line for each step instead, wherever stderr goes.
    """
    if form == "json":
        yield _print_step
        return
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)

        def show(stage: str, done: int, total: int) -> None:
            if stage != bar.tasks[0].description:
                bar.reset(task, description=stage, total=total)
            bar.update(task, completed=done, total=total)

        yield show
