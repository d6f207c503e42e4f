"""CSV in which names stay text."""

import csv
import io
from collections.abc import Iterable, Sequence

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue()


def csv_for_excel(rows: Iterable[Sequence[object]]) -> bytes:
    """Without a byte order mark, Excel takes the text for the system's old code page."""
    return csv_text(rows).encode("utf-8-sig", "backslashreplace")


def _inert(cell: object) -> object:
    """A spreadsheet would run a name such as "=cmd()"; after an apostrophe it stays text."""
    dangerous = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if dangerous else cell
