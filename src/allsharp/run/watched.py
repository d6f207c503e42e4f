"""A stack that shows the judge each frame that fusing reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.fusion.aligned import AlignedFrame
from allsharp.fusion.methods.focus_scores import ScoredStack, focus_scores, shares
from allsharp.survey.verdict import Judge
from allsharp.tiles import Region


@dataclass(frozen=True, eq=False, kw_only=True)
class WatchedStack(ScoredStack):
    judge: Judge

    def frame(self, position: int) -> AlignedFrame:
        frame, canvas = super().frame(position), self.survey.canvas
        window = self.region.moved(-canvas.top, -canvas.left)
        if probes := self.judge.probes:
            probes.take(position, lambda part: frame.read(part)[..., : self.colours], window)
        if scan := self.judge.scan:  # such planes are not moved, so their own pixels will do
            pixels = frame.sampler.pixels[..., : self.colours]
            right, down = np.rint(frame.sampler.matrix[:2, 2]).astype(int).tolist()
            place = Region(window.top - down, window.left - right, *pixels.shape[:2])
            scan.take(position, pixels, place)
        return frame

    def focus_scores(self) -> list[float]:
        """By original index. They take another pass, unless fusing has added them up."""
        order = self.survey.alignment.order
        if self.energies.any() and len(order) == len(self.source):
            return shares(self.energies[np.argsort(order)])
        return focus_scores(self.source, self.detail, self.workers)

    def verdict(self, picture: Pixels) -> dict[str, Any] | None:
        def read(region: Region) -> Pixels:
            values = picture[region.slices][..., list(self.source.focus_channels)]
            return np.multiply(values, self.scale, dtype=np.float64)

        return self.judge.verdict(read, self.noise)
