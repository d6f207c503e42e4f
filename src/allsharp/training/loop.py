"""The training loop, for any `Task`."""

import csv
import io
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn

from allsharp.base.progress import Progress, Stage
from allsharp.base.workers import Workers
from allsharp.errors import AllsharpError, OptionError, OutputError, UnavailableError
from allsharp.io import check_output, write_bytes
from allsharp.options import DEVICES, check_choice
from allsharp.training import feeding, optimisers
from allsharp.training.checkpoints import History, Stateful, load_checkpoint, save_checkpoint
from allsharp.training.export import export
from allsharp.training.task import Batch, Task

CHECKPOINT, WEIGHTS, HISTORY, CURVES = "checkpoint.pt", "weights.onnx", "history.csv", "curves.png"
_MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class RunOptions:
    device: str = "cpu"
    threads: int | None = None
    checkpoint_every: int = 250
    """Steps between validations. Each is followed by a checkpoint."""
    resume: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        check_choice("device", self.device, DEVICES)
        if self.device == "cuda" and not torch.cuda.is_available():
            raise UnavailableError("PyTorch finds no CUDA device; use --device cpu")
        if self.checkpoint_every < 1:
            raise OptionError("checkpoint_every must be at least 1")
        if self.resume and self.overwrite:
            raise OptionError("give --resume or --overwrite, not both")


def train(
    task: Task,
    folder: Path,
    options: RunOptions,
    *,
    progress: Progress | None = None,
    validated: Callable[[History], None] | None = None,
) -> History:
    """`fit`, and export the result to `folder`."""
    model, history = fit(task, folder, options, progress=progress, validated=validated)
    stage = Stage(progress, "exporting", 1)
    if own_export := getattr(task, "export", None):
        own_export(model, folder / WEIGHTS)
    else:
        export(model, task.manifest, folder / WEIGHTS)
    stage.advance()
    return history


def fit(
    task: Task,
    folder: Path,
    options: RunOptions,
    *,
    progress: Progress | None = None,
    validated: Callable[[History], None] | None = None,
) -> tuple[nn.Module, History]:
    """Train to the last step, keeping a checkpoint and the history in `folder`.

    `validated` is given the history so far after each checkpoint.
    """
    make_folder(folder)
    check_folder(folder, options)
    with (
        Workers(options.threads) as workers,
        torch_threads(workers.threads),
        torch.random.fork_rng(devices=[]),
    ):
        torch.manual_seed(task.seed)
        trainer = _Trainer(task, torch.device(options.device))
        history: History = []
        if options.resume and (folder / CHECKPOINT).exists():
            history = load_checkpoint(folder / CHECKPOINT, task.manifest, trainer.parts)
        done, seconds = (int(history[-1]["step"]), history[-1]["seconds"]) if history else (0, 0.0)
        stage = Stage(progress, "training", task.steps)
        stage.advance(done)
        started, terms = time.perf_counter() - seconds, defaultdict(list)
        steps = range(done, task.steps)
        validation = task.validation() if steps else []
        batches = feeding.batches(task, steps, workers, on_gpu=options.device == "cuda")
        for step, batch in zip(steps, batches, strict=True):
            for name, value in trainer.learn(batch, step).items():
                terms[name].append(value)
            if (step + 1) % options.checkpoint_every == 0 or step + 1 == task.steps:
                record = {name: fmean(values) for name, values in terms.items()}
                record |= trainer.validate(validation)
                history.append(
                    {"step": step + 1, "seconds": time.perf_counter() - started} | record
                )
                terms.clear()
                save_checkpoint(folder / CHECKPOINT, task.manifest, trainer.parts, history)
                write_bytes(folder / HISTORY, _as_csv(history))
                if validated:
                    validated(history)
            stage.advance()
    return trainer.model.eval(), history


class _Trainer:
    def __init__(self, task: Task, device: torch.device) -> None:
        self.task, self.device = task, device
        self.model = task.model().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimiser = optimisers.create(
            task.manifest.settings.get("optimiser", "adam"), self.model
        )
        self.mixed = device.type == "cuda"
        self.scaler = torch.GradScaler(device.type, enabled=self.mixed)
        self.parts: dict[str, Stateful] = {
            "model": self.model,
            "optimiser": self.optimiser,
            "scaler": self.scaler,
        }

    def learn(self, batch: Batch, step: int) -> dict[str, float]:
        for group in self.optimiser.param_groups:
            group["lr"] = self.task.learning_rate(step)
        terms = self.task.losses(*self._forward(batch))
        loss = torch.stack(list(terms.values())).sum()
        record = {name: term.item() for name, term in {"loss": loss, **terms}.items()}
        if not math.isfinite(record["loss"]):
            raise AllsharpError(f"training diverged at step {step + 1}; try another --seed")
        self.optimiser.zero_grad()
        self.scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        self.scaler.unscale_(self.optimiser)
        nn.utils.clip_grad_norm_(self.model.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        return record

    @torch.no_grad()
    def validate(self, batches: list[Batch]) -> dict[str, float]:
        self.model.eval()
        figures = defaultdict(list)
        for batch in batches:
            output, tensors = self._forward(batch)
            figures["loss"].append(float(sum(self.task.losses(output, tensors).values())))
            for name, score in self.task.scores(output, tensors).items():
                figures[name].append(score.item())
        self.model.train()
        return {f"validation_{name}": fmean(values) for name, values in figures.items()}

    def _forward(self, batch: Batch) -> tuple[Any, dict[str, Tensor]]:
        tensors = {name: torch.from_numpy(array).to(self.device) for name, array in batch.items()}
        with torch.autocast(self.device.type, enabled=self.mixed):
            if predict := getattr(self.task, "predict", None):
                return predict(self.model, tensors), tensors
            return self.model(tensors["input"]).float(), tensors


def check_folder(folder: Path, options: RunOptions) -> None:
    """Refuse a folder whose files may not be replaced. One that does not exist yet passes."""
    begun = (folder / CHECKPOINT).exists()
    may_replace = options.overwrite or (options.resume and begun)
    if begun and not may_replace:
        raise OutputError(f"{folder} holds a run already; add --resume or --overwrite")
    for name in (CHECKPOINT, WEIGHTS, HISTORY, CURVES) if folder.exists() else ():
        check_output(folder / name, overwrite=may_replace)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot make the folder {folder}: {error.strerror}") from error


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _as_csv(history: History) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(history[0])
    writer.writerows([f"{value:.7g}" for value in record.values()] for record in history)
    return text.getvalue().encode()
