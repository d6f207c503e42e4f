"""Progress reports, and cancelling through them."""

from collections.abc import Callable

from allsharp.errors import Cancelled

Progress = Callable[[str, int, int], bool | None]
"""Called with (stage, steps done, steps in all). Returning False cancels the work."""


class Stage:
    """Counts the steps of one stage of work and tells the callback."""

    def __init__(self, progress: Progress | None, name: str, total: int) -> None:
        self._progress, self._name, self._total = progress, name, total
        self._done = 0
        self.advance(0)

    def advance(self, steps: int = 1) -> None:
        self._done = min(self._done + steps, self._total)
        if self._progress and self._progress(self._name, self._done, self._total) is False:
            raise Cancelled(f"cancelled while {self._name}")
