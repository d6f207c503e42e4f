"""Writing files whole or not at all, and checking beforehand that they may be written.

This loads no numerical library, since the process that runs a batch uses it too.
"""

import json
import os
import re
import shutil
import sys
import time
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from allsharp.errors import OutputError

_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]')
"""What some system allows in no name."""
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?= *(\.|$))", re.IGNORECASE)
"""Names that are no files on Windows, whatever their ending."""

_WINDOWS = sys.platform == "win32"
_LONGEST_NAME = 255
_PAUSES = (0.02, 0.1, 0.3, 0.6, 1.0)  # seconds
_CLUTTER = frozenset({"__macosx", "@eadir", "$recycle.bin", "system volume information",
                      ".ds_store", "thumbs.db", "desktop.ini"})  # fmt: skip


def is_clutter(name: str) -> bool:
    """Whether a system made the file or folder for its own use, as macOS does ._fly.jpg."""
    return name.startswith("._") or name.lower() in _CLUTTER


def is_hidden(name: str) -> bool:
    return name.startswith(".") or is_clutter(name)


def folded(name: str) -> str:
    """As Windows and macOS compare names."""
    return unicodedata.normalize("NFC", name).casefold()


def portable(title: str, most_bytes: int) -> str:
    """The end of a title as a file's name. Files travel, so it keeps to what Windows allows."""
    name = _FORBIDDEN.sub("_", title).encode()[-most_bytes:].decode(errors="ignore").strip(". ")
    return f"_{name}" if _DEVICES.match(name) else name or "stack"


def is_within(path: Path, place: Path) -> bool:
    """Whether it is `place` or lies under it. Paths cannot tell: macOS keeps the case as typed."""
    real = Path(os.path.realpath(path))
    for each in (real, *real.parents):
        with suppress(OSError):
            if each.samefile(place):
                return True
    return False


def check_output(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output that would harm a file or that could not be written."""
    inputs = list(inputs)
    if _WINDOWS and not _suits_windows(path.name):
        raise OutputError(f"{path}: Windows allows no such name; choose another")
    with naming(path):
        with suppress(FileNotFoundError, NotADirectoryError):
            path.lstat()  # exists() hides every error, such as a name that is too long
        for source in filter(Path.is_dir, inputs):
            if is_within(path.parent, source):
                raise OutputError(f"{path}: is inside the input {source}; choose another place")
        if path.exists():
            if not path.is_file():
                raise OutputError(f"{path}: is a folder or a device; give a file name")
            if any(source.exists() and path.samefile(source) for source in inputs):
                raise OutputError(f"{path}: is one of the inputs; choose another name")
            if not overwrite:
                raise OutputError(f"{path}: exists; choose another name or pass --overwrite")
            if _WINDOWS:  # it will not replace a file that is read-only or locked
                path.open("r+b").close()
        if not path.parent.is_dir():
            raise OutputError(f"{path}: there is no folder {path.parent}; create it first")
        # On Windows, tempfile tries name after name in a folder that it may not write to.
        (probe := _hidden(path)).touch(exist_ok=False)
        with suppress(OSError):
            probe.unlink()


def move(source: Path, target: Path) -> None:
    """Rename, in place of any file. On Windows that must wait for scanners and other readers."""
    for pause in _PAUSES if _WINDOWS else ():
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """On Windows, files moved out of one of tempfile's would stay private to their owner."""
    folder = _hidden(parent / "scratch")
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file that takes the place of `path` if the block succeeds."""
    temporary = _hidden(path)
    try:
        with naming(path):
            yield temporary
            sync(temporary)
            move(temporary, path)
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """As `replacing`. No rename replaces a folder, so the earlier one first steps aside."""
    temporary, earlier = _hidden(path), _hidden(path)
    try:
        with naming(path):
            yield temporary
            for file in filter(Path.is_file, temporary.rglob("*") if path.exists() else ()):
                sync(file)
            if path.exists():
                move(path, earlier)
            try:
                move(temporary, path)
            except BaseException:
                with suppress(OSError):
                    earlier.rename(path)
                raise
            if earlier.is_dir() and not earlier.is_symlink():
                shutil.rmtree(earlier, ignore_errors=True)
            else:
                earlier.unlink(missing_ok=True)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def sync(path: Path) -> None:
    """Wait until it is on the disk, or a power cut after the rename could leave it empty."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def staged(waiting: ExitStack, path: Path) -> Iterator[Path]:
    """A file to write, which appears with the others when `waiting` ends without error."""
    temporary = waiting.enter_context(replacing(path))
    with naming(path):
        yield temporary
        sync(temporary)  # now, so that a full disk shows before any file is replaced


def stage(waiting: ExitStack, path: Path, data: bytes) -> None:
    with staged(waiting, path) as temporary:
        temporary.write_bytes(data)


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def encode_json(content: object) -> bytes:
    return (json.dumps(content, indent=1, allow_nan=False) + "\n").encode()


def write_json(path: Path, content: object) -> None:
    write_bytes(path, encode_json(content))


def _suits_windows(name: str) -> bool:
    return len(name) <= _LONGEST_NAME and not (_FORBIDDEN.search(name) or _DEVICES.match(name))


def _hidden(path: Path) -> Path:
    return path.with_name(f".allsharp-{os.urandom(6).hex()}{path.suffix}")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """An error in writing becomes one line that names this path."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        held = _WINDOWS and isinstance(error, PermissionError) and os.path.lexists(path)
        remedy = "close it in other programs, or " * held + "choose another place"
        raise OutputError(f"{path}: cannot be written ({reason}); {remedy}") from error
