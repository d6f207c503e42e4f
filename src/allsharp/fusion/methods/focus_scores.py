"""How sharp each plane is as a whole: the energy of its finest detail, over the best plane's."""

from dataclasses import dataclass

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Pixels
from allsharp.base.workers import Workers
from allsharp.fusion.aligned import AlignedStack
from allsharp.io.frames import Frames
from allsharp.tiles import Region

_PIECE = 1024, 2048


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredStack(AlignedStack):
    """A method that measures `fine_energy` anyway adds it up here, which spares a pass."""

    energies: Doubles
    """(N, deciding channels), in focus order."""


def focus_scores(frames: Frames, detail: int, workers: Workers) -> list[float]:
    scale = min(reduction_for(detail), *frames.shape)

    def energies(index: int) -> Doubles:
        whole = Region(0, 0, *(side // scale for side in frames[index].shape))
        pieces = whole.tiles(*_PIECE) if frames.cheap_regions else [whole]
        parts = (frames.read(index, piece, scale).astype(np.float64) for piece in pieces)
        sums = [[fine_energy(part[..., c]).sum() for c in frames.focus_channels] for part in parts]
        return np.asarray(np.sum(sums, axis=0))

    return shares(np.array(workers.map(energies, range(len(frames)))))


def shares(energies: Doubles) -> list[float]:
    """From (N, channels). Channels count alike."""
    tiny = np.finfo(float).tiny
    scores = (energies / (energies.max(axis=0) + tiny)).sum(axis=1)
    return [round(float(score), 6) for score in scores / (scores.max() + tiny)]


def reduction_for(detail: int) -> int:
    """By which a picture is reduced before it is measured, if its finest detail has this size."""
    return max(detail // 4, 1)


def fine_energy(plane: Pixels, scale: float = 1) -> Pixels:
    """The blur keeps noise from deciding."""
    return squared_band(cv2.GaussianBlur(plane, (5, 5), 0.8), scale)


def squared_band(plane: Pixels, scale: float) -> Pixels:
    band = cv2.Laplacian(plane, -1, scale=scale)
    return np.square(band, out=band)
