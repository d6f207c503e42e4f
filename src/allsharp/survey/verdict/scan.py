"""The detail of planes that no survey looked at, from patches of them as fusing reads them."""

import cv2
import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.survey.screen.sketch import octaves
from allsharp.tiles import Region

_SIDE, _SMALL_SIDE = 32, 16  # of a patch, in samples
_FEWEST, _MOST = 6, 12  # patches along a side
_STANDS_OUT = 8  # standard deviations of the noise
_SPARSER = 4  # so a sixteenth of a large plane is looked at, which costs little
_OCTAVES = 3
_LOOKS_SIDE, _MOST_COMPARED = 8, 32  # samples across a patch; planes
_LIT = 1 / 3  # of the brightest patch, which all have in bright field
_DIP = 0.9  # noise and flicker take less of the contrast than this
_REVERSED, _WEAKENED = -0.4, 0.7  # a correlation; a share of the amplitude, and half the energy


class Scan:
    """`detail` is (N, rows, columns, 3), for a grid of patches spread over the canvas."""

    def __init__(self, count: int, shape: tuple[int, int], size: int) -> None:
        """`size` is that of the finest detail, in pixels."""
        self._side = _SIDE if min(shape) >= _FEWEST * _SIDE else _SMALL_SIDE
        step = min(size, max(min(shape) // (_FEWEST * self._side), 1))
        self._offsets = step * np.arange(self._side)
        span = step * self._side
        grid = [
            min(length // span, max(length // (_SPARSER * span), _FEWEST), _MOST)
            for length in shape
        ]
        self._starts = [
            ((np.arange(cells) + 0.5) * length / max(cells, 1) - span / 2).astype(int)
            for cells, length in zip(grid, shape, strict=True)
        ]
        self.detail = np.zeros((count, *grid, _OCTAVES), np.float32)
        self._looks = np.zeros((count, *grid, _LOOKS_SIDE**2), np.float32)

    def take(self, position: int, pixels: Pixels, place: Region) -> None:
        """`pixels` are the channels that decide focus, and lie at `place` on the canvas."""
        cells, samples = [], []
        for starts, low, length in zip(self._starts, place[:2], place.shape, strict=True):
            inside = (starts >= low) & (starts + self._offsets[-1] < low + length)
            cells.append(np.flatnonzero(inside))
            samples.append((starts[inside, None] - low + self._offsets).ravel())
        if len(cells[0]) and len(cells[1]):
            mosaic = pixels[samples[0]].take(samples[1], axis=1).astype(np.float32)
            grey = mosaic[..., 0] if mosaic.shape[2] == 1 else mosaic.sum(axis=2)
            self.detail[position][np.ix_(*cells)] = _amplitudes(grey, self._side)
            self._looks[position][np.ix_(*cells)] = _looks(grey, self._side)

    def bends_light(self, cells: Pixels) -> bool:
        """Whether a map of patches shows a clear specimen on both sides of its focus.

        It then turns into its negative or, if stained, has less contrast between than on either.
        """
        spread = self._looks[:: len(self._looks) // _MOST_COMPARED + 1, cells].astype(np.float64)
        light = spread.mean(axis=2, keepdims=True)
        if not light.size or light.min() < _LIT * light.max():
            return False  # what glows in the dark may be hollow, but is not clear
        looks = (spread - light).reshape(len(spread), -1)
        looks /= np.linalg.norm(looks, axis=1, keepdims=True) + np.finfo("f4").tiny
        contrast = self.detail[:, cells, 1:] + np.finfo("f4").tiny
        sides = np.maximum.accumulate(contrast), np.maximum.accumulate(contrast[::-1])[::-1]
        middle, coarse = np.median((contrast / np.minimum(*sides)).min(axis=0), axis=0)
        # Without a plane of less contrast between the two sides, the focus itself was skipped.
        return bool(middle < _WEAKENED or ((looks @ looks.T).min() < _REVERSED and coarse < _DIP))


def holds_specks(picture: Pixels) -> bool:
    """Whether any fine detail stands out of (H, W, C) pixels, such as beads between the patches."""
    grey = picture.mean(axis=2, dtype=np.float32)
    band = np.abs(cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 2))
    return bool(band.max() > _STANDS_OUT * 1.5 * np.median(band))


def _looks(mosaic: Pixels, side: int) -> Pixels:
    """(rows, columns, samples): each patch made small."""
    rows, columns = (length // side for length in mosaic.shape)
    size = columns * _LOOKS_SIDE, rows * _LOOKS_SIDE
    small = cv2.resize(mosaic, size, interpolation=cv2.INTER_AREA)
    return small.reshape(rows, _LOOKS_SIDE, columns, -1).swapaxes(1, 2).reshape(rows, columns, -1)


def _amplitudes(mosaic: Pixels, side: int) -> Pixels:
    rows, columns = (length // side for length in mosaic.shape)
    means = cv2.resize(mosaic, (columns, rows), interpolation=cv2.INTER_AREA)
    patches = mosaic.reshape(rows, side, -1) - np.repeat(means, side, axis=1)[:, None]
    # Each patch fades out over its outer quarter: an edge or a kink would pass for fine detail.
    inward = np.minimum(steps := np.arange(side, dtype=np.float32) + 0.5, steps[::-1]) / side
    fade = np.sin(2 * np.pi * np.minimum(inward, 1 / 4)) ** 2
    patches *= fade[:, None] * np.tile(fade, columns)
    return octaves(
        np.asarray(patches, np.float32).reshape(rows * side, -1), (rows, columns), _OCTAVES
    )[0]
