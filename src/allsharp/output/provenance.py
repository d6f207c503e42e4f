"""What a report records of its inputs, so that it can serve as a recipe."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from allsharp.base.stored import Format
from allsharp.io.frames import Frames
from allsharp.io.hashes import sha256
from allsharp.options import NetworkSettings, SparseSettings, declared

_REFUSAL = "is not a recipe; give a .json file that --report or batch wrote"
REPORT = Format(name="allsharp-report", version=1, refusal=_REFUSAL)
REPORTS = Format(name="allsharp-reports", version=1, refusal=_REFUSAL)
"""Those of several stacks, in one file."""
RECIPE = Format(version=1, refusal=_REFUSAL)
"""The part of a report that names its inputs."""
FILE_SETTINGS = tuple(
    name for name, facts in declared(NetworkSettings, SparseSettings).items() if facts.kind is Path
)


def with_recipe(report: dict[str, Any], frames: Frames, inputs: Iterable[Path]) -> dict[str, Any]:
    """The report, with all that it takes to find the same inputs and to know them again."""
    file_each = all(frame.name == str(frame.path) for frame in frames)
    roles = {"frames": [Path(frame.name) for frame in frames] if file_each else [*frames.paths]}
    inputs = list(dict.fromkeys(inputs))
    for role, names in report["calibration"].items():
        roles[role] = [p for p in inputs if any(f"{n} ".startswith(f"{p} ") for n in names)]
    for role in FILE_SETTINGS:
        if name := report["settings"].get(role):
            roles[role] = [Path(name)] if os.path.isfile(name) else []  # noqa: PTH113
    recipe = {
        "version": RECIPE.version,
        "inputs": {
            role: [{"path": str(path.absolute()), "sha256": sha256(path)} for path in paths]
            for role, paths in roles.items()
        },
        "stack": None if file_each else place_of(frames),
    }
    return {**report, "recipe": recipe}


def place_of(frames: Frames) -> dict[str, Any]:
    return {"series": frames.calibration.series, "place": dict(frames.calibration.place)}
