"""Stacks that run on from one of a camera's folders into the next."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from allsharp.batch.found import Contents

_CAMERA_FOLDER = re.compile(r"(\d{3})\w{5}")  # such as 100CANON, by the DCF standard


def joined(
    folders: dict[Path, Contents], look: Callable[[tuple[Path, ...]], Contents]
) -> list[Contents]:
    """`look` groups the files on both sides of a seam as if they lay in one folder."""
    merged: list[Contents] = []
    previous = None
    for folder, after in folders.items():
        if previous and _follows(folder, previous) and merged[-1].closing and after.opening:
            before = merged[-1]
            seam = look((*before.closing, *after.opening))
            if any(len({path.parent for path in s.inputs}) > 1 for s in seam.stacks):
                merged[-1], rest = _without(before, before.closing), _without(after, after.opening)
                # Whichever holds the folder's last shots goes last, to meet the next folder.
                first, after = (rest, seam) if after.closing[0] in after.opening else (seam, rest)
                merged.append(first)
        merged.append(after)
        previous = folder
    return merged


def _follows(folder: Path, previous: Path) -> bool:
    own, other = (_CAMERA_FOLDER.fullmatch(path.name) for path in (folder, previous))
    is_next = own and other and int(own[1]) == int(other[1]) + 1
    return bool(is_next) and folder.parent == previous.parent


def _without(contents: Contents, files: tuple[Path, ...]) -> Contents:
    gone = set(files)
    stacks = [stack for stack in contents.stacks if gone.isdisjoint(stack.inputs)]
    alone = {path: why for path, why in contents.left_alone.items() if path not in gone}
    return replace(contents, stacks=stacks, left_alone=alone)
