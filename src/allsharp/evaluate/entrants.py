"""Who is compared: allsharp's methods with their settings, and other programs' outputs."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from allsharp.base.files import is_hidden
from allsharp.errors import InputError, OptionError
from allsharp.evaluate.settings import parse_settings
from allsharp.io import list_pictures

_WORDS = re.compile(r"[^-_./ ]+")


@dataclass(frozen=True)
class MethodEntrant:
    label: str
    method: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> Self:
        """From "pyramid", or with settings as in "dwt-sr:patch=4,stride=4"."""
        method, _, settings = text.partition(":")
        return cls(text, method.strip(), parse_settings(method.strip(), settings))


@dataclass(frozen=True)
class OutputsEntrant:
    """A folder of pictures that another program fused, each named after its scene."""

    label: str
    folder: Path

    def __post_init__(self) -> None:
        if not self.folder.is_dir():
            raise InputError(f"{self.folder}: is no folder; give the folder of fused pictures")

    @classmethod
    def parse(cls, text: str | os.PathLike[str]) -> Self:
        """From "FOLDER" or "LABEL=FOLDER"."""
        label, _, folder = str(text).partition("=")
        if Path(text).is_dir() or not folder:
            return cls(Path(text).resolve().name, Path(text))
        if not label:
            raise OptionError(f"{text}: the label is empty; give FOLDER or LABEL=FOLDER")
        return cls(label, Path(folder).expanduser())

    def find(self, scene: str, scenes: Collection[str]) -> Path:
        """The picture of `scene`: its exact name, or else that name with words added.

        `scenes` are all the names, so that "cat" does not claim the picture of "cat-2".
        """
        wanted = _words(scene)
        matches = [path for path, words in self._pictures.items() if words == wanted]
        if not matches:
            rivals = [words for words in map(_words, scenes) if words != wanted and wanted in words]
            matches = [
                path
                for path, words in self._pictures.items()
                if wanted in words and not any(rival in words for rival in rivals)
            ]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"{matches[0]} and {matches[1]} both fit scene {scene}; keep one")
        raise InputError(f"{self.folder}: has no picture of scene {scene}; add {scene}.png")

    @cached_property
    def _pictures(self) -> dict[Path, str]:
        pictures = []
        for parent, children, _ in os.walk(self.folder):
            children[:] = sorted(child for child in children if not is_hidden(child))
            pictures += list_pictures(Path(parent))
        return {
            path: _words(path.relative_to(self.folder).with_suffix("").as_posix())
            for path in pictures
        }


def _words(name: str) -> str:
    """A name with one space around each word, so that `in` finds whole words only."""
    return f" {' '.join(_WORDS.findall(name.casefold()))} "
