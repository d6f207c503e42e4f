"""Taking what still moves from one frame at each place, with seams where the frames agree.

The cost of a choice has three parts, all in units of brightness (after Agarwala and others, 2004):
the detail that it gives up, what it shows that the reference frame contradicts, and the difference
between the two frames along each seam.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels, block_means
from allsharp.base.workers import Workers
from allsharp.survey.motion.small import Small, blurred, moved, places

MOST_FRAMES = 16  # as many as `lanes.LANES`

_DETAIL, _CONTRADICTION, _SEAM = 1.5, 0.4, 0.3
_ANY_DETAIL, _UNSEEN = 0.012, 1.0
_BLURS = 1, 2, 4, 8
_SHARPER = 1.4  # times the energy
_ALIKE, _UNLIKE = 0.012, 0.08
_REACH = 11  # pixels
_STILL_SHARP = 0.3  # of the best frame's energy


class Choice(NamedTuple):
    """At half the size of the small frames."""

    allowed: Pixels
    """(N, H, W): where each frame may count."""
    softened: Pixels
    """(H, W): where a blurred frame had to be taken."""


class _Placed(NamedTuple):
    colours: Floats
    energy: Floats
    seen: Pixels


def choose(
    frames: Sequence[Small],
    fields: Sequence[Floats],
    reference: int,
    zone: Floats,
    size: int,
    workers: Workers,
) -> Choice:
    """Outside the `zone`, every frame counts. A small frame's pixel is `size` real ones wide."""
    from allsharp.survey.motion.labelling import cheapest_labels

    here = places(frames[reference].grey.shape)
    placed = workers.map(lambda pair: _placed(*pair, here), zip(frames, fields, strict=True))
    energies = np.array([each.energy for each in placed])
    floor = np.quantile(energies[:, ::4, ::4], 0.1) + 1e-12
    best, fixed = energies.max(axis=0), _Blurs.of(placed[reference].colours)

    against = np.array(workers.map(lambda own: _Blurs.of(own.colours).contradiction(fixed), placed))
    seen, colours = np.array([p.seen for p in placed]), np.array([p.colours for p in placed])
    # Blur shows on faint texture as on strong, as long as that stands clear of the noise.
    # In a larger picture it takes away more octaves than the survey sees.
    at_stake = np.sqrt(best) + _ANY_DETAIL * np.float32(2 * size) ** 0.5 * best / (
        best + 10 * floor
    )
    lost = at_stake * (1 - ((energies + floor) / (best + floor)) ** 2)
    costs = _DETAIL * lost + _CONTRADICTION * against + np.asarray(_UNSEEN, np.float32) * ~seen
    labels = cheapest_labels(costs, colours * np.asarray(_SEAM, np.float32))
    rows, columns = np.ogrid[: len(labels), : labels.shape[1]]
    whole, outside = colours[labels, rows, columns], ~_grown(zone, (against * seen).max(axis=0))

    def allowed(index: int) -> Pixels:
        differences = cv2.dilate(_largest(np.abs(colours[index] - whole)), np.ones((3, 3)))
        return np.asarray((labels == index) | outside | (differences < _ALIKE))

    softened = ~outside & (energies[labels, rows, columns] + 10 * floor < _STILL_SHARP * best)
    return Choice(np.array(workers.map(allowed, range(len(frames)))), softened)


def _grown(zone: Floats, contradiction: Floats) -> Pixels:
    """The zone, with all that joins it in which some frame contradicts the reference."""
    start = cv2.resize(zone, contradiction.shape[::-1]) > 0.5
    unlike = cv2.dilate(
        np.asarray(blurred(contradiction, 1) > _UNLIKE, np.uint8), np.ones((_REACH, _REACH))
    )
    _, parts = cv2.connectedComponents(np.maximum(unlike, start))
    return np.isin(parts, np.unique(parts[start]))


def _placed(frame: Small, field: Floats, here: Floats) -> _Placed:
    points = frame.points(here + field)
    colours, energy = (block_means(moved(p, points), 2) for p in (frame.colours, frame.energy))
    x, y = cv2.split(block_means(points, 2))
    height, width = frame.grey.shape
    seen = (x > 0) & (y > 0) & (x < width - 1) & (y < height - 1)
    return _Placed(colours, blurred(energy, 1), seen)


def _largest(values: Floats) -> Floats:
    """Over the colours."""
    largest: Floats = np.maximum.reduce(list(np.moveaxis(values, 2, 0)))
    return largest


class _Blurs(NamedTuple):
    """A picture under ever wider blurs, and the energy that each takes away."""

    pictures: list[Floats]
    energies: list[Floats]

    @classmethod
    def of(cls, colours: Floats) -> _Blurs:
        light = np.square(np.maximum(colours, 0))  # near enough
        pictures = [colours, *(np.sqrt(blurred(light, sigma)) for sigma in _BLURS)]
        bands = (np.square(_largest(np.abs(a - b))) for a, b in pairwise(pictures))
        return cls(pictures, [blurred(band, 3 * s) for band, s in zip(bands, _BLURS, strict=True)])

    def contradiction(self, other: _Blurs) -> Floats:
        """By how much two pictures differ, beyond what blurring the sharper one could explain."""
        (low, high), (other_low, other_high) = self._range(other), other._range(self)
        return np.maximum(_largest(np.maximum(low - other_high, other_low - high)), 0)

    def _range(self, other: _Blurs) -> tuple[Floats, Floats]:
        low = high = self.pictures[0]
        sharper = np.ones(low.shape[:2], bool)
        for picture, own, theirs in zip(
            self.pictures[1:], self.energies, other.energies, strict=True
        ):
            sharper &= own > _SHARPER * theirs
            value = np.where(sharper[..., None], picture, low)
            low, high = np.minimum(low, value), np.maximum(high, value)
        return low, high
