"""Whether the planes of a z-stack moved, and how.

A microscope keeps its magnification, and its defocus spreads light evenly. Drift moves all parts of
the picture alike, and a camera's lens also changes its scale. A slanted fibre or the rings around a
bead move too, but each part in its own way. So nine parts are followed, and only what they agree on
is believed. A plane without detail is taken not to have moved.
"""

from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Self

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.base.workers import Workers
from allsharp.io.frames import Frames
from allsharp.survey.align import geometry
from allsharp.survey.align.alignment import Action, Alignment
from allsharp.survey.screen.correction import Correction
from allsharp.tiles import Region

_SIDE, _LEAST_SIDE = 640, 48  # of what is looked at, in pixels
_BAND = 1.2, 4.0  # the blurs between which detail lies
_ALIKE = 0.5  # a correlation
_FEWEST_PARTS = 5
_SAME_SHIFT, _PARALLAX = 0.3, 0.2  # pixels; a share of the shift
_MOST_BREATHING = 0.3  # in scale, from the middle of the sweep; a bead's rings grow far more
_CLEAR = 3.0  # times the parts' disagreement
_LEAST_DRIFT, _LEAST_MOTION = 2.0, 0.5  # pixels
_PLACES = np.array([x + 1j * y for y in (-1, 0, 1) for x in (-1, 0, 1)])


@dataclass(frozen=True)
class Motion:
    """How far each frame has moved. Places and shifts are x + iy, in pixels."""

    shifts: Pixels
    """(N,): common to all parts."""
    zooms: Pixels
    """(N, parts): by a change of scale or a turn."""
    rests: Pixels
    """(N, parts): what neither explains."""
    breathing: float
    """The greatest change of scale, or turn."""

    @classmethod
    def measure(
        cls, frames: Frames, correction: Correction, workers: Workers, *, whole: bool
    ) -> Self:
        """On the `whole` frames, reduced, or else on their middles."""
        scale = 2 ** max(int(np.log2(max(frames.shape) / _SIDE) + 0.5), 0) if whole else 1
        shape = np.min([frame.shape for frame in frames], axis=0) // scale
        area = Region(0, 0, *shape.tolist())
        if not whole:
            area = Region(area.height // 2, area.width // 2, 0, 0).grown(_SIDE // 2, within=area)
        places = (_PLACES.real * area.width + 1j * _PLACES.imag * area.height) / 4
        tracks = np.zeros((len(frames), len(places)), complex)

        def detail(index: int) -> Floats:
            return _detail(correction.read(frames, index, scale, area), frames.focus_channels)

        if min(area.shape) >= _LEAST_SIDE and len(frames) > 1:
            views = workers.stream(detail, range(len(frames)), ahead=workers.threads)
            steps = [_step(*pair, places) for pair in pairwise(views)]
            tracks[1:] = scale * np.cumsum(steps, axis=0)
        tracks -= tracks.mean(axis=0)
        shifts = tracks.mean(axis=1)
        scales = tracks @ places.conj() / np.vdot(places, places)
        zooms = np.outer(scales, places)
        return cls(shifts, zooms, tracks - shifts[:, None] - zooms, np.abs(scales).max() / scale)

    @property
    def drifts(self) -> bool:
        is_clear = _size(self.shifts) > _CLEAR * _size(self.zooms + self.rests)
        return is_clear and _reach(self.shifts) >= _LEAST_DRIFT

    @property
    def moves(self) -> bool:
        """Whether the picture moves as one, in any way that a camera's can."""
        return self._is_real(self.shifts[:, None] + self.zooms, _LEAST_MOTION)

    @property
    def breathes(self) -> bool:
        """Whether its scale changes, or it turns, which no microscope's does."""
        return self._is_real(self.zooms, 2 * _LEAST_MOTION)

    def _is_real(self, shifts: Pixels, least: float) -> bool:
        is_clear = _size(shifts) > _CLEAR / 2 * _size(self.rests)
        return is_clear and _reach(shifts) >= least and self.breathing < _MOST_BREATHING

    def corrected(self, frames: Frames, reference: int) -> Alignment:
        """By whole pixels, which alters no value."""
        shifts = np.round(self.shifts - self.shifts[reference])
        text = (
            f"drift of {_reach(shifts):.0f} px was corrected by whole pixels; "
            "--align none leaves it"
        )
        return Alignment(
            np.array([geometry.shift(shift.real, shift.imag) for shift in shifts]),
            (None,) * len(frames),
            np.ones((len(frames), frames.colours)),
            reference,
            "translation",
            frames[reference].shape,
            actions=(Action("drift", (), text),),
        )


def _size(shifts: Pixels) -> float:
    return float(np.sqrt(np.mean(np.abs(shifts) ** 2)))


def _reach(shifts: Pixels) -> float:
    return float(np.hypot(np.ptp(shifts.real, axis=0), np.ptp(shifts.imag, axis=0)).max())


def _detail(pixels: Pixels, channels: tuple[int, ...]) -> Floats:
    grey = pixels[..., list(channels)].sum(axis=2, dtype=np.float64)
    grey = ((grey - grey.mean()) / (grey.std() or 1)).astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in _BAND)
    return np.asarray(fine - coarse, np.float32)


def _step(before: Floats, after: Floats, places: Pixels) -> Pixels:
    """The shift of each part. One without a match, or with a false one, moves as the rest do."""
    height, width = (side // 8 for side in before.shape)
    parts = Region(height, width, 6 * height, 6 * width).tiles(2 * height, 2 * width)
    shifts = np.array([_shift(before, after, part) for part in parts])
    terms = np.stack([np.ones_like(places), places], axis=1)

    def fitted(chosen: Pixels) -> Pixels:
        return np.asarray(terms @ np.linalg.lstsq(terms[chosen], shifts[chosen], rcond=None)[0])

    def agreeing(pair: tuple[int, ...]) -> Pixels:
        fit = fitted(np.array(pair))
        return np.asarray(np.abs(shifts - fit) < _SAME_SHIFT + _PARALLAX * _size(fit))

    pairs = combinations(np.flatnonzero(np.isfinite(shifts)).tolist(), 2)
    agreed = max(map(agreeing, pairs), key=np.count_nonzero, default=np.zeros(0, bool))
    if agreed.sum() < _FEWEST_PARTS:
        return np.zeros_like(shifts)
    return np.where(agreed, shifts, fitted(agreed))


def _shift(before: Floats, after: Floats, part: Region) -> complex:
    """NaN where there is no match."""
    reach = min(part.shape) // 2
    around = part.grown(reach, within=Region(0, 0, *after.shape))
    if min(before[part.slices].std(), after[part.slices].std()) < 1e-4:
        return complex(np.nan)
    likeness = cv2.matchTemplate(after[around.slices], before[part.slices], cv2.TM_CCOEFF_NORMED)
    least, best, _, (x, y) = cv2.minMaxLoc(likeness)
    # A clear object reverses its contrast at focus, and then matches its own fringes.
    if best < max(_ALIKE, -least) or not (0 < x < 2 * reach and 0 < y < 2 * reach):
        return complex(np.nan)
    across, down = _vertex(likeness[y, x - 1 : x + 2]), _vertex(likeness[y - 1 : y + 2, x])
    return complex(x + across - reach, y + down - reach)


def _vertex(values: Pixels) -> float:
    before, peak, after = values.tolist()
    return float((after - before) / (2 * (2 * peak - before - after) + 1e-9))
