"""The addresses that the page uses. None of them holds a file's path."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route

from allsharp.errors import AllsharpError
from allsharp.viewer.actions import action
from allsharp.viewer.background import Busy
from allsharp.viewer.presence import Presence
from allsharp.viewer.session import Session
from allsharp.viewer.start import Start
from allsharp.viewer.tiler import Tiler

MAX_BODY = 1 << 20

_STATIC = Path(__file__).with_name("static")
# Not from the system's table, which on some machines calls a script plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript",
          ".svg": "image/svg+xml", ".txt": "text/plain"}  # fmt: skip
_WAIT_SECONDS = 1.0
_STATUSES = {Busy: 409, FileExistsError: 412, AllsharpError: 422, ClientDisconnect: 400}


def application(session: Session, token: str, presence: Presence) -> Starlette:
    files = {p.relative_to(_STATIC).as_posix(): p for p in _STATIC.rglob("*") if p.suffix in _TYPES}

    def static(request: Request) -> Response:
        if not (path := files.get(request.path_params["name"] or "index.html")):
            raise HTTPException(404)
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix])

    def state(request: Request) -> Response:
        """Answers once there is news, or with nothing after a while."""
        if not session.changes.wait(_number(request.query_params.get("seen", "-1")), _WAIT_SECONDS):
            return Response(status_code=204)
        return _json(session.describe())

    def tiler(request: Request) -> Tiler:
        found = session.opened().stacked()
        if found.name != request.path_params["result"]:
            raise HTTPException(404)
        return found

    def numbers(request: Request, *names: str) -> list[int]:
        return [_number(request.path_params[name]) for name in names]

    def tile(request: Request) -> Response:
        layer, place = request.path_params["layer"], numbers(request, "level", "column", "row")
        try:
            # A stroke may land between asking and answering, so the result's are not kept.
            return _jpeg(tiler(request).tile(layer, *place), keep=layer != "result")
        except LookupError:
            raise HTTPException(404) from None

    def sharpest(request: Request) -> Response:
        return _json(tiler(request).sharpest(*numbers(request, "x", "y")))

    def relief(request: Request) -> Response:
        return _json(tiler(request).relief())

    def thumbnail(request: Request) -> Response:
        document, (place,) = session.opened(), numbers(request, "place")
        if request.path_params["document"] != document.name or not 0 <= place < len(
            document.frames
        ):
            raise HTTPException(404)
        return _jpeg(document.thumbnail(place), keep=True)

    def preview(request: Request) -> Response:
        found = session.opened().preview
        if not found or found[0] != request.path_params["name"]:
            raise HTTPException(404)
        return _jpeg(found[1], keep=False)

    def shot(request: Request) -> Response:
        card = session.card if isinstance(session, Start) else None
        if not card or card.name != request.path_params["card"]:
            raise HTTPException(404)
        return _jpeg(card.thumbnail(*numbers(request, "place", "shot")), keep=True)

    async def act(request: Request) -> Response:
        await ask(request)
        session.changes.note()
        return _json(session.describe())

    async def ask(request: Request) -> Response:
        call = action(session, request.path_params["action"], await _body(request))
        return _json(await run_in_threadpool(call))

    routes = [
        Route("/state", state),
        Route("/presence", presence.hold),
        Route("/do/{action}", act, methods=["POST"]),
        Route("/ask/{action}", ask, methods=["POST"]),
        Route("/cards/{card}/{place}/{shot}", shot),
        Route("/results/{result}/tiles/{layer}/{level}/{column}/{row}", tile),
        Route("/results/{result}/sharpest/{x}/{y}", sharpest),
        Route("/results/{result}/relief", relief),
        Route("/thumbnails/{document}/{place}", thumbnail),
        Route("/previews/{name}", preview),
        Route("/{name:path}", static),
    ]
    return Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        exception_handlers={kind: partial(_refusal, status) for kind, status in _STATUSES.items()},
    )


async def _body(request: Request) -> dict[str, Any]:
    if request.headers.get("content-type", "").partition(";")[0] != "application/json":
        raise HTTPException(415, "send application/json")
    data, too_long = bytearray(), HTTPException(413, f"send at most {MAX_BODY} bytes")
    if _number(request.headers.get("content-length", "0")) > MAX_BODY:
        raise too_long
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_BODY:
            raise too_long
    try:
        body = json.loads(data)
    except ValueError, RecursionError:
        body = None
    if not isinstance(body, dict):
        raise HTTPException(400, "send a JSON object")
    return body


def _number(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise HTTPException(400, "a whole number is malformed") from None


def _json(content: object) -> Response:
    # Escaped to ASCII, since a file's name need not be valid Unicode.
    return Response(json.dumps(content, separators=(",", ":")), media_type="application/json")


def _jpeg(data: bytes, *, keep: bool) -> Response:
    headers = {"Cache-Control": "private, max-age=3600, immutable"} if keep else None
    return Response(data, headers=headers, media_type="image/jpeg")


def _refusal(status: int, request: Request, error: Exception) -> Response:
    return Response(str(error).encode(errors="replace"), status, media_type="text/plain")
