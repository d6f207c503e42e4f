"""How sharp each plane is as a whole."""

import cv2
import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.base.workers import Workers
from allsharp.io.frames import Frames
from allsharp.tiles import Region

_PIECE = 1024, 2048


def focus_scores(frames: Frames, detail: int, workers: Workers) -> list[float]:
    """The energy of each frame's finest detail, as a share of the best frame's.

    It is the Laplacian's, after a blur that keeps noise from deciding. Channels count alike.
    """
    scale = min(max(detail // 2, 1), *frames.shape)

    def energies(index: int) -> Pixels:
        whole = Region(0, 0, *(side // scale for side in frames[index].shape))
        pieces = whole.tiles(*_PIECE) if frames.cheap_regions else [whole]
        parts = (frames.read(index, piece, scale) for piece in pieces)
        sums = [[_energy(part[..., c]) for c in frames.focus_channels] for part in parts]
        return np.asarray(np.sum(sums, axis=0))

    found = np.array(workers.map(energies, range(len(frames))))
    tiny = np.finfo(float).tiny
    scores = (found / (found.max(axis=0) + tiny)).sum(axis=1)
    return [round(float(score), 6) for score in scores / (scores.max() + tiny)]


def _energy(plane: Pixels) -> float:
    band = cv2.Laplacian(cv2.GaussianBlur(plane.astype(np.float64), (0, 0), 1), -1)
    return float(np.square(band).sum())
