"""Learning a stack's dictionaries without fusing it."""

from typing import Any, cast

from allsharp import io
from allsharp.base.progress import Progress
from allsharp.base.workers import Workers
from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods import table
from allsharp.fusion.methods.dwt_sr.sparse_fusion import SparseFusion
from allsharp.options import Options, check_choice
from allsharp.sparse import Dictionaries
from allsharp.survey import survey


def learn_dictionaries(
    source: io.Source,
    *,
    method: str = "dwt-sr",
    align: str = "auto",
    exposure: str = "auto",
    reference: int | None = None,
    crop: bool = True,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
    **settings: Any,
) -> Dictionaries:
    """The dictionaries that `allsharp.stack` learns from the same arguments."""
    check_choice("method", method, ("dwt-sr", "sr"))
    options = Options(method, align, exposure, reference, crop, threads, device)
    learner = cast(SparseFusion, table.create(method, device=device, **settings))
    frames = io.open_frames(source)
    with Workers(threads) as workers:
        found = survey(frames, options, workers, progress)
        return learner.learn(AlignedStack(frames, found, found.canvas, workers))
