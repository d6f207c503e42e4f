"""The review sheet of an output folder."""

from pathlib import Path

from allsharp.batch import contact_sheet
from allsharp.batch.found import in_words
from allsharp.batch.records import SUBFOLDER, Record, side_file, worst_first
from allsharp.batch.store import Store

PAGE, TABLE = "review.html", "review.csv"


def write(store: Store, left_alone: dict[Path, str]) -> None:
    cards = list(map(_card, worst_first(list(store.records.values()))))
    folder = store.folder / SUBFOLDER
    alone = list(in_words(left_alone, singles=True))
    store.write(folder / PAGE, contact_sheet.page(store.folder.name, cards, alone, up="../"))
    store.write(folder / TABLE, contact_sheet.table(cards))


def _card(record: Record) -> contact_sheet.Card:
    def written(kind: str, suffix: str) -> str | None:
        name = side_file(kind, record.name, suffix)
        return name if name in record.files else None

    return contact_sheet.Card(
        record.name,
        record.status,
        record.reasons,
        record.notices,
        record.frames,
        record.seconds,
        record.source,
        record.picture,
        written("thumbnails", ".jpg"),
        written("reports", ".html") or written("reports", ".json"),
    )
