"""Knowing when the last page has closed."""

import asyncio
import time
from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import Response

_TICK = 0.25  # seconds
_GRACE = 20  # ticks, so that a page may reload. A sleeping machine counts none.


class Presence:
    """An open page holds one request open. Unlike a timer, that lasts in a background tab."""

    def __init__(self, is_stopping: Callable[[], bool]) -> None:
        self._is_stopping = is_stopping
        self._pages, self._was_opened = 0, False

    async def hold(self, request: Request) -> Response:
        self._pages, self._was_opened = self._pages + 1, True
        try:
            while not (self._is_stopping() or await request.is_disconnected()):
                await asyncio.sleep(_TICK)
        finally:
            self._pages -= 1
        return Response(status_code=204)

    def wait_until_deserted(self, is_writing: Callable[[], bool]) -> None:
        """Returns once a page has been and gone, and all that it asked for is written."""
        alone = 0
        while alone < _GRACE or is_writing():
            time.sleep(_TICK)
            alone = alone + 1 if self._was_opened and not self._pages else 0
