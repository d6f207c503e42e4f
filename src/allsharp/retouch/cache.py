"""A cache of limited size that threads share."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future


class Cache[Value]:
    """Drops what was used longest ago. Threads that want the same thing wait for one making."""

    def __init__(self, capacity: float) -> None:
        self.capacity = capacity
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, tuple[float, Future[Value]]] = OrderedDict()

    def __contains__(self, key: Hashable) -> bool:
        entry = self._entries.get(key)
        return entry is not None and entry[1].done()

    def get(self, key: Hashable, size: float, make: Callable[[], Value]) -> Value:
        mine: Future[Value] = Future()
        with self._lock:
            _, future = self._entries.setdefault(key, (size, mine))
            self._entries.move_to_end(key)
            total = sum(size for size, _ in self._entries.values())
            while total > self.capacity and len(self._entries) > 1:
                total -= self._entries.popitem(last=False)[1][0]
        if future is mine:
            try:
                mine.set_result(make())
            except BaseException as error:
                with self._lock:
                    self._entries.pop(key, None)
                mine.set_exception(error)
        return future.result()

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
