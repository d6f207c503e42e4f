"""The options of a run that the page offers."""

from collections.abc import Mapping
from typing import Any

from allsharp.errors import OptionError
from allsharp.options import OF_A_RUN
from allsharp.run.description import Run

NAMES = ("method", "align", "exposure", "crop")
OFFERED = {name: OF_A_RUN[name].choices for name in NAMES}


def of(run: Run) -> dict[str, Any]:
    return {name: getattr(run.options, name) for name in NAMES}


def applied(run: Run, wishes: Mapping[str, Any]) -> Run:
    """The run with what the page chose. What stays as it was is not written into it."""
    now = of(run)
    for name, value in wishes.items():
        if name not in now or type(value) is not type(now[name]):
            raise OptionError(f"the page cannot set {name[:40]!r} so; reload it")
    return run.changed(**{name: value for name, value in wishes.items() if value != now[name]})
