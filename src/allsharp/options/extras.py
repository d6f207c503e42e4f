"""The table of outputs: what can be written beside the picture, and in which formats."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from allsharp.errors import OptionError
from allsharp.options.declaring import MICROSCOPY, OUTPUTS, Declared, declared, option

PICTURE_FORMATS = ("jpg", "png", "tif", "ome.tif")

_MAPS = ("tif", "ome.tif", "png", "jpg")
_SPELLINGS = {".jpeg": ".jpg", ".tiff": ".tif"}


def _file(text: str, *formats: str) -> Any:
    return option(None, text, kind=Path, metavar="FILE", formats=formats, section=OUTPUTS)


def _folder(text: str) -> Any:
    return option(None, text, kind=Path, metavar="DIR", section=OUTPUTS)


@dataclass(frozen=True, kw_only=True)
class Extras(Declared):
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
    mesh: Path | None = _file("Also write the textured surface: .glb or .gltf.", "glb", "gltf")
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
        False, "Make the picture an 8-bit figure with a scale bar.", kind=bool, section=MICROSCOPY
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in EXTRA_FORMATS:
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(path))
        if not 0 < abs(self.relief) <= 1000:
            raise OptionError(f"relief is {self.relief}; give a factor from -1000 to 1000, not 0")


@dataclass(frozen=True, kw_only=True)
class Series(Declared):
    """The keywords of `Result.export`."""

    aligned: Path | None = _folder("Also write the aligned frames.")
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


def format_of(name: str, formats: tuple[str, ...]) -> str | None:
    """Which of these formats a file's name ends in."""
    stem, dot, ending = name.lower().rpartition(".")
    spelt = stem + _SPELLINGS.get(dot + ending, dot + ending)
    return max((each for each in formats if spelt.endswith(f".{each}")), key=len, default=None)
