"""File names that say which well, field, channel and plane a file holds."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

from allsharp.options.patterns import compiled

# The first that fits most of the files is used.
VENDORS = {
    "ImageXpress": "[TimePoint_{time}/]ZStep_{z}/[{name}_]{well}[_s{field}][_w{channel}][{guid}]",
    "ImageXpress, flat": "[TimePoint_{time}/][{name}_][t{time}_]{well}[_s{field}][_z{z}]"
    "_w{channel}[_z{z}][{guid}]",
    "Opera and Operetta": "r{row}c{column}f{field}p{z}-ch{channel}[sk{time}fk*fl*][t{time}]",
    "Yokogawa CellVoyager": "[{name}_]{well}_T{time}F{field}L*A*Z{z}C{channel}",
    "Micro-Manager 2": "[{well}-Site_*/]img_channel{channel}_position{field}_time{time}_z{z}",
    "Micro-Manager 1": "{name}/img_{time:9}_{stain}_{z:3}",
}

_ENDINGS = (".tif", ".tiff", ".png")
_WITHIN_A_STACK = ("z", "channel", "stain")
_ROWS = [*ascii_uppercase, *(f"A{letter}" for letter in ascii_uppercase)]


class Field(NamedTuple):
    """One place on a plate or slide. What its files' names do not give is empty."""

    name: str
    row: str
    column: int
    number: int | None

    @property
    def well(self) -> str:
        return f"{self.row}/{self.column}" if self.row else ""

    @property
    def title(self) -> str:
        well = f"{self.row}{self.column:02}" if self.row else ""
        number = "" if self.number is None else f"F{self.number}"
        return "_".join(filter(None, (self.name, well, number)))


@dataclass(frozen=True)
class Plane:
    path: Path
    field: Field
    time: int
    channel: int | str
    z: int
    root: Path
    """The folder that holds all planes and channels of its stack."""


def planes(files: Sequence[Path], pattern: str | None) -> list[Plane]:
    """Those of the files that fit the user's pattern, or else a vendor's. There may be none."""
    if pattern is not None:
        return _fitting(files, pattern)
    files = [path for path in files if path.suffix.lower() in _ENDINGS and not _is_extra(path)]
    found = (_fitting(files, each) for each in VENDORS.values())
    return next((some for some in found if 2 * len(some) > len(files)), [])


def by_field(found: Sequence[Plane]) -> dict[Field, list[Plane]]:
    """In the plate's order."""
    fields = defaultdict(list)
    for plane in found:
        fields[plane.field].append(plane)
    order = sorted(fields, key=lambda f: (f.name, len(f.row), f.row, f.column, f.number or 0))
    return {field: fields[field] for field in order}


def sweeps(planes: Sequence[Plane]) -> Iterator[tuple[str, list[Plane]]]:
    """The planes of each stack, with its title."""
    timed = len({plane.time for plane in planes}) > 1
    for field, own in by_field(planes).items():
        times = defaultdict(list)
        for plane in own:
            times[plane.time].append(plane)
        for time, sweep in sorted(times.items()):
            yield "_".join(filter(None, (field.title, f"T{time}" * timed))), sweep


def root_of(files: Sequence[Path], pattern: str | None) -> Path | None:
    """Of the stacks that the files of one folder are part of, if a pattern fits them."""
    found = _fitting(files, pattern or VENDORS["ImageXpress"])
    return found[0].root if found else None


def _is_extra(path: Path) -> bool:
    """MetaXpress keeps a thumbnail beside each plane, and a projection as plane 0."""
    return "_thumb" in path.name.lower() or path.parent.name == "ZStep_0"


def _fitting(files: Sequence[Path], pattern: str) -> list[Plane]:
    expression = compiled(pattern)
    tried = ((path, _match(expression, path, pattern.count("/"))) for path in files)
    return [_plane(path, match) for path, match in tried if match]


def _match(expression: re.Pattern[str], path: Path, folders: int) -> re.Match[str] | None:
    parts = Path(os.path.abspath(path)).parts[-1 - folders :]  # noqa: PTH100 (links keep their names)
    text = "/".join(parts)
    return expression.search(text) or expression.search(text.removesuffix(path.suffix))


def _plane(path: Path, match: re.Match[str]) -> Plane:
    groups = {group: text for group, text in match.groupdict().items() if text}
    values = {group.partition("_")[0]: text for group, text in groups.items()}
    row, column = values.get("row", ""), values.get("column", "0")
    if well := values.get("well"):
        row = well.rstrip("0123456789")
        column = well.removeprefix(row)
    if row.isdigit() and 0 < int(row) <= len(_ROWS):
        row = _ROWS[int(row) - 1]
    name = "_".join(text for group, text in groups.items() if group.startswith("name"))
    number = int(values["field"]) if "field" in values else None
    inner = [match.start(group) for group in groups if group.startswith(_WITHIN_A_STACK)]
    above = match.string[min(inner) :].count("/") if inner else 0
    return Plane(
        path,
        Field(name, row.upper(), int(column), number),
        int(values.get("time", 0)),
        values.get("stain") or int(values.get("channel", 0)),
        int(values.get("z", 0)),
        path.parents[min(above, len(path.parents) - 1)],
    )
