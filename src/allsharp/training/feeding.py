"""A task's batches in order, made ahead of the steps that learn from them."""

import sys
from collections.abc import Iterator

from torch.utils.data import DataLoader, Dataset

from allsharp.base.workers import Workers
from allsharp.training.task import Batch, Task


class _Batches(Dataset[Batch]):
    def __init__(self, task: Task) -> None:
        self._task = task

    def __getitem__(self, step: int) -> Batch:
        return self._task.batch(step)


def batches(task: Task, steps: range, workers: Workers, *, on_gpu: bool) -> Iterator[Batch]:
    """Threads cannot keep up with a GPU, so there forked processes take a task's lanes in turn."""
    lanes = getattr(task, "lanes", None)
    if not (on_gpu and lanes and sys.platform == "linux"):
        return workers.stream(task.batch, steps, ahead=max(workers.threads - 1, 1))
    processes = max(count for count in range(1, workers.threads + 1) if lanes % count == 0)
    loader = DataLoader(
        _Batches(task),
        batch_size=None,
        sampler=steps,
        num_workers=processes,
        collate_fn=dict,  # tensors would travel through shared memory, which containers cap
        multiprocessing_context="fork",
    )
    return iter(loader)
