"""The output folder. Only the run that holds its lock moves files into it."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from allsharp.base.files import move
from allsharp.batch.records import SUBFOLDER, Record, is_batch_folder, read_batch, seal
from allsharp.batch.tasks import DiskFull, is_disk_full
from allsharp.errors import OutputError


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.work = folder / SUBFOLDER / "work" / os.urandom(6).hex()
        """Where files are written before they are renamed into place."""
        known = read_batch(folder) if is_batch_folder(folder) else []
        self.records = {record.name: record for record in known}

    def is_whole(self, record: Record) -> bool:
        """Whether all its files are there. A power cut can leave one empty."""
        return bool(record.files) and all(_size(self.folder / name) for name in record.files)

    def check_replaceable(self, record: Record, names: list[str]) -> None:
        """Refuse to put files of these names over any that are not the record's own."""
        for name in names:
            if os.path.lexists(self.folder / name) and not self._is_own(record, name):
                how = (
                    "was changed since batch wrote it" if name in record.files else "is in the way"
                )
                raise OutputError(
                    f"{self.folder / name}: {how}; move it elsewhere to have the stack redone"
                )

    def commit(self, record: Record, staging: Path) -> None:
        """Cut short at any point, this leaves only files that the stored record accounts for."""
        earlier = self.records.get(record.name)
        for name in earlier.files if earlier else ():
            if earlier and self._is_own(earlier, name):
                with writing(self.folder / name):
                    (self.folder / name).unlink()
        with writing(self.folder):
            self.save(record)
            for name in sorted(record.files, key=lambda name: name == record.picture):
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                move(staging / name, self.folder / name)

    def save(self, record: Record) -> None:
        self.write(record.path, json.dumps(record.to_dict()).encode())
        self.records[record.name] = record

    def forget(self, record: Record) -> None:
        with writing(self.folder):
            self.records.pop(record.name).path.unlink(missing_ok=True)

    def write(self, path: Path, data: bytes) -> None:
        with writing(path):
            (self.work / "next").write_bytes(data)
            move(self.work / "next", path)

    def _is_own(self, record: Record, name: str) -> bool:
        path = self.folder / name
        if name not in record.files or path.is_symlink() or not path.is_file():
            return False
        with writing(path):
            found = seal(path)
        return found == record.files[name] or not found[0]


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
