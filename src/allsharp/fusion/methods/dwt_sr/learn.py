"""Learning a stack's dictionaries without fusing it."""

from typing import Any, cast

from allsharp import io
from allsharp.base.progress import Progress
from allsharp.base.workers import Workers
from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods import table
from allsharp.fusion.methods.dwt_sr.sparse_fusion import SparseFusion
from allsharp.options import Options, check_choice
from allsharp.options.declaring import plain
from allsharp.sparse import Dictionaries
from allsharp.survey import survey


def learn_dictionaries(
    source: io.Source,
    *,
    method: str = "dwt-sr",
    align: str = Options.align,
    exposure: str = Options.exposure,
    reference: int | None = None,
    crop: bool = Options.crop,
    threads: int | None = None,
    device: str = Options.device,
    progress: Progress | None = None,
    **settings: Any,
) -> Dictionaries:
    """The dictionaries that `allsharp.stack` learns from the same arguments."""
    options = Options(**Options.among(locals()))
    check_choice("method", method, ("dwt-sr", "sr"))
    settings = {name: plain(value) for name, value in settings.items()}
    learner = cast(SparseFusion, table.create(method, device=device, **settings))
    frames = io.open_frames(source)
    with Workers(threads) as workers:
        found = survey(frames, options, workers, progress)
        return learner.learn(AlignedStack.of(frames, found, workers))
