"""Many results on one page, and the same as CSV."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from allsharp.base.pages import render
from allsharp.base.spreadsheet import csv_for_excel


class Card(NamedTuple):
    """Files go by their path within the results' folder."""

    name: str
    verdict: str
    reasons: list[str]
    notices: list[str]
    frames: int
    seconds: float
    source: str
    result: str | None
    thumbnail: str | None
    report: str | None


def page(title: str, cards: Sequence[Card], left_alone: Sequence[str], *, up: str) -> bytes:
    """`up` leads from the page to the results' folder."""
    counts = Counter(card.verdict for card in cards)
    text = render(
        "allsharp.batch",
        "contact_sheet.html",
        title=title,
        cards=cards,
        counts=counts,
        left_alone=left_alone,
        up=up,
    )
    return text.encode(errors="backslashreplace")


def table(cards: Sequence[Card]) -> bytes:
    rows = (["; ".join(cell) if isinstance(cell, list) else cell for cell in c] for c in cards)
    return csv_for_excel([Card._fields, *rows])
