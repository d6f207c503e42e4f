"""Planes that a microscope did not take, and what stands in for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from allsharp.io.volumes.volume import Place, Volume

_MOST_LISTED = 8


@dataclass(frozen=True)
class Gaps:
    """Of one stack."""

    depth: int
    held: Sequence[Sequence[int]]
    """For each channel, the planes that it has."""

    @classmethod
    def of(cls, volume: Volume, depth: str, origin: Place, channels: int) -> Self:
        size = volume.sizes[depth]
        if depth != "Z" or volume.taken is None:
            return cls(size, [range(size)] * channels)
        return cls(size, [volume.taken({**origin, "C": c}) for c in range(channels)])

    @property
    def planes(self) -> set[int]:
        """Those worth fusing: where any channel has one or, if none has any, all."""
        return {z for planes in self.held for z in planes} or set(range(self.depth))

    def is_swept(self, channel: int) -> bool:
        return len(self.held[channel]) > 1

    def nearest(self, channel: int, plane: int) -> int:
        held = self.held[channel]
        return plane if plane in held else min(held, key=lambda z: abs(z - plane), default=plane)

    def notices(self, names: Sequence[str]) -> list[str]:
        """`names` are those of the channels."""
        planes, found = self.planes, []
        if absent := sorted(set(range(self.depth)) - planes):
            found.append(f"lacks {_listed(absent)}, so the others are fused")
        for name, held in zip(names, self.held, strict=True):
            lacking = sorted(planes.difference(held))
            if not held:
                found.append(f"has no plane of {name}, which stays black")
            elif lacking and len(held) == 1:
                found.append(f"has {name} at plane {held[0]} only, which is used as it is")
            elif lacking:
                found.append(f"lacks {_listed(lacking)} of {name}, so the nearest stands in")
        return found


def _listed(planes: Sequence[int]) -> str:
    more = f" and {len(planes) - _MOST_LISTED} more" * (len(planes) > _MOST_LISTED)
    return f"plane{'s' * (len(planes) > 1)} {', '.join(map(str, planes[:_MOST_LISTED]))}{more}"
