"""The folders under an input, each once."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from allsharp.base.files import is_hidden
from allsharp.batch.records import is_batch_folder
from allsharp.errors import InputError

MAX_FOLDERS = 1_000_000

_ZARR_MARKS = {"zarr.json", ".zgroup", ".zarray"}


def folders(
    root: Path, skipped: Sequence[Path], notify: Callable[[str], None]
) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names of its visible files. A Zarr store counts as a file.

    A folder that cannot be listed comes with no names, so that whoever opens it finds out why.
    """
    if not os.path.isdir(root) or any(os.path.isfile(root / mark) for mark in _ZARR_MARKS):  # noqa: PTH112, PTH113
        yield root.parent, [root.name]
        return
    top, left_out = root.resolve(), {path.resolve() for path in skipped}
    pending, count = [(root, top, frozenset[Path]())], 0
    while pending:
        folder, real, above = pending.pop()
        if (count := count + 1) > MAX_FOLDERS:
            raise InputError(f"{root}: holds over {MAX_FOLDERS:,} folders; give a part of it")
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name, reverse=True)
        except OSError:
            yield folder, []
            continue
        names, above = [], above | {real}
        for entry in entries:
            if is_hidden(entry.name):
                continue
            if not _is_folder(entry, notify) or entry.name.lower().endswith(".zarr"):
                names.append(entry.name)
                continue
            path = folder / entry.name
            target = path.resolve()
            linked = target != real / entry.name  # which also finds a Windows junction
            if target in left_out:
                continue
            if linked and (
                target.is_relative_to(top) or any(seen.is_relative_to(target) for seen in above)
            ):
                notify(f"{path}: left out, since it is a link back into the input")
            elif is_batch_folder(path):
                notify(f"{path}: left out, since it holds the results of a batch")
            else:
                pending.append((path, target, above))
        if names:
            yield folder, names


def _is_folder(entry: os.DirEntry[str], notify: Callable[[str], None]) -> bool:
    try:
        return entry.is_dir()
    except OSError as error:  # a link that leads to itself
        notify(f"{entry.path}: cannot be followed ({error.strerror})")
        return False
