"""Which earlier record a stack has, and else a name that nothing in the output folder has."""

import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from allsharp.base.files import DEVICES, FORBIDDEN, folded
from allsharp.batch.found import Found
from allsharp.batch.records import SUBFOLDER, Record
from allsharp.batch.request import EXTRAS, FORMATS

_MOST_BYTES = 180
_ENDINGS = re.compile(rf"\.({'|'.join(itertools.chain(FORMATS, *EXTRAS.values()))})$")


def assign(
    stacks: Sequence[Found], records: Iterable[Record], root: Path, folder: Path
) -> list[str]:
    """A name for each stack. One that has a record keeps its name, whatever was added since."""
    records = list(records)
    names = _recognise(stacks, records)
    taken = {folded(record.name) for record in records} | _in_use(folder)
    titles = Counter(folded(_safe(stack.title)) for stack in stacks)
    numbers: Counter[str] = Counter()
    for index, stack in enumerate(stacks):
        if index in names:
            continue
        wanted = _safe(stack.title)
        if titles[folded(wanted)] > 1:
            wanted = _safe("_".join((*_folders_above(stack, root), stack.title)))
        name = wanted
        while folded(name) in taken:
            numbers[wanted] += 1
            name = f"{wanted}-{numbers[wanted] + 1}"
        taken.add(folded(name))
        names[index] = name
    return [names[index] for index in range(len(stacks))]


def _recognise(stacks: Sequence[Found], records: list[Record]) -> dict[int, str]:
    """By a file in common; then, as for a folder that was refilled or moved, by its place."""
    by_file, by_source, by_names = defaultdict(list), defaultdict(list), defaultdict(list)
    for record in records:
        for path in record.inputs if record.part is None else record.inputs[:1]:
            by_file[path, record.part].append(record)
        if record.part is None and record.title == Path(record.source).name:
            by_source[record.source].append(record)
        if not os.path.lexists(record.source):
            by_names[record.title, record.sizes].append(record)
    rules = (
        lambda stack: (
            r for path in stack.inputs for r in by_file.get((str(path), stack.part), ())
        ),
        lambda stack: by_source.get(str(stack.source), ()) if stack.is_whole_folder else (),
        lambda stack: by_names.get((stack.title, stack.sizes), ()),
    )
    names: dict[int, str] = {}
    claimed = set()
    for candidates in rules:
        for index, stack in enumerate(stacks):
            for record in () if index in names else candidates(stack):
                if record.name not in claimed and _same_occasion(stack, record):
                    names[index] = record.name
                    claimed.add(record.name)
                    break
    return names


def _same_occasion(stack: Found, record: Record) -> bool:
    """A formatted card has the same names again, but other times."""
    if not (stack.shot and record.shot):
        return True
    return stack.shot[0] <= record.shot[1] and record.shot[0] <= stack.shot[1]


def _folders_above(stack: Found, root: Path) -> tuple[str, ...]:
    own = stack.is_whole_folder or stack.source in stack.inputs
    above = stack.source.parent if own else stack.source
    return above.relative_to(root).parts if above.is_relative_to(root) else ()


def _in_use(folder: Path) -> set[str]:
    paths: list[Path] = []
    with suppress(OSError):
        paths += (path for path in folder.iterdir() if _ENDINGS.search(path.name.lower()))
        paths += (folder / SUBFOLDER).glob("*/*")
    sides = ("state", "work")  # a damaged record or a leftover holds on to no name
    return {_ENDINGS.sub("", folded(p.name)) for p in paths if p.parent.name not in sides}


def _safe(title: str) -> str:
    """Output folders travel between systems, so names keep to what Windows allows."""
    name = FORBIDDEN.sub("_", title).encode()[-_MOST_BYTES:].decode(errors="ignore").strip(". ")
    name = re.sub(r"\.(?=ome$)", "_", name, flags=re.IGNORECASE)
    return f"_{name}" if DEVICES.match(name) else name or "stack"
