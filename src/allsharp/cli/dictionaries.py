"""allsharp dictionaries."""

from pathlib import Path
from typing import Any

import click

from allsharp.cli.common import PATH, overwrite_option, paths_argument
from allsharp.cli.declared import given, options_of, threads_option
from allsharp.cli.terminal import plain, progress_bar
from allsharp.options import Options, SparseSettings


@click.command("dictionaries")
@paths_argument("inputs", "[INPUT]...")
@click.option("-o", "--output", type=PATH, metavar="FILE.npz", help="Save the dictionaries.")
@click.option("--draw", type=PATH, metavar="PICTURE", help="Draw their atoms: .png, .jpg or .tif.")
@click.option(
    "--method",
    type=click.Choice(["dwt-sr", "sr"]),
    help="The method to learn for.  [default: dwt-sr]",
)
@options_of(Options, only={"align", "exposure", "device"})
@options_of(SparseSettings)
@overwrite_option
@threads_option
def command(
    inputs: tuple[Path, ...],
    output: Path | None,
    draw: Path | None,
    dictionaries: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Learn, save and draw the dictionaries of dwt-sr or sr.

    They are learnt from the stack INPUT, or read from --dictionaries FILE.
    """
    outputs = [path for path in (output, draw) if path]
    if bool(inputs) == bool(dictionaries):
        raise click.UsageError("give either INPUT or --dictionaries FILE")
    if not outputs:
        raise click.UsageError("give -o FILE.npz, --draw PICTURE or both")
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise click.UsageError("-o and --draw name the same file")

    from allsharp import io
    from allsharp.fusion.methods.dwt_sr.learn import learn_dictionaries
    from allsharp.sparse import Dictionaries

    def check_outputs(sources: tuple[Path, ...]) -> None:
        for path in outputs:
            io.check_output(path, overwrite=overwrite, inputs=sources)
        if draw:
            io.check_picture_format(draw)

    if dictionaries:
        check_outputs((dictionaries,))
        found = Dictionaries.load(dictionaries)
    else:
        frames = io.open_frames(inputs)
        check_outputs(frames.paths)
        with progress_bar() as progress:
            found = learn_dictionaries(frames, progress=progress, **given(options))
    if output:
        found.save(output, overwrite=overwrite)
    if draw:
        io.write_picture(draw, found.draw())
    bands, atoms, patch, _ = found.atoms.shape
    for path in outputs:
        click.echo(plain(f"{path}: {bands} x {atoms} atoms of {patch} x {patch}"))
