"""Where tasks run: in processes on this machine, or on a Dask cluster."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, Protocol

from allsharp.base.process import available_cores, available_memory, tune
from allsharp.batch.tasks import Failure, Task
from allsharp.errors import AllsharpError

_IDLE_BYTES, _LEAST_SHARE = 250e6, 800e6
_HEADROOM = 1.25


class Pool(Protocol):
    @property
    def slots(self) -> int:
        """How many tasks to have under way."""

    def fit(self, bytes_each: Callable[[], float]) -> None:
        """Keep no more workers than memory can hold."""

    def share(self, left: int, total: int) -> dict[str, int]:
        """Threads and memory for the next of `total` tasks, of which `left` are to start."""

    def submit(self, task: Task) -> Future[Any]: ...

    def outcome(self, future: Future[Any]) -> Any:
        """The task's value, or a `Failure`."""

    def close(self) -> None: ...


def outcomes[Key](pool: Pool, tasks: Iterable[tuple[Key, Task]]) -> Iterator[tuple[Key, Any]]:
    """Each as it ends. One that lost its worker or its memory is tried once more, by itself."""
    remaining, again = iter(tasks), []
    running: dict[Future[Any], tuple[Key, Task]] = {}
    ended: list[tuple[Key, Any]] = []
    while True:
        while len(running) < pool.slots and (item := next(remaining, None)):
            running[pool.submit(item[1])] = item
        yield from ended  # only now, so that no worker waits for the caller
        if not running:
            break
        ended = []
        for future in wait(running, 0.5, FIRST_COMPLETED).done:  # Windows hears no Ctrl-C meanwhile
            item, value = running.pop(future), pool.outcome(future)
            if isinstance(value, Failure) and value.transient:
                again.append(item)
            else:
                ended.append((item[0], value))
    for key, task in again:
        yield key, pool.outcome(pool.submit(task))


class LocalPool:
    """Long-lived processes. Each has an executor of its own, since a crash ends an executor."""

    def __init__(self, workers: int | None, threads: int | None, cap: int | None = None) -> None:
        self._cores = threads or available_cores()
        self._chosen, self._cap, self._memory = workers, cap, available_memory()
        self._idle: deque[_Worker] = deque()
        self._busy: dict[Future[Any], _Worker] = {}
        self.slots = workers or self._affordable(_IDLE_BYTES)

    def fit(self, bytes_each: Callable[[], float]) -> None:
        if not self._chosen and self._cores > 1:
            self.slots = self._affordable(_HEADROOM * bytes_each())
        while len(self._idle) > self.slots:
            self._idle.popleft().stop()

    def share(self, left: int, total: int) -> dict[str, int]:
        last_round = total % self.slots
        threads = max(self._cores // (last_round if left <= last_round else self.slots), 1)
        memory = {"memory": self._cap // min(self.slots, total)} if self._cap else {}
        return {"threads": threads, **memory}

    def submit(self, task: Task) -> Future[Any]:
        with _undisturbed():
            worker = self._idle.pop() if self._idle else _Worker()
            try:
                future = worker.submit(task)
            except BrokenProcessPool:  # it was killed while idle
                worker.stop()
                return self.submit(task)
            self._busy[future] = worker
        return future

    def outcome(self, future: Future[Any]) -> Any:
        try:
            value = future.result()
        except BrokenProcessPool:
            return Failure(AllsharpError(_obituary(self._busy.pop(future).stop())), transient=True)
        self._idle.append(self._busy.pop(future))
        return value

    def close(self) -> None:
        self._idle.extend(self._busy.values())
        self._busy.clear()
        while self._idle:
            self._idle.pop().stop()

    def _affordable(self, bytes_each: float) -> int:
        capped = self._cap / max(bytes_each, _LEAST_SHARE) if self._cap else self._cores
        return max(int(min(self._cores, self._memory / bytes_each, capped)), 1)


class _Worker:
    def __init__(self) -> None:
        self._executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare)
        self._processes = self._executor._processes  # the one way to its exit code

    def submit(self, task: Task) -> Future[Any]:
        if not hasattr(signal, "pthread_sigmask"):
            return self._executor.submit(_tidily, task)
        # A new process inherits the mask, and so hears no Ctrl-C before it can ignore it.
        usual = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return self._executor.submit(_tidily, task)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, usual)

    def stop(self) -> int | None:
        """End it at once, which loses nothing, and give its exit code."""
        processes = list(self._processes.values())
        for process in processes:
            process.kill()
        self._executor.shutdown(cancel_futures=True)
        return processes[0].exitcode if processes else None


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Ctrl-C waits until a worker has been started and noted, or the worker would complain."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return
    heard = []
    signal.signal(signal.SIGINT, lambda *signalled: heard.append(signalled))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if heard:
        usual(*heard[0])


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the runner decides when to stop
    # Blosc takes a lock between processes, which would outlive a killed worker. Ours start none.
    multiprocessing.Lock = threading.Lock  # type: ignore[assignment]
    tune()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _tidily(task: Task) -> Any:
    """Pictures caught in reference cycles are few objects, so the collector would wait for long."""
    value = task()
    gc.collect(0)
    return value


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _obituary(code: int | None) -> str:
    if code == -9:
        return "its worker was killed, most likely for lack of memory; close other programs"
    how = signal.strsignal(-code) if code and code < 0 else f"exit status {code}"
    return f"its worker crashed ({how}); try allsharp stack on it alone"
