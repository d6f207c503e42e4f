"""The options of a run. Importing this loads no numerical library, so --help stays quick."""

import re
from dataclasses import dataclass, replace
from typing import Self

from allsharp.errors import OptionError

METHODS = ("auto", "pyramid", "depth", "patn", "dwt-sr", "sr", "dwt")
MODELS = ("translation", "similarity", "affine", "homography")
ALIGNMENTS = ("auto", "none", *MODELS)
EXPOSURES = ("auto", "none")
SCREENS = ("on", "off")
LOCALS = ("auto", "on", "off")
DEVICES = ("cpu", "cuda")
VALUES = ("blend", "source")

_SIZE = re.compile(r"(\d{1,15}(?:\.\d{1,9})?) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise OptionError(f"{name} is {value!r}; choose one of {', '.join(choices)}")


def parse_memory(size: str | int) -> int:
    """Bytes, from a number of them or from text such as "2GB" or "1.5GiB"."""
    if not (parts := _SIZE.fullmatch(str(size).strip())):
        raise OptionError(f"memory is {size!r}; give a size such as 2GB or 800MB")
    power = " kmgt".index((parts[2] or " ").lower())
    return int(float(parts[1]) * (1024 if parts[3] else 1000) ** power)


@dataclass(frozen=True)
class Options:
    """See `allsharp.stack`, which also turns on `screen` and `local` unless told not to."""

    method: str = "auto"
    align: str = "auto"
    exposure: str = "auto"
    reference: int | None = None
    crop: bool = True
    threads: int | None = None
    device: str = "cpu"
    screen: str = "off"
    local: str = "off"
    values: str | None = None
    memory: int | None = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("align", self.align, ALIGNMENTS)
        check_choice("exposure", self.exposure, EXPOSURES)
        check_choice("device", self.device, DEVICES)
        check_choice("screen", self.screen, SCREENS)
        check_choice("local", self.local, LOCALS)
        if self.threads is not None and self.threads < 1:
            raise OptionError(f"threads is {self.threads}; give 1 or more")
        if self.values is not None:
            check_choice("values", self.values, VALUES)

    def settled(self, *, z_labelled: bool) -> Self:
        """With `values` chosen for the input, and nothing left on that would alter them."""
        if (self.values or VALUES[z_labelled]) == "blend":
            return replace(self, values="blend")
        if self.align in MODELS[1:] or self.local == "on":
            option = "--local on" if self.local == "on" else f"--align {self.align}"
            raise OptionError(
                f"{option} would resample the source's values; "
                "pass --values blend, or --align translation alone"
            )
        align = "none" if self.align == "auto" else self.align
        return replace(
            self, values="source", align=align, exposure="none", screen="off", local="off"
        )
