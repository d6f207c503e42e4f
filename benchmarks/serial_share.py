"""The share of the default's time that more cores cannot shorten, start-up aside.

python benchmarks/serial_share.py STACK_FOLDER

A warm process stacks on one thread and saves a JPEG. Three shares are added, though they overlap:
what is outside the pool's tasks, the longest task before each barrier, and what py-spy finds
holding the GIL.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from processes import program

import allsharp
from allsharp.base.workers import Workers

RATE = 200
seconds = Counter()


def timed(task, times):
    def run(item):
        start = time.perf_counter()
        value = task(item)
        times.append(time.perf_counter() - start)
        return value

    return run


def watched_map(_, task, items):
    times = []
    values = list(map(timed(task, times), items))
    seconds.update(tasks=sum(times), barriers=max(times, default=0))
    return values


def watched_stream(_, task, items, ahead):
    times = []
    yield from map(timed(task, times), items)
    seconds.update(tasks=sum(times), streamed=sum(times))


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        out, samples = Path(scratch, "out.jpg"), Path(scratch, "samples.txt")
        allsharp.stack_to(folder, out)
        Workers.map, Workers.stream = watched_map, watched_stream
        flags = f"record --gil --nonblocking --format raw --rate {RATE} --pid {os.getpid()}".split()
        spy = subprocess.Popen([program("py-spy"), *flags, "-o", samples], stdout=subprocess.PIPE)
        spy.stdout.readline()
        start = time.perf_counter()
        allsharp.stack_to(folder, out, threads=1, overwrite=True)
        total = time.perf_counter() - start
        spy.send_signal(signal.SIGINT)
        spy.communicate()
        held = sum(int(line.split()[-1]) for line in samples.read_text().splitlines()) / RATE
    parts = {"outside": total - seconds["tasks"], "barriers": seconds["barriers"], "GIL": held}
    shares = parts | {"together": sum(parts.values()), "read ahead": seconds["streamed"]}
    print(f"{total:.1f} s:", ", ".join(f"{k} {v / total:.1%}" for k, v in shares.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
