"""allsharp stack."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from allsharp.cli.common import (
    PATH,
    Command,
    Sectioned,
    overwrite_option,
    paths_argument,
    threads_option,
)
from allsharp.cli.input_options import input_options
from allsharp.cli.patn_options import patn_options
from allsharp.cli.sparse_options import sparse_options
from allsharp.cli.terminal import notice, plain, progress_bar
from allsharp.options import ALIGNMENTS, DEVICES, EXPOSURES, LOCALS, METHODS, SCREENS, VALUES

_DEFAULT = click.core.ParameterSource.DEFAULT


def _choice(name: str, choices: tuple[str, ...], text: str) -> Callable[[Command], Command]:
    return click.option(
        name, type=click.Choice(choices), default=choices[0], show_default=True, help=text
    )


def _count(name: str, least: int, default: int, text: str) -> Callable[[Command], Command]:
    return click.option(
        name, type=click.IntRange(least), default=default, show_default=True, metavar="N", help=text
    )


def _file(name: str, text: str) -> Callable[[Command], Command]:
    return click.option(name, type=PATH, metavar="FILE", help=text)


@click.command("stack", cls=Sectioned)
@paths_argument("inputs", "INPUT...")
@click.option(
    "-o",
    "--output",
    required=True,
    type=PATH,
    metavar="FILE",
    help="The picture to write: .jpg, .png, .tif, .ome.tif or .ome.zarr.",
)
@_choice(
    "--method",
    METHODS,
    "How to fuse. auto suits most stacks; depth takes each pixel from one frame.",
)
@click.option(
    "--values",
    type=click.Choice(VALUES),
    help="source copies each pixel from one plane, for measuring; blend is the photographic "
    "result.  [default: source where the input labels a Z axis]",
)
@_choice("--align", ALIGNMENTS, "The motion model; auto takes the simplest that fits.")
@_choice("--exposure", EXPOSURES, "Whether to even out flicker between frames.")
@_choice("--screen", SCREENS, "Drop stray frames, sort the rest, and repair hot pixels and dust.")
@_choice("--local", LOCALS, "Follow moving parts and parallax; auto does so where they are found.")
@click.option("--dark", type=PATH, metavar="INPUT", help="Frames shot without light, to subtract.")
@click.option("--flat", type=PATH, metavar="INPUT", help="Frames of a blank field, to divide by.")
@click.option(
    "--reference",
    type=click.IntRange(min=0),
    metavar="N",
    help="The frame, counted from 0, whose framing is kept.  [default: the middle one]",
)
@click.option(
    "--crop/--no-crop",
    default=True,
    help="Keep only the area that all frames cover (the default), or all of the reference frame.",
)
@_file("--depth", "Also write the height map: float32 as .tif, or in colours as .png.")
@_file("--confidence", "Also write how far to trust the height map.")
@_file("--index", "Also write the plane of each pixel.")
@_file("--mesh", "Also write the textured surface: .glb or .gltf.")
@_file("--stereo", "Also write a stereo pair, side by side.")
@_file("--rocking", "Also write a rocking animation: .gif, .webp or .png.")
@click.option(
    "--relief",
    type=float,
    metavar="FACTOR",
    help="Scale the heights of the mesh, pair and animation;  "
    "below 0 turns them inside out.  [default: 1]",
)
@click.option(
    "--scale-bar", is_flag=True, help="Make the picture an 8-bit figure with a scale bar."
)
@click.option(
    "--report",
    type=PATH,
    metavar="FILE",
    help="Also write the verdict as a page (.html), or with options and transforms as .json.",
)
@click.option("--aligned", type=PATH, metavar="DIR", help="Also write the aligned frames.")
@click.option("--slabs", type=PATH, metavar="DIR", help="Also write fused sub-stacks.")
@_count("--slab-size", 1, 10, "Frames in each slab.")
@_count("--slab-overlap", 0, 2, "Frames that a slab shares with the next.")
@click.option(
    "--recipe",
    type=PATH,
    metavar="REPORT",
    help="Make the picture of a .json report again; INPUT then says where its files have moved.",
)
@overwrite_option
@threads_option
@click.option(
    "--memory", metavar="SIZE", help="A cap, such as 2GB.  [default: follows the free memory]"
)
@_choice("--device", DEVICES, "Where patn, dwt-sr and sr run.")
@input_options
@patn_options
@sparse_options
def command(
    inputs: tuple[Path, ...],
    output: Path,
    aligned: Path | None,
    slabs: Path | None,
    slab_size: int,
    slab_overlap: int,
    recipe: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Fuse frames into one sharp picture.

    INPUT is a folder of pictures or camera RAW files, a list of them, a z-stack file or a video.
    For a folder that holds many stacks, use allsharp batch.

    \b
    allsharp stack shots/ -o fly.tif
    allsharp stack scan.czi -o sharp.ome.tif --depth height.tif
    """
    from allsharp.io.ome import is_ome
    from allsharp.output.sources import Exports
    from allsharp.run.jobs import Job
    from allsharp.survey.verdict import headline

    origin = click.get_current_context().get_parameter_source
    given = {name: value for name, value in options.items() if origin(name) is not _DEFAULT}
    earlier = None
    if recipe:
        from allsharp.recipes import Recipe

        earlier = Recipe.load(recipe, inputs)
    elif not inputs:
        raise click.UsageError("Missing argument 'INPUT...'.")
    suffix = ".tif" if is_ome(output) else output.suffix
    exports = Exports(aligned, slabs, slab_size, slab_overlap, suffix)
    job = Job.prepare(inputs, output, given, exports=exports, recipe=earlier, overwrite=overwrite)
    with progress_bar() as progress:
        reports = job.run(progress)
    for text in dict.fromkeys(text for report in reports for text in report["notices"]):
        notice(text)
    click.echo(plain(f"{output}: {_summary(reports)}"))
    for number, report in enumerate(reports):
        if report["verdict"]:
            which = f"stack {number}: " * (len(reports) > 1)
            click.echo(plain(which + headline(report["verdict"])))


def _summary(reports: list[dict[str, Any]]) -> str:
    first = reports[0]
    size = first["crop"]["width"], first["crop"]["height"]
    width, height = size[:: -1 if first["orientation"] > 4 else 1]
    count = len(first["alignment"]["order"])
    several = f"{len(reports)} stacks, the first " * (len(reports) > 1)
    return f"{several}{width} x {height} px from {count} frame{'s' * (count > 1)}"
