"""Plates whose stacks lie in several folders."""

from collections import defaultdict
from pathlib import Path

_SAMPLED = 100  # names of each folder


def joined(
    listed: dict[Path, list[str]], source: Path, pattern: str | None
) -> dict[Path, list[str]]:
    """Where each plane or channel has a folder, its files are listed under the one above."""
    if pattern is None and not any(folder.name.startswith("ZStep_") for folder in listed):
        return listed
    from allsharp.io import patterns  # its package loads the numerical libraries

    merged: dict[Path, list[str]] = defaultdict(list)
    for folder, names in listed.items():
        root = patterns.root_of([folder / name for name in names[:_SAMPLED]], pattern)
        root = root if root and root.is_relative_to(source) else folder
        merged[root] += [str((folder / name).relative_to(root)) for name in names]
    return dict(merged)
