"""The table of outputs: what can be written beside the picture, and in which formats."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from allsharp.errors import OptionError
from allsharp.options.declaring import MICROSCOPY, OUTPUTS, WRITING, Declared, declared, option

PICTURE_FORMATS = ("jpg", "png", "tif", "ome.tif", "dng")

_MAPS = ("tif", "ome.tif", "png", "jpg")
_SPELLINGS = {".jpeg": ".jpg", ".tiff": ".tif"}


def _file(text: str, *formats: str) -> Any:
    return option(None, text, kind=Path, metavar="FILE", formats=formats, section=OUTPUTS)


def _folder(text: str) -> Any:
    return option(None, text, kind=Path, metavar="DIR", section=OUTPUTS)


@dataclass(frozen=True, kw_only=True)
class Encoding(Declared):
    """The keywords that `Result.save` and `Result.export` share."""

    quality: int = option(
        95, "JPEG: from 1 to 100.", kind=int, least=1, metavar="N", section=WRITING
    )
    bits: int | None = option(
        None,
        "Bits for each value; by default as the frames have.",
        choices=(8, 16),
        section=WRITING,
    )
    compression: str = option(
        "auto",
        "TIFF: all are lossless. auto is lzw for 8 bits, and none for more. "
        "DNG: any but auto and none is lossless JPEG.",
        choices=("auto", "none", "lzw", "deflate", "zstd"),
        section=WRITING,
    )
    metadata: str = option(
        "all",
        "What to keep of the frames' EXIF, XMP and IPTC.",
        choices=("all", "no-location", "none"),
        section=WRITING,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.quality > 100:
            raise OptionError(f"quality is {self.quality}; give 1 to 100")
        if self.bits:
            object.__setattr__(self, "bits", int(self.bits))


@dataclass(frozen=True, kw_only=True)
class Extras(Encoding):
    """The keywords of `Result.save`."""

    depth: Path | None = _file(
        "Also write the height map: float32 as .tif, or in colours as .png.", *_MAPS
    )
    confidence: Path | None = _file("Also write how far to trust the height map.", *_MAPS)
    index: Path | None = _file("Also write the plane of each pixel.", "tif", "ome.tif", "png")
    report: Path | None = _file(
        "Also write the verdict as a page (.html), or with options and transforms as .json.",
        "html",
        "json",
    )
    mesh: Path | None = _file(
        "Also write the surface: .glb or .gltf with its texture, .ply, .obj or .stl.",
        "glb",
        "gltf",
        "ply",
        "obj",
        "stl",
    )
    stereo: Path | None = _file("Also write a stereo pair, side by side.", "jpg", "png", "tif")
    rocking: Path | None = _file(
        "Also write a rocking animation: .gif, .webp or .png.", "gif", "webp", "png"
    )
    relief: float = option(
        1.0,
        "Scale the heights of the mesh, pair and animation; below 0 turns them inside out.",
        kind=float,
        metavar="FACTOR",
        section=OUTPUTS,
    )
    scale_bar: bool = option(
        False, "Make the picture a figure with a scale bar.", kind=bool, section=MICROSCOPY
    )
    scale_bar_length: float | None = option(
        None,
        "The bar's length; by default a round one.",
        kind=float,
        metavar="UM",
        section=MICROSCOPY,
    )
    scale_bar_corner: str = option(
        "bottom-right",
        "Where the bar lies.",
        choices=("bottom-right", "bottom-left", "top-right", "top-left"),
        section=MICROSCOPY,
    )
    scale_bar_colour: str | None = option(
        None,
        "A name or #RRGGBB; by default black or white, whichever stands out.",
        metavar="COLOUR",
        suggestions=("black", "white"),
        section=MICROSCOPY,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in EXTRA_FORMATS:
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(path))
        if not 0 < abs(self.relief) <= 1000:
            raise OptionError(f"relief is {self.relief}; give a factor from -1000 to 1000, not 0")
        if (length := self.scale_bar_length) is not None and not 0 < length < math.inf:
            raise OptionError(f"scale_bar_length is {length}; give a length in micrometres")
        if self.scale_bar_colour is not None:
            _check_colour(self.scale_bar_colour)
        if length or self.scale_bar_colour or self.scale_bar_corner != Extras.scale_bar_corner:
            object.__setattr__(self, "scale_bar", True)


@dataclass(frozen=True, kw_only=True)
class Series(Declared):
    """The keywords of `Result.export`."""

    aligned: Path | None = _folder(
        "Also write the aligned frames; as its pages, if this names a .tif."
    )
    slabs: Path | None = _folder("Also write fused sub-stacks.")
    slab_size: int = option(
        10, "Frames in each slab.", kind=int, least=1, metavar="N", section=OUTPUTS
    )
    slab_overlap: int = option(
        2, "Frames that a slab shares with the next.", kind=int, metavar="N", section=OUTPUTS
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in SERIES_FOLDERS:
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(path))
        if not 0 <= self.slab_overlap < self.slab_size:
            raise OptionError(
                f"slabs of {self.slab_size} frames cannot overlap by {self.slab_overlap}; "
                "give an overlap from 0 to less than the size"
            )


EXTRA_FORMATS = {name: facts.formats for name, facts in declared(Extras).items() if facts.formats}
SERIES_FOLDERS = tuple(name for name, facts in declared(Series).items() if facts.kind is Path)


def _check_colour(name: str) -> None:
    from PIL import ImageColor

    try:
        is_colour = max(ImageColor.getrgb(str(name))) < 256
    except ValueError:
        is_colour = False
    if not is_colour:
        raise OptionError(f"scale_bar_colour is {name!r}; give a name such as yellow, or #RRGGBB")


def format_of(name: str, formats: tuple[str, ...]) -> str | None:
    """Which of these formats a file's name ends in."""
    stem, dot, ending = name.lower().rpartition(".")
    spelt = stem + _SPELLINGS.get(dot + ending, dot + ending)
    return max((each for each in formats if spelt.endswith(f".{each}")), key=len, default=None)
