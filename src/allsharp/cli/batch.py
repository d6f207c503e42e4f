"""allsharp batch."""

import signal
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from allsharp.cli.common import PATH, InSection, Sectioned, offering
from allsharp.cli.declared import given, options_of, parameter
from allsharp.cli.terminal import notice, plain, progress_bar
from allsharp.options import (
    Extras,
    InputOptions,
    NetworkSettings,
    Option,
    Options,
    Series,
    SparseSettings,
    declared,
)
from allsharp.options.extras import PICTURE_FORMATS

if TYPE_CHECKING:
    from allsharp.batch import Record, Summary

_COUNT = click.IntRange(min=1)


@click.command("batch", cls=Sectioned)
@click.argument("source", type=PATH, metavar="INPUT")
@click.option(
    "-o", "--output", required=True, type=PATH, metavar="DIR", help="The folder for the results."
)
@click.option(
    "--format",
    metavar=f"[{'|'.join(PICTURE_FORMATS)}]",
    shell_complete=offering(PICTURE_FORMATS),
    help="The results' format.  [default: that of the frames; tif for RAW]",
)
@click.option(
    "--dry-run", is_flag=True, help="Show the stacks and why each ends, and write nothing."
)
@click.option(
    "--min-frames",
    type=_COUNT,
    default=2,
    show_default=True,
    metavar="N",
    help="Leave smaller groups of pictures alone.",
)
@click.option(
    "--split-every",
    type=_COUNT,
    metavar="N",
    help="End each stack after N frames, whatever they show.",
)
@click.option(
    "--split-gap",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="End each stack at a longer pause than this, whatever the frames show.",
)
@click.option(
    "--name",
    metavar="TEMPLATE",
    help="Name new results from {date}, {time}, {folder}, {first}, {last}, {count} and {name}.",
)
@click.option("--plate", is_flag=True, help="Also join each plate's fields as DIR/PLATE.ome.zarr.")
@click.option("--watch", is_flag=True, help="Fuse stacks as they arrive, until Ctrl-C.")
@click.option(
    "--settle",
    type=click.FloatRange(min=0),
    default=5.0,
    show_default=True,
    metavar="SECONDS",
    help="How long a watched stack must lie unchanged.",
)
@click.option(
    "--workers", type=_COUNT, metavar="N", help="Processes.  [default: from cores and memory]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this dask.distributed cluster.")
@click.option("--overwrite", is_flag=True, help="Redo finished stacks too.")
@options_of(Options, InputOptions, NetworkSettings, SparseSettings)
@click.pass_context
def command(context: click.Context, /, source: Path, output: Path, **options: Any) -> None:
    """Fuse every stack of a card, a collection or a plate.

    INPUT is a tree of folders, a camera's folder, a z-stack file or a plate. Each result goes
    straight into DIR, and all else into DIR/allsharp. Run again, it does only what is missing,
    failed or changed. Give INPUT before the options whose FORMAT may be left out.

    \b
    allsharp batch card/DCIM -o results --dry-run
    allsharp batch card/DCIM -o results --depth png
    """
    from allsharp.batch import run_batch

    def tell(record: Record) -> None:
        if record.error is None:
            click.echo(plain(f"{output / str(record.picture)}: {record.status}"))
        elif options["watch"]:
            notice(f"failed: {record.name}: {record.error}")

    # A job scheduler or a service manager stops a run with SIGTERM.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    context.call_on_close(lambda: signal.signal(signal.SIGTERM, usual))
    if options["watch"]:
        notice(f"watching {source}; stop with Ctrl-C")
    with progress_bar() as progress:
        summary = run_batch(
            source, output, progress=progress, on_stack=tell, on_notice=notice, **given(options)
        )
    if options["dry_run"]:
        _show_plan(summary)
        return
    _show_outcome(summary)
    context.exit(1 if summary.failed else 0)


def _show_plan(summary: Summary) -> None:
    for _, picture, found, is_done in summary.planned:
        ends = dict.fromkeys(path.name for path in (*found.inputs[:1], *found.inputs[-1:]))
        files = "" if found.source in found.inputs else f", {' to '.join(ends)}"
        text = f"{found.frames} frames{files}, in {found.source}{' (done)' * is_done}"
        text += f"; it ends since {found.ending}" * bool(found.ending)
        click.echo(plain(f"{picture}: {f'will fail: {found.error}' if found.error else text}"))
    _show_left_alone(summary, singles=True)
    stacks, shots = _count(len(summary.planned), "stack"), _count(len(summary.singles), "shot")
    click.echo(f"{stacks}, {shots} left alone")


def _show_left_alone(summary: Summary, *, singles: bool) -> None:
    from allsharp.batch.found import in_words

    for line in in_words(summary.left_alone, singles=singles):
        click.echo(plain(f"left alone: {line}"))


def _show_outcome(summary: Summary) -> None:
    _show_left_alone(summary, singles=False)
    for plate in summary.plates:
        click.echo(plain(f"{plate}: the whole plate"))
    grades = Counter(record.status for record in (summary.fused | summary.kept).values())
    tallies = {
        "fused": summary.fused,
        "already done": summary.kept,
        "failed": summary.failed,
        f"shot{'s' * (len(summary.singles) != 1)} left alone": summary.singles,
    }
    done = ", ".join(f"{len(some)} {what}" for what, some in tallies.items() if some)
    doubts = ", ".join(f"{grades[g]} to {g}" for g in ("reshoot", "review") if grades[g])
    click.echo(
        plain("; ".join(filter(None, (done or "no stacks", doubts, f"see {summary.sheet}"))))
    )
    for name, record in sorted(summary.failed.items()):
        notice(f"failed: {name}: {record.error}")


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"


def _for_many(name: str, facts: Option) -> click.Parameter:
    """An option that names one file or folder names none here: each stack gets its own."""
    flags, settings = parameter(name, facts)
    if facts.kind is not Path:
        return InSection([flags], **settings)
    if not facts.formats:
        text = f"Also write DIR/allsharp/{name}/STACK/."
        return InSection([flags], is_flag=True, help=text, section=facts.section)
    usual, *others = facts.formats
    text = f"Also write DIR/allsharp/{name}/STACK.{usual} (or {', '.join(others)})."
    if name == "report":
        text = "Not needed: each report is always written, as a page and as JSON."
    return InSection(
        [flags],
        is_flag=False,
        flag_value=True,
        type=click.UNPROCESSED,
        metavar="[FORMAT]",
        help=text,
        section=facts.section,
        shell_complete=offering(facts.formats),
    )


command.params += [_for_many(name, facts) for name, facts in declared(Extras, Series).items()]
