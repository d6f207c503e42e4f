"""One pool of threads for all parallel work."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from itertools import islice
from typing import Self

import cv2
from threadpoolctl import ThreadpoolController

from allsharp.base.process import available_cores


def read_ahead(threads: int | None) -> int:
    """How many frames are decoded ahead. More threads need more, to keep up with the fusing."""
    return min(max((threads or available_cores()) // 2, 1), 3)


class _SerialLibraries:
    """Settings of the whole process: the first to enter makes them, and the last undoes them."""

    def __init__(self) -> None:
        self._lock, self._entered, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._entered:
                self._undo.callback(cv2.setNumThreads, cv2.getNumThreads())
                cv2.setNumThreads(0)
                # Only BLAS is put back: OpenMP's count belongs to the thread that read it.
                blas = ThreadpoolController().select(user_api="blas")
                self._undo.enter_context(blas.limit(limits=1))
            self._entered += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._entered -= 1
            if not self._entered:
                self._undo.close()


_SERIAL_LIBRARIES = _SerialLibraries()


class Workers:
    """A thread budget. While it is entered, OpenCV and BLAS start no threads of their own.

    A task must not wait for other tasks of the same pool.
    """

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or available_cores()
        self._pool = ThreadPoolExecutor(self.threads, thread_name_prefix="allsharp")
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._cleanup.enter_context(_SERIAL_LIBRARIES)
        self._cleanup.callback(self._pool.shutdown, cancel_futures=True)
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def submit[Value](self, task: Callable[[], Value]) -> Future[Value]:
        """With one thread, it is done at once."""
        future = self._pool.submit(task)
        if self.threads == 1:
            wait([future])
        return future

    def map[Item, Value](self, task: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
        """Run `task` on every item and wait for all of them."""
        items = list(items)
        if len(items) == 1 or self.threads == 1:  # handing over would cost more than it gains
            return [task(item) for item in items]
        futures = [self._pool.submit(task, item) for item in items]
        wait(futures, return_when="FIRST_EXCEPTION")
        return [future.result() for future in futures]

    def stream[Item, Value](
        self, task: Callable[[Item], Value], items: Iterable[Item], *, ahead: int
    ) -> Iterator[Value]:
        """Results in order, with `ahead` more under way while the caller uses one."""
        if self.threads == 1:
            yield from map(task, items)
            return
        remaining = iter(items)
        pending = deque(self._pool.submit(task, item) for item in islice(remaining, ahead))
        while pending:
            pending.extend(self._pool.submit(task, item) for item in islice(remaining, 1))
            yield pending.popleft().result()
