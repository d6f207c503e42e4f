"""What sets one frame apart from the others, beyond its place and its gain."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.survey.align import grids
from allsharp.tiles import Region


@dataclass(frozen=True, eq=False, kw_only=True)
class Treatment:
    allowed: Pixels | None = None
    """A grid that is False where the frame must stay out. At each node, some frame is allowed."""
    shading: Floats | None = None
    """A grid of factors on each colour, which even out light that varies across it."""
    valid: Region | None = None
    """The part of the frame that holds the picture, within borders that another program drew."""
    noise: float = 1.0
    """Its noise, over that of the other frames."""
    overexposed: bool = False
    """Whether it clips where the others do not, so that its white is no white."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "allowed": None if self.allowed is None else grids.to_dict(self.allowed, "bits"),
            "shading": None if self.shading is None else grids.to_dict(self.shading, "gains"),
            "valid": self.valid and self.valid._asdict(),
            "noise": self.noise,
            "overexposed": self.overexposed,
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        allowed, shading, valid = saved["allowed"], saved["shading"], saved["valid"]
        return cls(
            allowed=allowed and grids.mask_from_dict(allowed, "bits"),
            shading=shading and grids.from_dict(shading, "gains"),
            valid=valid and Region(**{name: int(value) for name, value in valid.items()}),
            noise=float(saved["noise"]),
            overexposed=bool(saved["overexposed"]),
        )

    def fits(self, colours: int) -> bool:
        given = [grid for grid in (self.allowed, self.shading) if grid is not None]
        return (
            all(min(grid.shape[:2]) >= 2 and np.isfinite(grid).all() for grid in given)
            and (self.shading is None or self.shading.shape[2] == colours)
            and 1 <= self.noise < 1e4
        )
