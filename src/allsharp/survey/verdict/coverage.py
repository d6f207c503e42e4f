"""For each cell of the picture: whether it shows the subject, and which frame shows it best."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from allsharp.base.pixels import Floats, Pixels

_RESPONSE = 1.15  # the least ratio of a cell's best detail to its worst; noise alone gives less
_QUIET, _STRONG = 0.1, 0.95  # quantiles of the cells
_FAINT = 0.2  # of strong detail: softness in what is fainter is not noticed
_OVER_NOISE = 2.0
_TO_THE_MIDDLE = 1.0  # so that the middle of an edge gets a third of the attention of the centre
_SHARP_TEXTURE = 0.4  # a sharp picture has about as much in one octave as in the next
_NOISE_BY_OCTAVE = 1, 0.7, 0.7  # at most; white noise halves, but compression smooths it


@dataclass(frozen=True)
class Coverage:
    """`subject` is a map of the cells. All else lists only the cells that it marks."""

    subject: Pixels
    """The cells with detail that comes and goes with the focus."""
    amplitude: Floats
    """(N, cells, 3): of the three finest octaves that hold any detail, less most of the noise."""
    noise: Floats
    """(3,)."""
    sharpness: Floats
    """(N, cells): the amplitude of the two finest together."""
    peak: Pixels
    """The position of the sharpest frame."""
    interest: Floats
    """Each cell's share of a viewer's attention, which goes to strong detail and to the middle."""
    has_texture: bool
    """Whether any frame shows fine detail anywhere, moving with the focus or not."""

    @classmethod
    def of(cls, detail: Pixels, seen: Pixels) -> Self:
        """`detail` is (N, rows, columns, 3), and `seen` marks the cells that the result shows."""
        seen = seen if seen.any() else ~seen
        measured = detail[:, seen].astype(np.float32)
        quiet = np.quantile(measured.min(axis=0), _QUIET, axis=0)
        noise = np.minimum(quiet, quiet[0] * np.array(_NOISE_BY_OCTAVE)).astype(np.float32) + 1e-5
        amplitude = np.sqrt(np.maximum(measured**2 - 0.7 * noise**2, 0.3 * noise**2))
        sharpness = np.hypot(amplitude[..., 0], amplitude[..., 1])
        strength = amplitude[..., 1].max(axis=0)
        strong = np.quantile(strength, _STRONG)
        kept = strength > _FAINT * strong
        kept &= strength > _OVER_NOISE * noise[1]
        kept &= sharpness.max(axis=0) > _RESPONSE * sharpness.min(axis=0)
        subject = np.zeros_like(seen)
        subject[seen] = kept
        sharpness = sharpness[:, kept]
        places = 2 * (np.argwhere(subject) + 0.5) / seen.shape - 1
        interest = np.exp(-_TO_THE_MIDDLE * (places**2).sum(axis=1))
        interest *= np.minimum(strength[kept] / strong, 1)
        finest, finer, _ = np.quantile(measured.max(axis=0), _STRONG, axis=0)
        return cls(
            subject,
            amplitude[:, kept],
            noise,
            sharpness,
            sharpness.argmax(axis=0),
            np.asarray(interest / max(interest.sum(), 1e-30), np.float32),
            bool(finer > _NOISE_BY_OCTAVE[1] * quiet[0] and finest > _SHARP_TEXTURE * finer),
        )

    def __len__(self) -> int:
        return len(self.amplitude)

    @property
    def best(self) -> Floats:
        """(cells, 3): the amplitudes in each cell's sharpest frame."""
        return np.asarray(self.amplitude[self.peak, np.arange(len(self.peak))])

    def of_frames(self, positions: list[int]) -> Self:
        sharpness, amplitude = self.sharpness[positions], self.amplitude[positions]
        return replace(
            self, amplitude=amplitude, sharpness=sharpness, peak=sharpness.argmax(axis=0)
        )

    def as_map(self, chosen: Pixels) -> Pixels:
        cells = np.zeros_like(self.subject)
        cells[self.subject] = chosen
        return cells

    def share(self, cells: Pixels) -> float:
        """Of the subject."""
        return min(float(cells.sum() / max(len(self.peak), 1)), 1.0)

    def attention(self, cells: Pixels) -> float:
        """The share of it that a map of cells gets."""
        return float(self.interest[cells[self.subject]].sum())

    def over_depth(self, cells: Pixels) -> list[float]:
        """For each frame, the share of the subject within a map of `cells` that it shows best."""
        best = np.bincount(self.peak[cells[self.subject]], minlength=len(self))
        shares: list[float] = (best / max(len(self.peak), 1)).round(4).tolist()
        return shares
