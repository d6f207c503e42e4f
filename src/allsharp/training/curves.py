"""The loss curves of a training run."""

import io
from collections.abc import Mapping, Sequence

from allsharp.errors import import_extra


def loss_curves(history: Sequence[Mapping[str, float]]) -> bytes:
    """A PNG of every recorded figure against the step: the loss, its terms, and the scores."""
    figure = import_extra("matplotlib.figure", extra="train").Figure((12, 3.6), layout="tight")
    totals = ["loss", "validation_loss"]
    others = [name for name in history[0] if name not in ("step", "seconds", *totals)]
    scores = [name for name in others if name.startswith("validation_")]
    panels = [names for names in (totals, [n for n in others if n not in scores], scores) if names]
    steps = [record["step"] for record in history]
    for column, names in enumerate(panels, 1):
        axes = figure.add_subplot(1, len(panels), column, xlabel="step")
        for name in names:
            axes.plot(steps, [record[name] for record in history], ".-", label=name)
        axes.grid(alpha=0.3)
        axes.legend()
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    return buffer.getvalue()
