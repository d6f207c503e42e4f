"""Blemishes that stay put on the sensor, and taking them out of a decoded frame."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from allsharp.base.pixels import Floats, Pixels, quantise
from allsharp.tiles import Region, bounds

Points = NDArray[np.intp]
"""(K, 2) rows and columns."""

_AROUND = np.argwhere(np.ones((9, 9))) - 4
_NEARNESS = 1 / np.maximum((_AROUND**2).sum(axis=1), 1) ** 3


class Shadow(NamedTuple):
    """What one grain of dust lets through."""

    region: Region
    light: Floats
    """The share of the light, from 0 to 1, at any size; it is stretched over `region`."""


@dataclass(frozen=True, eq=False)
class Blemishes:
    hot_pixels: Points = field(default_factory=lambda: np.empty((0, 2), np.intp))
    dust: tuple[Shadow, ...] = ()

    def repaired(self, pixels: Pixels, colours: int, *, in_place: bool = False) -> Pixels:
        """A copy is made only if there is something to repair, and `pixels` must not change."""
        if not len(self.hot_pixels) and not self.dust:
            return pixels
        pixels = pixels if in_place and pixels.flags.writeable else pixels.copy()
        if len(self.hot_pixels):
            _fill(pixels[..., :colours], self.hot_pixels)
        for region, light in self.dust:
            patch = pixels[region.slices][..., :colours]
            stretched = cv2.resize(light, region.shape[::-1], interpolation=cv2.INTER_LINEAR)
            patch[:] = quantise(patch / stretched[..., None], pixels.dtype)
        return pixels

    def within(self, box: Region) -> Self:
        """Those of a part of the frame, less the shadows that it does not hold whole."""
        points = self.hot_pixels - box[:2]
        dust = (
            Shadow(region.moved(-box.top, -box.left), light)
            for region, light in self.dust
            if region.grown(0, within=box) == region
        )
        return type(self)(points[((points >= 0) & (points < box.shape)).all(axis=1)], tuple(dust))

    def around(self, box: Region) -> Region:
        """The box, grown over the shadows that it meets."""
        return bounds([box, *(r for r, _ in self.dust if min(r.grown(0, within=box).shape) > 0)])

    def fit(self, shape: tuple[int, int]) -> bool:
        frame = Region(0, 0, *shape)
        return bool(((self.hot_pixels >= 0) & (self.hot_pixels < shape)).all()) and all(
            min(region.shape) > 0
            and region.grown(0, within=frame) == region
            and light.ndim == 2
            and light.size
            and (light > 0).all()
            for region, light in self.dust
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "hot_pixels": self.hot_pixels.tolist(),
            "dust": [
                {"region": region._asdict(), "light": light.astype(float).round(3).tolist()}
                for region, light in self.dust
            ],
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        dust = (
            Shadow(
                Region(**{name: int(value) for name, value in shadow["region"].items()}),
                np.array(shadow["light"], np.float32),
            )
            for shadow in saved.get("dust", ())
        )
        return cls(np.array(saved.get("hot_pixels", ()), np.intp).reshape(-1, 2), tuple(dust))


def _fill(pixels: Pixels, points: Points) -> None:
    """Give each point the mean of the nearest pixels that are not among the points."""
    height, width = pixels.shape[:2]
    rows, columns = (points[:, None] + _AROUND).clip(0, (height - 1, width - 1)).transpose(2, 0, 1)
    sound = ~np.isin(rows * width + columns, points @ (width, 1))
    weights = sound * _NEARNESS + 1e-12
    means = np.einsum("kn,knc->kc", weights, pixels[rows, columns]) / weights.sum(axis=1)[:, None]
    pixels[points[:, 0], points[:, 1]] = quantise(means, pixels.dtype)
