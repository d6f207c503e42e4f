"""Checkpoints: tensors and plain values only, so that loading one runs no code."""

import io
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

import torch

from allsharp.base.stored import Format
from allsharp.errors import OptionError
from allsharp.io import write_bytes
from allsharp.networks.manifest import Manifest

FORMAT = Format(
    version=1,
    refusal="is damaged or is not a checkpoint; start again with --overwrite",
    most_bytes=1 << 34,
)

History = list[dict[str, float]]
"""One record for each validation."""


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any], /) -> object: ...


def save_checkpoint(
    path: Path, manifest: Manifest, parts: dict[str, Stateful], history: History
) -> None:
    states = {name: part.state_dict() for name, part in parts.items()}
    buffer = io.BytesIO()
    torch.save(
        {
            "version": FORMAT.version,
            "manifest": asdict(manifest),
            "states": states,
            "history": history,
        },
        buffer,
    )
    write_bytes(path, buffer.getvalue())


def load_checkpoint(path: Path, manifest: Manifest, parts: dict[str, Stateful]) -> History:
    """Restore `parts` from a checkpoint of the run that `manifest` describes."""
    with FORMAT.reading(path, _decoded) as stored:
        begun = {"kind": stored["manifest"]["kind"], **stored["manifest"]["settings"]}
    _check_same_run(path, begun, manifest)
    with FORMAT.understanding(path):
        for name, part in parts.items():
            if stored["states"][name]:  # a gradient scaler has no state on the CPU
                part.load_state_dict(stored["states"][name])
        return list(stored["history"])


def _decoded(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:  # torch does not check the archive's checksums
        if archive.testzip() is not None:
            raise ValueError("wrong checksum")
    return torch.load(path, map_location="cpu", weights_only=True)


def _check_same_run(path: Path, then: dict[str, Any], manifest: Manifest) -> None:
    for name, now in {"kind": manifest.kind, **manifest.settings}.items():
        if then.get(name) != now:
            raise OptionError(
                f"{path} was begun with {name} {then.get(name)!r}, not {now!r}; "
                "resume with the same options, or start again with --overwrite"
            )
