"""What every fusion method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from allsharp.base.pixels import Floats, Pixels

if TYPE_CHECKING:  # it loads numba, which can wait
    from allsharp.fusion.aligned import AlignedStack


@dataclass(frozen=True)
class Fused:
    """One fused region. Where memory is short, those of a whole canvas are `io.spill.Sheet`s."""

    image: Pixels
    """(H, W, C), in the stack's dtype and on its scale."""
    depth: Floats
    """The position in the stack (0 to N - 1) that is in focus, at 1 / `Plan.map_step` size."""
    confidence: Floats
    """How far to trust `depth`, from 0 to 1, at the same size."""
    planes: Pixels | None = None
    """(H, W): the position that each pixel was copied from, if it was."""


@dataclass(frozen=True)
class Plan:
    """A method made ready for one stack: whatever it needs of the whole picture is settled."""

    fuse: Callable[[AlignedStack], Fused]
    """Fuses the stack or any window of it."""
    margin: int
    """Pixels around a region that can affect it."""
    grid: int
    """Windows start on multiples of this, which is a multiple of `map_step`."""
    bytes_per_pixel: float
    """Working memory of `fuse`."""
    passes: int = 1
    """How many times `fuse` goes through `AlignedStack.frames`."""
    map_step: int = 1
    working_bytes: float | None = None
    """A budget for `fuse` below the general one, where regions are cheap for the method."""
    has_picture: bool = True
    """Whether `Fused.image` has the stack's channels, or none."""


class Method(Protocol):
    """A frozen dataclass of the method's settings, which checks them when it is made."""

    def plan(self, stack: AlignedStack) -> Plan: ...
