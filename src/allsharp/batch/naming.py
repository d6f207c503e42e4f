"""Names for new stacks, which nothing in the output folder has."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from allsharp.base.files import folded, portable
from allsharp.batch.found import Found
from allsharp.batch.records import SUBFOLDER
from allsharp.errors import OptionError
from allsharp.options.extras import EXTRA_FORMATS, PICTURE_FORMATS

USUAL = "{name}"
FIELDS = ("name", "date", "time", "folder", "first", "last", "count")

_FIELD = re.compile(r"\{(\w*)\}")
_MOST_BYTES = 180
_ENDINGS = re.compile(
    rf"\.({'|'.join(itertools.chain(PICTURE_FORMATS, *EXTRA_FORMATS.values()))})$"
)


def check(template: str) -> None:
    fields, rest = _FIELD.findall(template), _FIELD.sub("", template)
    if not template.strip() or set(fields) - set(FIELDS) or set(rest) & set("{}"):
        choices = ", ".join(f"{{{field}}}" for field in FIELDS)
        raise OptionError(f"name is {template!r}; build it from text and {choices}")
    if set(rest) & set("/\\"):
        raise OptionError(f"name is {template!r}; results share one folder, so leave out the slash")


def assign(
    stacks: Sequence[Found],
    known: dict[int, str],
    used: Iterable[str],
    root: Path,
    folder: Path,
    template: str = USUAL,
) -> list[str]:
    """A name for each stack. Those that are `known`, by their place in `stacks`, keep theirs."""
    names = dict(known)
    taken = set(map(folded, used)) | _in_use(folder)
    titles = [_filled(template, stack) for stack in stacks]
    counts = Counter(folded(_safe(title)) for title in titles)
    numbers: Counter[str] = Counter()
    for index, (stack, title) in enumerate(zip(stacks, titles, strict=True)):
        if index in names:
            continue
        wanted = _safe(title)
        if counts[folded(wanted)] > 1:
            wanted = _safe("_".join((*_folders_above(stack, root), title)))
        name = wanted
        while folded(name) in taken:
            numbers[wanted] += 1
            name = f"{wanted}-{numbers[wanted] + 1}"
        taken.add(folded(name))
        names[index] = name
    return [names[index] for index in range(len(stacks))]


def _filled(template: str, stack: Found) -> str:
    if template == USUAL:
        return stack.title
    files = stack.inputs or (stack.source,)
    start = stack.shot and datetime(1970, 1, 1) + timedelta(seconds=stack.shot[0])
    values = {
        "name": stack.title,
        "date": f"{start:%Y-%m-%d}" if start else "undated",
        "time": f"{start:%H%M%S}" if start else "untimed",
        "folder": (files[0].parent if stack.inputs else stack.source).name,
        "first": files[0].stem,
        "last": files[-1].stem,
        "count": str(stack.frames),
    }
    return _FIELD.sub(lambda match: values[match[1]], template)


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
    return re.sub(r"\.(?=ome$)", "_", portable(title, _MOST_BYTES), flags=re.IGNORECASE)
