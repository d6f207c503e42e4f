"""`allsharp simulate`: render stacks whose sharp picture and depth are known."""

from pathlib import Path
from typing import Any

import click

from allsharp.cli.common import PATH, listed, offering, overwrite_option
from allsharp.cli.declared import threads_option
from allsharp.cli.terminal import notice, plain, progress_bar

# Repeated from allsharp.simulate, which loads numerical libraries.
KINDS = (
    "relief",
    "occluders",
    "hairs",
    "dim",
    "glints",
    "handheld",
    "magnified",
    "beetle",
    "random",
)
APERTURES = ("disc", "pentagon", "hexagon", "octagon", "soft", "gaussian", "rimmed", "decentred")


def _size(context: click.Context, option: click.Option, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    width, times, height = text.lower().partition("x")
    try:
        return int(height if times else width), int(width)
    except ValueError:
        raise click.BadParameter("write it as WIDTHxHEIGHT, such as 800x600") from None


@click.command("simulate")
@click.option("-o", "--output", required=True, type=PATH, metavar="DIR", help="Folder to write.")
@click.option(
    "--kind",
    default="occluders",
    show_default=True,
    metavar="NAME",
    shell_complete=offering(KINDS),
    help=f"{listed(KINDS)}.",
)
@click.option("--photos", type=PATH, metavar="DIR", help="Cut textures from these photographs.")
@click.option("--size", callback=_size, metavar="WxH", help="Size of a frame in pixels.")
@click.option("--seed", default=0, metavar="N", help="The same seed gives the same stack.")
@click.option("--count", default=1, metavar="N", help="Write N scenes in numbered subfolders.")
@click.option("--frames", type=int, metavar="N", help="Number of frames.")
@click.option("--blur", type=float, metavar="PX", help="Growth of the blur radius per frame.")
@click.option("--tolerance", type=float, metavar="PX", help="Blur radius that counts as sharp.")
@click.option("--far-first/--near-first", default=None, help="Direction of the focus sweep.")
@click.option(
    "--aperture",
    metavar="NAME",
    shell_complete=offering(APERTURES),
    help=f"{listed(APERTURES)}.",
)
@click.option("--magnification", type=float, metavar="X", help="Size of the finest detail, in px.")
@click.option("--ringing", type=float, metavar="AMOUNT", help="Dark rims around highlights.")
@click.option("--softness", type=float, metavar="PX", help="Sigma of the blur left in focus.")
@click.option("--shot-noise", type=float, metavar="SIGMA", help="Noise at white, which is 1.")
@click.option("--read-noise", type=float, metavar="SIGMA", help="Noise at black.")
@click.option("--sharpening", type=float, metavar="AMOUNT", help="In-camera unsharp mask.")
@click.option("--jpeg", type=int, metavar="QUALITY", help="Write JPEG frames; 0 writes PNG.")
@click.option("--breathing", type=float, metavar="SHARE", help="Change of scale over the sweep.")
@click.option("--shake", type=float, metavar="PX", help="Sigma of each frame's shift.")
@click.option("--flicker", type=float, metavar="SHARE", help="Sigma of each frame's exposure.")
@click.option("--grey/--colour", default=None, help="One channel or three.")
@click.option(
    "--bits",
    type=int,
    metavar="8|16",
    shell_complete=offering(("8", "16")),
    help="Bits per channel.",
)
@click.option(
    "--raw",
    type=click.Choice(("plain", "lossless")),
    help="Write the frames as Bayer DNGs, plain or compressed, and truth.dng.",
)
@threads_option
@overwrite_option
def command(
    output: Path,
    kind: str,
    photos: Path | None,
    size: tuple[int, int] | None,
    seed: int,
    count: int,
    raw: str | None,
    threads: int | None,
    overwrite: bool,
    **camera: Any,
) -> None:
    """Render a focus stack with its true sharp picture and depth.

    Writes DIR/frames/, truth.png, depth.png and simulation.json. The kind sets the scene, the
    size and the camera; the options from --frames to --bits replace its choices. Give
    DIR/frames to allsharp stack and score, and DIR to allsharp evaluate.
    """
    from allsharp.simulate import Photos, simulate, write_scenes

    chosen = {name: value for name, value in camera.items() if value is not None}
    simulate(kind, seed=seed, size=size, **chosen)  # refuse bad options before reading photographs
    textures = Photos(photos) if photos else None
    for message in textures.skipped if textures else ():
        notice(f"skipped {message}")
    with progress_bar() as progress:
        folders = write_scenes(
            output,
            lambda index: simulate(kind, seed=seed + index, size=size, photos=textures, **chosen),
            count=count,
            raw=raw,
            overwrite=overwrite,
            inputs=textures.paths if textures else (),
            threads=threads,
            progress=progress,
        )
    for folder in folders:
        click.echo(plain(folder))
