"""Picture files as frames."""

import importlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from allsharp.errors import AllsharpError, InputError
from allsharp.io import discovery, exif
from allsharp.io.frames import Frame, check_count
from allsharp.io.guards import RawFile, VolumeFile, blaming, guarded
from allsharp.io.selection import select
from allsharp.io.spill import Spill
from allsharp.options.reading import InputOptions

# The content decides, since files are often named for another format. Readers load on first use.
_READERS = {b"\xff\xd8\xff": "jpeg", b"\x89PNG": "png", b"II": "tiff", b"MM": "tiff", b"BM": "bmp"}
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


class Headers:
    """Each file's header, read once. A damaged file matters only if it is used."""

    def __init__(self) -> None:
        self._read: dict[Path, list[Frame] | AllsharpError] = {}
        self._spill = Spill()

    def outcome(self, path: Path) -> list[Frame] | AllsharpError:
        if path not in self._read:
            try:
                self._read[path] = self._pages(path)
            except AllsharpError as error:
                # Its traceback would keep the callers' variables alive, and so their files open.
                self._read[path] = error.with_traceback(None)
        return self._read[path]

    def pages(self, path: Path) -> list[Frame]:
        if isinstance(found := self.outcome(path), AllsharpError):
            raise found
        return found

    def is_result(self, path: Path) -> bool:
        found = self.outcome(path)
        if isinstance(found, AllsharpError):
            return isinstance(found, RawFile | VolumeFile) and found.is_result
        return found[0].is_result

    def _pages(self, path: Path) -> list[Frame]:
        discovery.refuse_unsupported(path)
        if path.is_dir():
            raise InputError(f"{path}: is a folder among other inputs; give one folder, or files")
        if path.suffix.lower() in discovery.RAW:
            refusal = RawFile(f"{path}: is a RAW file among other pictures; leave it out")
            if path.suffix.lower() == ".dng":
                with suppress(OSError), path.open("rb") as file:  # its reader will say why
                    refusal.is_result = exif.summary(exif.read(file))[1]
            raise refusal
        if path.suffix.lower() in discovery.VIDEOS | discovery.VOLUMES:
            raise InputError(f"{path}: is a whole stack among other inputs; give it by itself")
        with blaming(path):
            with path.open("rb") as file:
                start = file.read(12)
            reader = next((name for key, name in _READERS.items() if start.startswith(key)), None)
            if start[4:8] == b"ftyp" and start[8:] in _HEIC_BRANDS:
                reader = "heic"
            if reader:
                frames = importlib.import_module(f"allsharp.io.{reader}").frames(path)
                frames = [guarded(frame, path) for frame in frames]
                return [self._spill.once(frames[0])] if reader == "heic" else frames
        problem = "is not a JPEG, PNG, TIFF, BMP or HEIC picture" if start else "is empty"
        raise InputError(f"{path}: {problem}; replace it or leave it out")


def frames_of(files: Sequence[Path], headers: Headers, options: InputOptions) -> list[Frame]:
    """The chosen frames of several pictures or RAW files, or of one file's pages."""
    if len(files) == 1 and not isinstance(headers.outcome(files[0]), RawFile):
        pages = headers.pages(files[0])
        return [replace(pages[i], index=i) for i in select(len(pages), options, files[0])]
    indices = select(len(files), options, files[0].parent)
    check_count(len(indices), files[0].parent)
    chosen = [files[index] for index in indices]
    if all(isinstance(headers.outcome(path), RawFile) for path in chosen):
        from allsharp.io import raw

        frames = raw.frames(chosen, options)
    else:
        frames = [only_page(headers, path) for path in chosen]
    return [replace(frame, index=index) for frame, index in zip(frames, indices, strict=True)]


def only_page(headers: Headers, path: Path) -> Frame:
    pages = headers.pages(path)
    if len(pages) > 1:
        raise InputError(
            f"{path}: holds {len(pages)} pages but is one of several files; "
            "stack it by itself or leave it out"
        )
    return pages[0]
