"""What the start page can ask for: to list folders, open pictures, search a card and fuse it."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from allsharp.base.files import naming
from allsharp.base.progress import Progress, Stage
from allsharp.errors import InputError, OptionError
from allsharp.options import check_choice
from allsharp.options.extras import PICTURE_FORMATS
from allsharp.run.description import Run
from allsharp.viewer import browsing, choices
from allsharp.viewer.background import Busy
from allsharp.viewer.card import Card
from allsharp.viewer.catalogue import Entry, entries
from allsharp.viewer.exporting import FORMATS
from allsharp.viewer.session import Session

_CARD_FORMATS = {
    f".{ending}": title for ending, title in FORMATS.items() if ending in PICTURE_FORMATS
}


class Start(Session):
    """A session without inputs. Only such a one lets the page look beyond what is open."""

    def __init__(self, folder: Path | None, *, options: Mapping[str, Any] | None = None) -> None:
        if folder is None:
            with naming(folder := browsing.usual_folder()):
                folder.mkdir(exist_ok=True)
        super().__init__((), folder, options=options)
        self.page, self._keeps_all = "start", True
        self.card: Card | None = None
        self._shown: Card | None = None  # the one whose stacks are in the viewer's list

    def describe(self) -> dict[str, Any]:
        described, card = super().describe(), self.card
        start = {
            "card": card and card.describe() | {"options": choices.of(card.run)},
            "formats": _CARD_FORMATS,
            "back": "card" if card and card is self._shown else "start",
        }
        return described | {"start": start}

    def start(self) -> None:
        """Nothing is stacked until the page asks."""

    def show(self, page: str) -> None:
        if not {"start": True, "card": self.card, "stack": self.entries}.get(page):
            raise OptionError("that page has nothing to show; go to the start page")
        self.page = page
        self.jobs.forget_error()

    def save_into(self, name: str) -> None:
        """From the next stack on."""
        if not (folder := browsing.checked(name)).is_dir():
            raise InputError(f"{folder}: is no folder; choose one")
        self.jobs.refuse_if_writing()
        self.folder = folder.resolve()
        self.changes.note()

    def choose(self, names: Sequence[object]) -> None:
        """Open a folder, files, a z-stack, a batch's results or a project."""
        if not (paths := list(map(browsing.checked, names))):
            raise OptionError("nothing is chosen; choose a folder or some files")
        self._show_stacks(entries(paths, self.asked))

    def demo(self) -> None:
        from allsharp.simulate import simulate, write_scenes

        def work(progress: Progress) -> None:
            if not (place / "frames").is_dir():
                scene, threads = simulate("beetle"), self.machine.get("threads")
                write_scenes(place, lambda _: scene, threads=threads, progress=progress)
            Stage(progress, "opening", 0)  # the last chance to cancel
            self._show_stacks([Entry("demo", Run((place / "frames",)), self.asked)])

        place = self.folder / "demo"
        self.jobs.start("demo", work)

    def search(self, name: str) -> None:
        """Find the stacks on a card, or in any tree of folders."""
        source, run = browsing.checked(name), Run((), self.asked | self.machine)

        def work(progress: Progress) -> None:
            self.card, self.page = Card(source, self.folder, run, progress), "card"

        self.jobs.start("search", work)

    def settled_card(self, name: str) -> Card:
        """To be changed, if it is still laid out as the page knows it by that name."""
        self.jobs.refuse_if_writing()
        if not (card := self.card) or card.name != name:
            raise Busy("the card's stacks have changed meanwhile; try again")
        return card

    def fuse_card(self, card: Card, options: Mapping[str, Any], ending: str) -> None:
        """An empty `ending` stands for the frames' own format."""
        check_choice("format", ending, ("", *_CARD_FORMATS))
        card.run = choices.applied(card.run, options)
        self.jobs.start("card", partial(card.fuse, self.folder, ending))

    def inspect(self, card: Card, place: int) -> None:
        """Open one of the card's rows in the viewer, with its other stacks in the list."""
        rows = card.entries({k: v for k, v in card.run.keywords.items() if k not in self.machine})
        kept = [n for n, group in enumerate(card.groups) if group.frames > 1 or n == place]
        if place not in kept:
            raise OptionError(f"there is no stack {place}; choose one from the list")
        self._show_stacks([rows[n] for n in kept], kept.index(place))
        self._shown = card

    def _show_stacks(self, found: list[Entry], place: int = 0) -> None:
        self.jobs.refuse_if_writing()
        self.offer(found)
        self.page, self._shown = "stack", None
        self.open(place)
