"""Real workers, killed for real."""

import multiprocessing
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import numpy as np
import psutil
import pytest
from batch_samples import results, tree, untouched, wait_for

import allsharp
from allsharp import io
from allsharp.batch import pools, read_batch, run_batch
from allsharp.batch.tasks import Failure

NAMES = [f"s{number:02}" for number in range(16)]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tree(tmp_path_factory.mktemp("many"), *NAMES)


@pytest.fixture(scope="module")
def pictures(root):
    return {f"{name}.png": allsharp.stack(root / name).image for name in NAMES}


def assert_complete(out, pictures):
    assert results(out) == sorted(pictures)
    assert all(np.array_equal(io.read_picture(out / n), image) for n, image in pictures.items())
    recorded = {out / name for record in read_batch(out) for name in (*record.files, record.path)}
    others = {path.name for path in out.rglob("*") if path.is_file() and path not in recorded}
    assert others - {"lock"} == {"review.html", "review.csv"}


def test_a_task_that_ends_its_worker_fails_alone():
    pool = pools.LocalPool(2, None)
    try:
        values = dict(pools.outcomes(pool, enumerate([int, partial(os._exit, 7), int, int])))
    finally:
        pool.close()
    failure = values.pop(1)
    assert isinstance(failure, Failure)
    assert "crashed (exit status 7)" in str(failure.error)
    assert values == {0: 0, 2: 0, 3: 0}


def test_workers_are_sized_by_memory_and_share_out_the_cores(monkeypatch):
    monkeypatch.setattr(pools, "available_memory", lambda: 6e9)
    pool = pools.LocalPool(None, 8)
    assert (pool.slots, pool.share(1, 1)) == (8, {"threads": 8})
    pool.fit(lambda: 1e9)
    assert [pool.share(left, 6)["threads"] for left in range(6, 0, -1)] == [2, 2, 2, 2, 4, 4]
    assert pools.LocalPool(None, 8, 2 * 10**9).share(9, 9) == {"threads": 4, "memory": 10**9}


def test_a_killed_worker_costs_no_result(root, pictures, tmp_path):
    others, killed = set(multiprocessing.active_children()), []

    def kill_one(record):
        if not killed:
            killed.append((set(multiprocessing.active_children()) - others).pop())
            killed[0].kill()

    assert not run_batch(root, tmp_path, workers=2, on_stack=kill_one).failed
    assert_complete(tmp_path, pictures)
    assert set(multiprocessing.active_children()) == others


def test_a_killed_run_takes_its_workers_along_and_resumes(root, pictures, tmp_path, in_process):
    command = [sys.executable, "-m", "allsharp", "batch", root, "-o", tmp_path, "--workers", "1"]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: results(tmp_path))
            workers = process.children(recursive=True)
        finally:
            process.kill()
    wait_for(lambda: not any(map(is_alive, workers)))
    before = untouched(tmp_path)
    assert len(run_batch(root, tmp_path).kept) == len(before) < len(NAMES)
    assert before.items() <= untouched(tmp_path).items()
    assert_complete(tmp_path, pictures)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def distributed(monkeypatch):
    # Dask would take the folder tests/sparse for the package of that name.
    monkeypatch.setitem(sys.modules, "sparse", None)
    return pytest.importorskip("distributed")


LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None}
WORKER = """
import asyncio, sys, distributed
async def main():
    async with distributed.Worker(
        sys.argv[1], nthreads=1, host="127.0.0.1", dashboard=False,
        dashboard_address="127.0.0.1:0", local_directory=sys.argv[2],
    ) as worker:
        await worker.finished()
asyncio.run(main())
"""


def scheduler(distributed):
    return distributed.LocalCluster(
        n_workers=0, scheduler_port=0, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        **LOOPBACK,
    )  # fmt: skip


def test_a_cluster_that_loses_a_worker_gives_every_result(distributed, root, pictures, tmp_path):
    with scheduler(distributed) as cluster, ExitStack() as cleanup:
        command = [sys.executable, "-c", WORKER, cluster.scheduler_address, tmp_path]
        workers = [cleanup.enter_context(subprocess.Popen(command)) for _ in range(2)]
        for worker in workers:
            cleanup.callback(worker.kill)
        wait_for(lambda: len(cluster.scheduler.workers) == 2)
        summary = run_batch(
            root, tmp_path / "out", scheduler=cluster.scheduler_address,
            on_stack=lambda record: workers[0].kill(),
        )  # fmt: skip
        assert [worker.poll() is None for worker in workers] == [False, True]
    assert (len(summary.fused), summary.failed) == (len(NAMES), {})
    assert_complete(tmp_path / "out", pictures)


def test_a_scheduler_that_does_not_answer_is_named(distributed, root, tmp_path, monkeypatch):
    monkeypatch.setattr("allsharp.batch.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(allsharp.UnavailableError, match=f"{address}: no Dask scheduler"):
            run_batch(root, tmp_path / "out", scheduler=address)
    assert not (tmp_path / "out").exists()


def _run_alone(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def test_a_lock_that_a_library_takes_in_a_worker_leaves_no_warning():
    script = """
from functools import partial
from allsharp.batch.pools import LocalPool
pool = LocalPool(1, 1)
pool.outcome(pool.submit(partial(exec, "import multiprocessing as m; m.kept = m.Lock()", {})))
pool.close()
"""
    done = _run_alone(script)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(os.name == "nt", reason="signals differ there")
def test_a_worker_that_is_still_starting_ignores_ctrl_c():
    script = """
import multiprocessing, os, signal, time
from allsharp.batch.pools import LocalPool
signal.signal(signal.SIGINT, signal.default_int_handler)
pool = LocalPool(1, 1)
future = pool.submit(int)
(worker,) = multiprocessing.active_children()
while not future.done():
    os.kill(worker.pid, signal.SIGINT)
    time.sleep(0.002)
print(pool.outcome(future))
pool.close()
"""
    done = _run_alone(script)
    assert (done.stdout, done.stderr) == ("0\n", "")
