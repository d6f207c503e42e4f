"""For each cell of the picture: which frame shows it best, and how crisp it is there."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.survey.evidence import Evidence

_RESPONSE = 1.25  # the least ratio of a cell's best detail to its worst; noise alone gives less


@dataclass(frozen=True)
class Coverage:
    """Maps over the grid of cells."""

    subject: Pixels
    """The cells whose detail comes and goes with the focus."""
    peak: Pixels
    """The position of the sharpest frame."""
    crispness: Floats
    """The finest detail there over the coarser, leaving out what all frames have (noise)."""

    @classmethod
    def of(cls, evidence: Evidence, inside: Pixels) -> Self:
        least, most = (f(evidence.detail, axis=0).astype(np.float32) for f in (np.min, np.max))
        peak = np.hypot(evidence.detail[..., 0], evidence.detail[..., 1]).argmax(axis=0)
        best = np.take_along_axis(evidence.detail, peak[None, ..., None], 0)[0].astype(np.float32)
        rise = best**2 - least**2
        subject = inside & ~evidence.pattern & (most[..., 1] > _RESPONSE * least[..., 1] + 1e-4)
        return cls(subject, peak, np.sqrt(rise[..., 0] / (rise[..., 1] + rise[..., 2] + 1e-12)))

    def share(self, cells: Pixels) -> float:
        """Of the subject."""
        return min(float(cells.sum() / max(self.subject.sum(), 1)), 1.0)

    def over_depth(self, cells: Pixels, count: int) -> list[float]:
        """For each of `count` frames, the share of the subject among `cells` that it shows best."""
        best = np.bincount(self.peak[cells & self.subject], minlength=count)
        shares: list[float] = (best / max(self.subject.sum(), 1)).round(4).tolist()
        return shares
