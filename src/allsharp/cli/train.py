"""`allsharp train`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from allsharp.cli.common import PATH, overwrite_option
from allsharp.cli.declared import threads_option
from allsharp.cli.terminal import notice, plain, progress_bar
from allsharp.options import DEVICES

_RUN_OPTIONS = (
    click.argument("photos", type=PATH),
    click.option(
        "-o", "--output", type=PATH, required=True, metavar="DIR", help="Where results are kept."
    ),
    click.option(
        "--masks",
        type=PATH,
        multiple=True,
        metavar="FILE.json",
        help="COCO instances or panoptic annotations; may be repeated.  [default: random shapes]",
    ),
    click.option("--device", type=click.Choice(DEVICES), default="cpu", show_default=True),
    click.option("--resume", is_flag=True, help="Carry on from the last checkpoint in DIR."),
    threads_option,
    overwrite_option,
)


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    """What `train` and `ablate` both take."""
    for option in reversed(_RUN_OPTIONS):
        command = option(command)
    return command


def notice_skipped(problem: str) -> None:
    notice(f"skipped {problem}")


@click.command("train")
@run_options
@click.option(
    "--preset",
    type=click.Choice(("compact", "paper", "restorer")),
    default="compact",
    show_default=True,
    help="PATN at either size, or the network of the default method.",
)
@click.option(
    "--steps", type=click.IntRange(min=1), metavar="N", help="Batches.  [default: the preset's]"
)
@click.option(
    "--batch-scale",
    type=click.IntRange(1, 64),
    default=1,
    metavar="N",
    show_default=True,
    help="Make each batch N times as large, as suits a GPU.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", show_default=True)
@click.option(
    "--start-from", type=PATH, metavar="FILE.onnx", help="Weights of the restorer to train further."
)
@click.option(
    "--checkpoint-every",
    type=click.IntRange(min=1),
    default=250,
    metavar="N",
    show_default=True,
    help="Steps between validations and checkpoints.",
)
def command(
    photos: Path,
    output: Path,
    masks: tuple[Path, ...],
    preset: str,
    steps: int | None,
    batch_scale: int,
    seed: int,
    start_from: Path | None,
    **run: Any,
) -> None:
    """Train a network on a folder of sharp photographs.

    DIR gets weights.onnx (for stack --weights), checkpoint.pt, history.csv and
    curves.png.
    """
    if start_from and preset != "restorer":
        raise click.UsageError("--start-from needs --preset restorer")
    from allsharp.io import write_bytes
    from allsharp.training import loop
    from allsharp.training.checkpoints import History
    from allsharp.training.curves import loss_curves
    from allsharp.training.patn.task import PatnTask, Recipe
    from allsharp.training.pictures import find_pictures
    from allsharp.training.restorer.task import RestorerTask
    from allsharp.training.task import Task

    options = loop.RunOptions(**run)

    def report(history: History) -> None:
        last = dict(history[-1])
        heading = f"step {last.pop('step')} of {task.steps}, {last.pop('seconds'):.0f} s: "
        notice(heading + ", ".join(f"{name} {value:.4f}" for name, value in last.items()))
        write_bytes(output / loop.CURVES, loss_curves(history))

    loop.check_folder(output, options)
    with progress_bar() as progress:
        pictures = find_pictures(
            photos, masks, threads=options.threads, skipped=notice_skipped, progress=progress
        )
        task: Task = (
            RestorerTask(
                pictures, steps=steps, seed=seed, start=start_from, batch_scale=batch_scale
            )
            if preset == "restorer"
            else PatnTask(Recipe(preset, steps, seed, batch_scale=batch_scale), pictures)
        )
        loop.train(task, output, options, progress=progress, validated=report)
    click.echo(plain(output / loop.WEIGHTS))
