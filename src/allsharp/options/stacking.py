"""How frames are aligned and fused."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from allsharp.errors import OptionError
from allsharp.options.declaring import (
    ALIGNING,
    MICROSCOPY,
    SETTINGS,
    Declared,
    option,
    parse_memory,
)

METHODS = ("auto", "pyramid", "depth", "patn", "dwt-sr", "sr", "dwt")
PROJECTIONS = ("best-plane", "max", "mean")
MODELS = ("translation", "similarity", "affine", "homography")
ALIGNMENTS = ("auto", "none", *MODELS)
DEVICES = ("cpu", "cuda")
SCALES = (1, 2, 4, 8)

AS_THEY_ARE: dict[str, Any] = {"align": "none", "exposure": "none", "screen": "off", "local": "off"}
"""The options under which no frame is moved, altered or dropped."""


@dataclass(frozen=True, kw_only=True)
class Options(Declared):
    """The named keywords of `allsharp.stack`."""

    method: str = option(
        "auto",
        "How to fuse. auto suits most stacks; depth takes each pixel from one frame.",
        choices=(*METHODS, *PROJECTIONS),
    )
    detail: int | None = option(
        None,
        "The size of the finest real detail, in pixels.  [default: measured]",
        kind=int,
        choices=SCALES,
    )
    align: str = option(
        "auto",
        "The motion model; auto takes the simplest that fits.",
        choices=ALIGNMENTS,
        section=ALIGNING,
    )
    exposure: str = option(
        "auto",
        "Whether to even out flicker between frames.",
        choices=("auto", "none"),
        section=ALIGNING,
    )
    screen: str = option(
        "on",
        "Drop stray frames, sort the rest, and repair hot pixels and dust.",
        choices=("on", "off"),
        section=ALIGNING,
    )
    local: str = option(
        "auto",
        "Follow moving parts and parallax; auto does so where they are found.",
        choices=("auto", "on", "off"),
        section=ALIGNING,
    )
    dark: Any = option(
        None,
        "Frames shot without light, to subtract.",
        kind=Path,
        metavar="INPUT",
        section=ALIGNING,
    )
    flat: Any = option(
        None, "Frames of a blank field, to divide by.", kind=Path, metavar="INPUT", section=ALIGNING
    )
    reference: int | None = option(
        None,
        "The frame, counted from 0, whose framing is kept.  [default: the middle one]",
        kind=int,
        least=0,
        metavar="N",
        section=ALIGNING,
    )
    crop: bool = option(
        True,
        "Keep only the area that all frames cover (the default), or all of the reference frame.",
        kind=bool,
        section=ALIGNING,
    )
    values: str | None = option(
        None,
        "source copies each pixel from one plane, for measuring; blend is the photographic "
        "result.  [default: source where the input labels a Z axis]",
        choices=("blend", "source"),
        section=MICROSCOPY,
    )
    optics: str = option(
        "auto",
        "A microscope's planes keep their order, brightness and size; a camera's are screened, "
        "evened out and aligned.",
        choices=("auto", "camera", "microscope"),
        section=MICROSCOPY,
    )
    threads: int | None = option(
        None, "Threads to use.  [default: all cores]", kind=int, least=1, metavar="N", decides=False
    )
    memory: int | None = option(
        None,
        "A cap, such as 2GB.  [default: follows the free memory]",
        metavar="SIZE",
        decides=False,
    )
    device: str = option("cpu", "Where the methods run.", choices=DEVICES, section=SETTINGS)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.memory is not None:
            object.__setattr__(self, "memory", parse_memory(self.memory))

    @property
    def copies(self) -> bool:
        """Whether, once settled, each value comes from a plane that is known."""
        return self.values == "source" and self.method not in ("max", "mean")

    @property
    def overshoots(self) -> bool:
        """Whether, once settled, a value may lie beyond those of all the frames."""
        return self.values == "blend" and self.method in ("auto", "pyramid")

    def settled(self, *, z_labelled: bool) -> Self:
        """With `values` and, where that is clear, `optics` chosen for the input.

        Nothing is left on that would alter what they are to keep.
        """
        values = self.values or ("source" if z_labelled else "blend")
        is_planes = self.optics == "auto" and (z_labelled or values == "source")
        chosen = replace(self, values=values, optics="microscope" if is_planes else self.optics)
        if values == "blend" and chosen.optics != "microscope":
            return chosen
        align = "none" if self.align == "auto" and self.local != "on" else self.align
        untouched = replace(replace(chosen, **AS_THEY_ARE), align=align)
        if values == "blend":
            return replace(untouched, local="on") if self.local == "on" else untouched
        if self.align in MODELS[1:] or self.local == "on":
            wish = "--local on" if self.local == "on" else f"--align {self.align}"
            raise OptionError(
                f"{wish} would resample the source's values; "
                "pass --values blend, or --align translation alone"
            )
        return untouched
