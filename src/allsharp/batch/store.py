"""The output folder. Only the run that holds its lock moves files into it."""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from allsharp.base.files import check_output, move, sync
from allsharp.batch.disk import DiskFull, is_disk_full
from allsharp.batch.records import SUBFOLDER, Record, is_batch_folder, read_batch, seal, side_file
from allsharp.errors import OutputError
from allsharp.options.extras import SERIES_FOLDERS


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.work = folder / SUBFOLDER / "work" / os.urandom(6).hex()
        """Where files are written before they are renamed into place."""
        known = read_batch(folder) if is_batch_folder(folder) else []
        self.records = {record.name: record for record in known}

    def is_there(self, record: Record) -> bool:
        """Whether none of its files is missing or empty."""
        return bool(record.files) and all(_size(self.folder / name) for name in record.files)

    def shrunk(self, record: Record) -> list[Path]:
        """Those of its files that are smaller than they were: cut short, or else retouched."""
        sizes = ((self.folder / name, size) for name, (size, _) in record.files.items())
        return [path for path, size in sizes if _size(path) < size]

    def commit(self, record: Record, staging: Path) -> Record:
        """Put each new file in the place of its forerunner, and give the record as it is stored.

        Cut short at any point, this leaves only files that the stored record accounts for.
        """
        earlier = self.records.get(record.name) or replace(record, files={})
        superseded = _superseded(earlier, record)
        self._check(earlier, [*record.files, *superseded], staging)
        gone = {*record.files, *superseded}
        record = replace(record, others=[file for file in earlier.written if file[0] not in gone])
        # Until all are in place, old and new files are both batch's own, and neither is done.
        meanwhile = replace(earlier, others=earlier.others + record.written, request="")
        self.save(meanwhile if earlier.written else record)
        for name in sorted(record.files, key=lambda name: name == record.picture):
            with writing(self.folder / name):
                move(staging / name, self.folder / name)
        for name in superseded:
            with writing(self.folder / name):
                (self.folder / name).unlink(missing_ok=True)
        if earlier.written:
            self.save(record)
        return record

    def save(self, record: Record) -> None:
        self.write(record.path, json.dumps(record.to_dict()).encode())
        self.records[record.name] = record

    def forget(self, record: Record) -> None:
        with writing(self.folder):
            self.records.pop(record.name).path.unlink(missing_ok=True)

    def write(self, path: Path, data: bytes) -> None:
        with writing(path):
            (self.work / "next").write_bytes(data)
            sync(self.work / "next")
            move(self.work / "next", path)

    def _check(self, earlier: Record, names: list[str], staging: Path) -> None:
        """Refuse, before anything is replaced, what is not batch's own or cannot be written."""
        seals = defaultdict(list)
        for name, *sealed in earlier.written:
            seals[name].append(sealed)
        for name in names:
            path = self.folder / name
            with writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                if not os.path.lexists(path):
                    continue
                if not _is_own(path, seals[name], staging / name):
                    how = "was changed since batch wrote it" if seals[name] else "is in the way"
                    raise OutputError(f"{path}: {how}; move it elsewhere to have the stack redone")
        for name in names if earlier.written else ():
            check_output(self.folder / name, overwrite=True)


def _is_own(path: Path, seals: list[list[Any]], successor: Path) -> bool:
    """Whether it is as batch wrote it, or a beginning of its successor, which loses nothing."""
    if not seals or path.is_symlink() or not path.is_file():
        return False
    if seal(path) in seals or not path.stat().st_size:
        return True
    if not successor.is_file():
        return False
    with path.open("rb") as old, successor.open("rb") as new:
        return all(new.read(len(piece)) == piece for piece in iter(lambda: old.read(1 << 20), b""))


def _superseded(earlier: Record, record: Record) -> list[str]:
    """Of a series, such as the aligned frames, the files that its successor has no match for."""

    def series(name: str) -> tuple[PurePosixPath, str]:
        return PurePosixPath(name).parent, PurePosixPath(name).suffix

    folders = {PurePosixPath(side_file(kind, record.name)) for kind in SERIES_FOLDERS}
    new = {series(name) for name in record.files if series(name)[0] in folders}
    names = dict.fromkeys(name for name, _, _ in earlier.written)
    return [name for name in names if series(name) in new and name not in record.files]


@contextmanager
def locked(folder: Path) -> Iterator[Store]:
    """The system frees the lock when the process ends, however it ends."""
    from filelock import FileLock, Timeout

    own = folder / SUBFOLDER
    lock = FileLock(own / "lock", blocking=False)
    with writing(folder):
        if own.exists() and any(own.iterdir()) and not is_batch_folder(folder):
            raise OutputError(f"{own}: is not from a batch; move it or choose another folder")
        (own / "state").mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise OutputError(
                f"{folder}: another batch is running there; wait for it or choose another folder"
            ) from None
    try:
        store = Store(folder)
        shutil.rmtree(store.work.parent, ignore_errors=True)  # what a killed run left
        with writing(folder):
            store.work.mkdir(parents=True)
        yield store
    finally:
        shutil.rmtree(own / "work", ignore_errors=True)
        lock.release()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_disk_full(error):
            raise DiskFull(path) from error
        raise OutputError(
            f"{path}: cannot be written ({error.strerror}); close it or choose another folder"
        ) from error


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0
