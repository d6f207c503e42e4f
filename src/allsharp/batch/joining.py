"""Joining the fused fields of each plate into one OME-Zarr plate, beside them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from allsharp.base.files import is_clutter, move, portable, replacing_folder
from allsharp.batch.found import Site
from allsharp.batch.pools import Pool
from allsharp.batch.records import Record, seal
from allsharp.batch.round import Planned, Round
from allsharp.batch.store import writing
from allsharp.batch.tasks import Failure, Task
from allsharp.errors import InputError, OutputError
from allsharp.run.identity import digest

_ATTRIBUTES, _NOTE = ".zattrs", "allsharp"
_ZARR = re.compile(r"(\.ome)?\.zarr$", re.IGNORECASE)
_MOST_BYTES = 180


def check(planned: list[Planned], source: Path) -> None:
    if not any(item.stack.site or item.stack.error for item in planned):
        raise InputError(
            f"{source}: names no wells; give a --pattern with {{well}}, or leave out --plate"
        )


def join(run: Round) -> Iterator[Path]:
    """Write each plate that is missing or out of date, and give all of them."""
    plates = defaultdict(list)
    for item in run.summary.planned:
        if site := item.stack.site:
            plates[site.plate].append((site, run.store.records[item.name]))
    for members in plates.values():
        members.sort(key=lambda member: member[0].time)
        path = run.store.folder / _name(members[0][0], run.source)
        # Without one of its time points, a field's later ones would stand at the wrong times.
        broken = {site.field for site, record in members if record.error}
        if broken:
            run.notify(f"{path}: lacks {len(broken)} field(s) that failed")
        if whole := [member for member in members if member[0].field not in broken]:
            _update(path, whole, run.pool, run.store.work, overwrite=run.overwrite)
            yield path


def _name(site: Site, source: Path) -> str:
    root, name = site.plate
    below = root.relative_to(source).parts if root.is_relative_to(source) else ()
    parts = (_ZARR.sub("", part) for part in (source.name, *below, name) if part != "Images")
    return f"{portable('_'.join(filter(None, parts)) or 'plate', _MOST_BYTES)}.ome.zarr"


def _update(
    path: Path, members: list[tuple[Site, Record]], pool: Pool, work: Path, *, overwrite: bool
) -> None:
    """A note in the plate says which results it was made from, and what it then held."""
    results = {record.name: record.files[str(record.picture)][1] for _, record in members}
    note = _attributes(path).get(_NOTE, {})
    if note.get("results") == results and not overwrite:
        return
    if path.exists() or path.is_symlink():
        is_own = not results.keys().isdisjoint(note.get("results", ()))
        if not is_own or note.get("content") != _content(path):
            how = "was changed since batch wrote it" if is_own else "is in the way"
            raise OutputError(f"{path}: {how}; move it elsewhere to have the plate written")
    fields, staged = [(site, record.result) for site, record in members], work / path.name
    if isinstance(outcome := pool.outcome(pool.submit(Task("join", fields, staged))), Failure):
        raise type(outcome.error)(str(outcome.error).replace(str(staged), str(path)))
    with writing(path), replacing_folder(path) as temporary:
        note = {"results": results, "content": _content(staged)}
        (staged / _ATTRIBUTES).write_text(json.dumps(_attributes(staged) | {_NOTE: note}))
        move(staged, temporary)


def _attributes(plate: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((plate / _ATTRIBUTES).read_bytes()))
    return {}


def _content(plate: Path) -> str:
    """A digest of all but the note."""
    with writing(plate):
        files = (p for p in plate.rglob("*") if p.is_file() and not is_clutter(p.name))
        seals = {path.relative_to(plate).as_posix(): seal(path) for path in files}
    return digest(seals | {_ATTRIBUTES: _attributes(plate) | {_NOTE: None}})
