"""A batch from start to end: check, plan, lock, and fuse once or as stacks arrive."""

import importlib
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

from allsharp.base.files import is_within
from allsharp.base.progress import Progress, Stage
from allsharp.batch import joining, naming
from allsharp.batch.cluster import ClusterPool
from allsharp.batch.found import Splitting
from allsharp.batch.planning import Planner
from allsharp.batch.pools import LocalPool, Pool
from allsharp.batch.records import SUBFOLDER, Record
from allsharp.batch.request import Request
from allsharp.batch.round import Round, Summary
from allsharp.batch.store import Store, locked
from allsharp.batch.tasks import Failure, Task
from allsharp.batch.watching import POLL_SECONDS, Settling
from allsharp.errors import Cancelled, InputError, OptionError, OutputError


def run_batch(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    dry_run: bool = False,
    overwrite: bool = False,
    watch: bool = False,
    settle: float = 5.0,
    min_frames: int = 2,
    split_every: int | None = None,
    split_gap: float | None = None,
    name: str = naming.USUAL,
    plate: bool = False,
    workers: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    on_stack: Callable[[Record], None] = lambda record: None,
    on_notice: Callable[[str], None] = lambda text: None,
    **options: Any,
) -> Summary:
    """Fuse every stack under `source` that `output` does not hold yet.

    It starts processes, so a script must call it under `if __name__ == "__main__":`.

    Args:
        source: A tree of folders, a camera's folder, a z-stack file or a plate.
        output: The folder for the results. It is made if need be.
        dry_run: Only fill in `Summary.planned` and `Summary.left_alone`, and write nothing.
        overwrite: Redo finished stacks too. Files that batch did not write are never replaced.
        watch: Go on, as stacks arrive, until `progress` returns False or Ctrl-C is pressed.
        settle: Seconds for which a watched stack must lie unchanged.
        min_frames: Smaller groups of pictures are left alone.
        split_every: End a stack after this many frames, whatever the pictures show.
        split_gap: End a stack at each pause of more seconds than this, whatever they show.
        name: A template for the names of new stacks, such as "{date}_{first}_{count}".
        plate: Also join the fields of each plate into an OME-Zarr plate in `output`.
        workers: Processes. By default as many as cores and memory allow.
        threads: Cores to use in all; on a cluster, for each stack.
        scheduler: The address of a dask.distributed scheduler, or its .json file.
        progress: Called with (stage, done, total); returning False raises `Cancelled`.
        on_stack: Called with the record of each stack that was fused or has failed.
        on_notice: Called with a line about each folder that is left out.
        options: Those of `allsharp.stack`. Also the results' `format`, and the keywords of
            `Result.save` and `Result.export`, with True or a format in place of each path.
    """
    source, output = (Path(os.path.abspath(path)) for path in (source, output))  # noqa: PTH100
    request, notify = Request.of(options), cache(on_notice)
    _check_counts(workers=workers, threads=threads, min_frames=min_frames, split_every=split_every)
    if split_gap is not None and not split_gap > 0:
        raise OptionError(f"split_gap is {split_gap}; give more than 0 seconds")
    naming.check(name)
    if not settle >= 0 or (watch and dry_run):
        raise OptionError("watch needs a settle of 0 seconds or more, and no dry run")
    if plate and watch:
        raise OptionError("a plate is joined once it is complete; give --plate after the watch")
    if plate and request.suffix(".ome.tif") != ".ome.tif":
        raise OptionError("--plate joins OME-TIFF results; leave out --format and --scale-bar")
    if scheduler == "":
        raise OptionError("scheduler is empty; give an address such as tcp://host:8786")
    if scheduler and workers:
        raise OptionError("a cluster has its own workers; leave out --workers")
    _check_places(source, output)
    planner = Planner(
        source, output, request, min_frames, Splitting(split_every, split_gap), watch, notify
    )
    with ExitStack() as cleanup:
        pool: Pool = (
            ClusterPool(scheduler, threads, notify)
            if scheduler
            else LocalPool(workers, threads, request.run.options.memory)
        )
        cleanup.callback(pool.close)
        checking = pool.submit(Task("check", request, source))
        for module in ("filelock", "jinja2"):  # while the first worker starts
            importlib.import_module(module)
        if isinstance(wanted := pool.outcome(checking), Failure):
            raise wanted.error
        contents = planner.look(pool, progress)
        if not (contents.stacks or contents.left_alone or watch):
            raise InputError(f"{source}: holds no pictures or z-stacks; check the folder")
        store = Store(output) if dry_run else cleanup.enter_context(locked(output))
        run = Round(
            source, request, wanted, overwrite, name, pool, store, progress, on_stack, notify
        )
        run.plan(contents)
        if plate:
            joining.check(run.summary.planned, source)
        if dry_run:
            return run.summary
        cleanup.callback(run.write_sheet)
        cleanup.callback(pool.close)  # first, so that no worker writes into a folder that is going
        if not watch:
            run.fuse(run.summary.planned)
            run.summary.plates += joining.join(run) if plate else ()
            return run.summary
        settling = Settling(settle)
        with suppress(KeyboardInterrupt, Cancelled):
            while True:
                ready = settling.ready(contents.stacks, time.monotonic())
                if any(ready):
                    run.plan(contents)
                    run.fuse([p for p, due in zip(run.summary.planned, ready, strict=True) if due])
                    run.write_sheet()
                Stage(progress, "watching", 0)
                time.sleep(POLL_SECONDS)
                contents = planner.look(pool, None)
        return run.summary


def _check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < 1:
            raise OptionError(f"{name} is {count}; give 1 or more")


def _check_places(source: Path, output: Path) -> None:
    try:
        source.stat()
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}; check the path") from error
    real_output = Path(os.path.realpath(output))
    is_same = os.path.exists(output) and output.samefile(source)  # noqa: PTH110
    if is_same or is_within(source, output / SUBFOLDER):
        raise OutputError(f"{output}: is the input itself; give a folder of its own, even inside")
    if any(part.suffix.lower() == ".zarr" for part in (real_output, *real_output.parents)):
        raise OutputError(f"{output}: is inside a Zarr store; choose another place")
    if os.path.lexists(output) and not os.path.isdir(output):  # noqa: PTH112
        raise OutputError(f"{output}: is not a folder; give a folder for the results")
