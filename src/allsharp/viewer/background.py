"""Slow work in the background, one piece at a time, and telling the page when anything changes."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from allsharp.base.progress import Progress
from allsharp.errors import AllsharpError, Cancelled


class Busy(AllsharpError):
    """The request makes sense, but not just now."""


class Changes:
    """A counter to wait on."""

    def __init__(self) -> None:
        self.count = 0
        self._condition = threading.Condition()

    def note(self) -> None:
        with self._condition:
            self.count += 1
            self._condition.notify_all()

    def wait(self, seen: int, seconds: float) -> bool:
        with self._condition:
            return self._condition.wait_for(lambda: self.count != seen, seconds)


@dataclass
class Job:
    kind: str
    stage: str = "starting"
    done: int = 0
    total: int = 0
    cancelled: bool = False


class Jobs:
    def __init__(self, changes: Changes) -> None:
        self.current: Job | None = None
        self.error: str | None = None
        """Why the last job failed."""
        self._changes, self._lock = changes, threading.Lock()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="allsharp-job")

    @property
    def is_writing(self) -> bool:
        """Whether results are on their way to the disk. No other job takes the place of that."""
        return bool((job := self.current) and job.kind in ("export", "card"))

    def refuse_if_writing(self) -> None:
        if self.is_writing:
            raise Busy("pictures are being written; wait for that")

    def forget_error(self) -> None:
        self.error = None
        self._changes.note()

    def start(self, kind: str, work: Callable[[Progress], None]) -> None:
        """It takes the place of the job under way, which stops at its next step."""
        with self._lock:
            self.refuse_if_writing()
            self.cancel()
            self.current, self.error = Job(kind), None
            self._thread.submit(self._run, self.current, work)
        self._changes.note()

    def cancel(self) -> None:
        if job := self.current:
            job.cancelled = True
            self._changes.note()

    def close(self) -> None:
        self.cancel()
        self._thread.shutdown(cancel_futures=True)

    def _run(self, job: Job, work: Callable[[Progress], None]) -> None:
        def progress(stage: str, done: int, total: int) -> bool:
            job.stage, job.done, job.total = stage, done, total
            self._changes.note()
            return not job.cancelled

        problem = None
        try:
            if not job.cancelled:
                work(progress)
        except Cancelled:
            pass
        except AllsharpError as error:
            problem = str(error)
        except MemoryError:
            problem = "out of memory; close other programs or leave out some frames"
        except Exception as error:  # the page must not wait for ever, whatever went wrong
            logging.getLogger(__name__).exception("a job failed")
            problem = f"something went wrong ({error!r}); the terminal has the details"
        with self._lock:
            if self.current is job:
                self.current, self.error = None, problem
        self._changes.note()
