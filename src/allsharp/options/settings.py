"""The settings of single methods. Each method takes those that it names, with these defaults."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from allsharp.options.declaring import SETTINGS, Declared, option


def _setting(default: Any, text: str, **facts: Any) -> Any:
    return option(default, text, section=SETTINGS, **facts)


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Declared):
    weights: str | Path | None = _setting(
        None, "auto, patn: an .onnx file from allsharp train.", kind=Path, metavar="FILE"
    )
    consistency: bool = _setting(
        True,
        "patn: move cuts to where frames agree, and remove small regions.  [default: on]",
        kind=bool,
    )


@dataclass(frozen=True, kw_only=True)
class SparseSettings(Declared):
    wavelet: str = _setting("bior2.2", "dwt-sr, dwt: a PyWavelets name.", metavar="NAME")
    levels: int = _setting(3, "dwt-sr, dwt: wavelet levels.", kind=int)
    patch: int = _setting(8, "dwt-sr, sr: the side of a patch.", kind=int)
    stride: int = _setting(1, "dwt-sr, sr: the step between patches.", kind=int)
    atoms: int | None = _setting(
        None, "dwt-sr, sr: atoms in a dictionary.  [default: twice a patch's area]", kind=int
    )
    error_bound: float | None = _setting(
        None,
        "dwt-sr, sr: the norm that coding may leave of a patch, in pixel values. What it leaves "
        "is dropped.  [default: from the noise and signal, with nothing dropped]",
        kind=float,
    )
    dictionaries: Any = _setting(
        None,
        "dwt-sr, sr: use saved dictionaries instead of learning them.",
        kind=Path,
        metavar="FILE",
    )
