"""How an option is declared: as one field, from which the checks and the command line follow."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from allsharp.errors import OptionError

ALIGNING = "Aligning and cleaning"
WRITING = "How pictures are written"
OUTPUTS = "More outputs"
CAMERA = "Camera RAW and video"
MICROSCOPY = "Microscopy"
SETTINGS = "Settings of single methods"
SECTIONS = ("Options", ALIGNING, WRITING, OUTPUTS, CAMERA, MICROSCOPY, SETTINGS)

_SIZE = re.compile(r"(\d{1,15}(?:\.\d{1,9})?) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Option:
    default: Any
    help: str
    section: str = SECTIONS[0]
    kind: type = str
    """What the command reads it as: str, int, float, bool or Path."""
    metavar: str | None = None
    choices: tuple[Any, ...] = ()
    suggestions: tuple[str, ...] = ()
    """For shell completion, where other values are allowed too."""
    least: int | None = None
    formats: tuple[str, ...] = ()
    """Of an output file: the endings that it may have, the usual one first."""
    decides: bool = True
    """Whether the picture depends on it."""

    def check(self, name: str, value: object) -> None:
        if value is None and self.default is None:
            return
        if self.choices:
            check_choice(name, value, self.choices)
        elif self.kind in (int, float):
            if not isinstance(value, int | float) or (
                self.kind is int and isinstance(value, float)
            ):
                raise OptionError(
                    f"{name} is {value!r}; give a {'whole ' * (self.kind is int)}number"
                )
            if self.least is not None and value < self.least:
                raise OptionError(f"{name} is {value}; give {self.least} or more")


def option(default: Any, text: str, **facts: Any) -> Any:
    """A field of a `Declared` class. `text` is its help, and `facts` are those of `Option`."""
    return field(default=default, metadata={"option": Option(default=default, help=text, **facts)})


def declared(*groups: type) -> dict[str, Option]:
    """The options of some `Declared` classes, by name."""
    every = (each for group in groups for each in fields(group))
    return {each.name: each.metadata["option"] for each in every if "option" in each.metadata}


@dataclass(frozen=True, kw_only=True)
class Declared:
    """A group of options, which are checked when it is made."""

    def __post_init__(self) -> None:
        for name, facts in declared(type(self)).items():
            value = plain(getattr(self, name))
            facts.check(name, value)
            object.__setattr__(self, name, value)

    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Those of some keywords that are its own."""
        return {name: keywords[name] for name in declared(cls) if name in keywords}


def plain(value: Any) -> Any:
    """A NumPy scalar as Python's own, and a slice as the command line writes it."""
    if isinstance(value, slice):
        return ":".join("" if n is None else str(n) for n in (value.start, value.stop, value.step))
    return value.item() if getattr(value, "shape", None) == () else value


def check_choice(name: str, value: object, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise OptionError(f"{name} is {value!r}; choose one of {', '.join(map(str, choices))}")


def parse_memory(size: str | int) -> int:
    """Bytes, from a number of them or from text such as "2GB" or "1.5GiB"."""
    if not (parts := _SIZE.fullmatch(str(size).strip())):
        raise OptionError(f"memory is {size!r}; give a size such as 2GB or 800MB")
    power = " kmgt".index((parts[2] or " ").lower())
    return int(float(parts[1]) * (1024 if parts[3] else 1000) ** power)
