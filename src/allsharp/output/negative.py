"""A result as a linear DNG, which leaves white balance and highlights to the editor."""

import math
from dataclasses import replace
from pathlib import Path

from PIL.ExifTags import Base

from allsharp.base.pixels import Pixels, rescale
from allsharp.errors import OutputError
from allsharp.io import ifd, orientation
from allsharp.io.frames import Frames
from allsharp.io.metadata import Metadata
from allsharp.options import Encoding
from allsharp.output.layers import Read, gathered
from allsharp.tiles import Region


def is_dng(path: Path) -> bool:
    return path.suffix.lower() == ".dng"


def check(path: Path, frames: Frames, encoding: Encoding) -> None:
    if frames.development is None:
        needs = "RAW frames from a colour camera"
        if frames.options.raw_look == "libraw":
            needs += ", and a --raw-look other than libraw"
        raise OutputError(f"{path}: a DNG needs {needs}; write a .tif")
    if encoding.bits == 8:
        raise OutputError(f"{path}: a DNG has 16 bits; leave out --bits, or write a .tif")


def write(
    file: Path,
    read: Read,
    whole: Region,
    frames: Frames,
    metadata: Metadata,
    *,
    compressed: bool,
    threads: int | None,
) -> None:
    """`read` gives upright values like those of the frames. They are stored as the sensor lies."""
    from allsharp.io.raw import dng
    from allsharp.io.raw.development import TOP

    development, turn = frames.development, frames.orientation
    assert development
    shape = orientation.upright_shape(whole.shape, turn)

    def sensed(region: Region) -> Pixels:
        shown = read(orientation.upright_region(region, shape, turn))
        return development.as_sensed(orientation.stored(shown, turn))

    small = gathered(read, whole, math.ceil(max(shape) / dng.PREVIEW_SIDE))
    in_srgb = replace(development, options=replace(development.options, colour_space="srgb"))
    preview = rescale(in_srgb.develop(small), (0, TOP), "uint8")
    with file.open("w+b") as stream:
        dng.write(
            stream,
            sensed,
            (*shape, 3),
            camera=development.tags | {Base.Orientation: ifd.whole(ifd.SHORT, turn)},
            sensor=dng.levels(0, TOP, 3),
            preview=orientation.stored(preview, turn),
            metadata=replace(metadata, icc=None),
            compressed=compressed,
            threads=threads,
        )
