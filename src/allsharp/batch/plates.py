"""The stacks of a plate whose files a pattern fits: one for each field and time point."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from allsharp.io import patterns


def joined(
    listed: dict[Path, list[str]], source: Path, pattern: str | None
) -> dict[Path, list[str]]:
    """Where each plane or channel has a folder, its files are listed under the one above."""
    merged = defaultdict(list)
    for folder, names in listed.items():
        root = patterns.root_of([folder / name for name in names], pattern)
        root = root if root and root.is_relative_to(source) else folder
        merged[root] += [str((folder / name).relative_to(root)) for name in names]
    return dict(merged)


def sweeps(planes: Sequence[patterns.Plane]) -> Iterator[tuple[str, list[patterns.Plane]]]:
    """The planes of each stack, with its title."""
    timed = len({plane.time for plane in planes}) > 1
    for field, own in patterns.by_field(planes).items():
        times = defaultdict(list)
        for plane in own:
            times[plane.time].append(plane)
        for time, sweep in sorted(times.items()):
            yield "_".join(filter(None, (field.title, f"T{time}" * timed))), sweep
