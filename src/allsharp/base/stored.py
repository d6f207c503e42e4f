"""Reading the files that users keep. Each has a version, and every earlier one must open."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from allsharp.errors import AllsharpError, InputError, OptionError

Content = dict[str, Any]


class Unreadable(InputError):
    """The file is missing, damaged or of another kind."""


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


@dataclass(frozen=True, kw_only=True)
class Format:
    name: str | None = None
    """What its "format" key holds, if it has one."""
    version: int
    refusal: str
    """What to say of a file that is something else, and the remedy."""
    most_bytes: int = 1 << 30
    migrations: Mapping[int, Callable[[Content, Path], Content]] = field(default_factory=dict)
    """From each earlier version to the next."""

    def stamped(self, content: Content) -> Content:
        return {"format": self.name, "version": self.version, **content}

    @contextmanager
    def reading(self, path: Path, decode: Callable[[Path], Any] = _json) -> Iterator[Content]:
        """The file's content at today's version, within `understanding`."""
        with self.understanding(path):
            if path.stat().st_size > self.most_bytes or not path.is_file():
                raise ValueError("not a file of a credible size")
            yield self.upgraded(decode(path), path)

    def upgraded(self, content: Content, path: Path) -> Content:
        if content.get("format", self.name) != self.name:
            raise ValueError("another format")
        if content["version"] > self.version:
            raise InputError(f"{path}: was written by a newer allsharp; upgrade to use it")
        for version in range(content["version"], self.version):
            content = self.migrations[version](content, path)
        return content

    @contextmanager
    def understanding(self, path: Path) -> Iterator[None]:
        """Whatever goes wrong in taking its content apart becomes one line that names it."""
        try:
            yield
        except Exception as error:  # damaged content can raise almost anything
            told = isinstance(error, AllsharpError) and not isinstance(error, OptionError)
            if told or isinstance(error, MemoryError):
                raise
            if isinstance(error, OSError) and error.filename:
                raise Unreadable(f"{path}: {error.strerror}; check the path") from error
            raise Unreadable(f"{path}: {self.refusal}") from error
