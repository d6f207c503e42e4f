"""Whether an input is the same as before: cheaply by its times, and surely by its hash."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path

from allsharp.base.files import is_clutter
from allsharp.io.frames import Frames
from allsharp.io.guards import blaming
from allsharp.tiles import Region

_REACH = 256  # pixels


def stamp(path: Path) -> tuple[tuple[str, int, int, int], ...]:
    """Names, sizes and times: what changes whenever a file, or one within a folder, does."""
    with blaming(path):
        inside = _files_in(path) if path.is_dir() else None
        named = [(p.relative_to(path).as_posix(), p) for p in inside] if inside else [("", path)]
        facts = ((name, file.stat()) for name, file in named)
        return tuple((name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in facts)


def sha256(path: Path) -> str:
    """Of a file; or of the names and hashes of the files in a folder, such as a Zarr store."""
    return _sha256(path.absolute(), stamp(path))


def of_planes(frames: Frames) -> list[str]:
    """Of the middle of a few planes. A blank one, which other stacks have too, is left out."""
    whole = Region(0, 0, *frames.shape)
    middle = Region(whole.height // 2, whole.width // 2, 0, 0).grown(_REACH, within=whole)
    planes = (frames.read(len(frames) * quarter // 4, middle) for quarter in (1, 2, 3))
    varied = (plane for plane in planes if (plane != plane[0, 0]).any())
    return [hashlib.sha256(plane.tobytes()).hexdigest() for plane in varied]


def _files_in(folder: Path) -> list[Path]:
    """The same on every system: Windows would sort paths without regard to case."""
    found = (path for path in folder.rglob("*") if path.is_file() and not is_clutter(path.name))
    return sorted(found, key=lambda path: path.parts)


@lru_cache(1024)  # one file may hold thousands of stacks
def _sha256(path: Path, stamped: tuple[tuple[str, int, int, int], ...]) -> str:
    hashes = {}
    for name, *_ in stamped:
        with blaming(path / name), (path / name).open("rb") as file:
            hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes.get("") or hashlib.sha256(json.dumps(hashes).encode()).hexdigest()
