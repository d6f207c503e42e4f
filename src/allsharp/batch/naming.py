"""Names for new stacks, which nothing in the output folder has."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from allsharp.base.files import folded, portable
from allsharp.batch.found import Found
from allsharp.batch.records import SUBFOLDER
from allsharp.options.extras import EXTRA_FORMATS, PICTURE_FORMATS

_MOST_BYTES = 180
_ENDINGS = re.compile(
    rf"\.({'|'.join(itertools.chain(PICTURE_FORMATS, *EXTRA_FORMATS.values()))})$"
)


def assign(
    stacks: Sequence[Found], known: dict[int, str], used: Iterable[str], root: Path, folder: Path
) -> list[str]:
    """A name for each stack. Those that are `known`, by their place in `stacks`, keep theirs."""
    names = dict(known)
    taken = set(map(folded, used)) | _in_use(folder)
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
