"""From what the page posts to a call of the session."""

from collections.abc import Callable
from typing import Any

from starlette.exceptions import HTTPException

from allsharp.retouch.project import Project
from allsharp.retouch.strokes import Stroke
from allsharp.viewer import browsing
from allsharp.viewer.card import Card
from allsharp.viewer.session import Session
from allsharp.viewer.start import Start

Actions = dict[str, Callable[[], object]]


class _Body(dict[str, Any]):
    def take[Value](self, key: str, kind: type[Value]) -> Value:
        if type(value := self.get(key)) is not kind:
            raise HTTPException(400, f"{key} is missing, or is no {kind.__name__}")
        return value


def action(session: Session, name: str, body: dict[str, Any]) -> Callable[[], object]:
    actions = _of_a_stack(session, _Body(body))
    if isinstance(session, Start):
        actions |= _of_the_start(session, _Body(body))
    if name not in actions:
        raise HTTPException(404)
    return actions[name]


def _of_a_stack(session: Session, body: _Body) -> Actions:
    take, scale_bar = body.take, body.get("scaleBar") is True

    def export() -> None:
        model = body.get("model") is True
        wanted = session.exporting(take("name", str), scale_bar=scale_bar, model=model)
        session.export(wanted, overwrite=take("overwrite", bool))

    return {
        "open": lambda: session.open(take("place", int)),
        "step": lambda: session.step(take("by", int)),
        "stack": lambda: session.stack(take("options", dict), take("leftOut", list)),
        "cancel": session.jobs.cancel,
        "fuse": lambda: session.fuse(take("source", str)),
        "paint": lambda: session.paint(Stroke.from_dict(body), take("result", str)),
        "undo": lambda: session.edit(Project.undo),
        "redo": lambda: session.edit(Project.redo),
        "adjust": lambda: session.adjust(take("levels", list)),
        "measure": lambda: session.adjust(None),
        "formats": lambda: session.exporting("stacked", scale_bar=scale_bar).formats(),
        "export": export,
    }


def _of_the_start(start: Start, body: _Body) -> Actions:
    take = body.take

    def card() -> Card:
        return start.settled_card(take("card", str))

    return {
        "list": lambda: browsing.listing(take("path", str)),
        "recent": lambda: browsing.recent(start.folder),
        "show": lambda: start.show(take("page", str)),
        "save-into": lambda: start.save_into(take("path", str)),
        "choose": lambda: start.choose(take("paths", list)),
        "demo": start.demo,
        "search": lambda: start.search(take("path", str)),
        "split": lambda: card().split(take("place", int), take("shot", int)),
        "join": lambda: card().join(take("place", int)),
        "want": lambda: card().want(take("place", int), take("wanted", bool)),
        "fuse-card": lambda: start.fuse_card(card(), take("options", dict), take("format", str)),
        "inspect": lambda: start.inspect(card(), take("place", int)),
    }
