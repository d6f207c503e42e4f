"""Frames at the small size at which motion is dealt with, on the pixels of the reference frame."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels, block_means
from allsharp.survey.align import geometry


def blurred(picture: Pixels, sigma: float) -> Floats:
    """A wide blur is made at a smaller size."""
    if sigma <= 2.5 or min(picture.shape[:2]) < 8:
        soft = cv2.GaussianBlur(picture, (2 * round(2.5 * sigma) + 1,) * 2, sigma)
    else:
        half = blurred(cv2.pyrDown(picture), (sigma**2 - 2) ** 0.5 / 2)
        soft = cv2.pyrUp(half, dstsize=picture.shape[1::-1])
    return np.asarray(soft, np.float32).reshape(picture.shape)


def places(shape: tuple[int, ...]) -> Floats:
    """(H, W, 2): x and y of each pixel."""
    return np.ascontiguousarray(np.indices(shape[:2], np.float32)[::-1].transpose(1, 2, 0))


def moved(picture: Pixels, points: Floats) -> Floats:
    values = cv2.remap(picture, points, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return np.asarray(values, np.float32).reshape(*points.shape[:2], *picture.shape[2:])


class Small(NamedTuple):
    """One frame, with white at 1 and at the stack's exposure, but not yet aligned."""

    colours: Floats
    grey: Floats
    energy: Floats
    """Of the finest detail that the survey sees, which tells best where it is in focus."""
    matrix: Doubles
    """From the reference's pixels to its own."""

    @classmethod
    def of(cls, picture: Floats, grey: Floats, matrix: Doubles, reduction: int) -> Self:
        """From a frame at the survey's size, and its transform there."""
        band = cv2.Laplacian(cv2.GaussianBlur(grey, (3, 3), 0.6), -1, scale=0.25)
        colours, grey, energy = (block_means(p, reduction) for p in (picture, grey, band * band))
        return cls(colours, grey, energy, geometry.rescaled(matrix, 1 / reduction))

    def points(self, shifted: Floats) -> Floats:
        """Where places on the reference lie in it."""
        return np.asarray(cv2.perspectiveTransform(shifted, self.matrix), np.float32)
