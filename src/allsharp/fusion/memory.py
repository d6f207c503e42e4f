"""Keeping within a memory cap, by fewer threads, smaller regions, and results held on disk.

None of these changes the picture. The figures are upper estimates, in bytes.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

from allsharp.base.process import available_cores, available_memory
from allsharp.base.workers import read_ahead
from allsharp.errors import InputError
from allsharp.io.frames import VALUES_AT_ONCE, Frames
from allsharp.options import Options
from allsharp.survey.sampling import reads_whole

_LIBRARIES, _COMPILER, _THREAD, _NETWORK = 150e6, 140e6, 15e6, 40e6
_REGISTERING, _SMALLEST_REGION = 70e6, 40e6
_LARGEST_PHOTOGRAPH = 160e6  # pixels; anything larger is written piece by piece
_SLACK = 1.2  # for what the allocator keeps, and for short-lived copies
_ALWAYS_FREE, _SHARE_OF_FREE, _LEAST_ROOM = 1e9, 0.8, 300e6


@dataclass(frozen=True)
class Budget:
    cap: int | None = None
    """Without one, the free memory sets the room, and nothing is refused."""
    threads: int | None = None
    taken: float = 0.0
    name: str = ""
    """Of the input, for messages."""
    ample: float = 0.0
    """A cap that every later stage accepts too, which is what a refusal should suggest."""

    @classmethod
    def of(cls, frames: Frames, options: Options) -> Self:
        """Refuses a cap too small to work in."""
        corrections = (options.dark is not None) + (options.flat is not None)
        pixels, threads = math.prod(frames.shape), options.threads or available_cores()
        each = _THREAD + (_NETWORK if options.values != "source" else 0)
        correcting = 4 * pixels * frames.colours * (corrections + 3) if corrections else 0
        taken = _LIBRARIES + _COMPILER + correcting
        name = str(frames.paths[0]) if frames.paths else "the array"
        ample = _ample(frames, options) if options.memory else 0.0
        while True:
            budget = cls(options.memory, threads, taken + threads * each, name, ample)
            need = max(_surveying(frames, options, threads), budget._decoded(frames))
            if threads == 1 or not budget.cap or budget.taken + 2 * need <= budget.cap:
                budget.check(need + _SMALLEST_REGION, "these frames")
                return budget
            threads -= 1

    def less(self, held: float) -> Self:
        return replace(self, taken=self.taken + held)

    def room(self, wish: float) -> float:
        """How much may be taken. The system is asked only if `wish` is large."""
        if self.cap is not None:
            return self.cap - self.taken
        if wish <= _ALWAYS_FREE:
            return _ALWAYS_FREE
        return max(_SHARE_OF_FREE * available_memory() - self.taken, _LEAST_ROOM)

    def check(self, need: float, purpose: str, otherwise: str = "") -> None:
        if self.cap is not None and need > self.room(need):
            least = math.ceil(max(self.taken + need, self.ample) / 1e7) * 10
            raise InputError(
                f"{self.name}: {self.cap / 1e6:g} MB is too little memory for {purpose}; "
                f"give --memory {least}MB or more{otherwise}"
            )

    def fusing(self, bytes_per_pixel: float, frames: Frames) -> tuple[float, float]:
        """What a method with this working memory takes at any size, and for each pixel."""
        pixel = len(frames.roles) * frames.dtype.itemsize
        reading = (read_ahead(self.threads) + 2) * pixel * frames.cheap_regions
        return self._decoded(frames), _SLACK * (bytes_per_pixel + reading + 2 * pixel + 4)

    def _decoded(self, frames: Frames) -> float:
        return 0 if frames.cheap_regions else (read_ahead(self.threads) + 3) * _size(frames)


def memory_needed(frames: Frames, options: Options) -> float:
    """The most that the default method takes without a cap, whatever the frame count."""
    from allsharp.fusion import regions
    from allsharp.fusion.methods import auto, source

    options = options.settled(z_labelled=frames.calibration.z_labelled)
    budget = Budget.of(frames, replace(options, memory=None))
    method = source if options.values == "source" else auto
    bytes_per_pixel, working = method.most_bytes(frames)
    fixed, each = budget.fusing(bytes_per_pixel, frames)
    window = min(math.prod(frames.shape), min(working, regions.WORKING_BYTES) / bytes_per_pixel)
    return budget.taken - _COMPILER + fixed + window * each


def _ample(frames: Frames, options: Options) -> float:
    """The scale of detail is not known yet, and a coarse one allows no small regions."""
    taken = Budget.of(frames, replace(options, memory=None)).taken
    each = len(frames.roles) * (8 + 4 * frames.dtype.itemsize) + 24
    writing = each * min(math.prod(frames.shape), _LARGEST_PHOTOGRAPH)
    return max(memory_needed(frames, options) + _COMPILER, taken + writing)


def _size(frames: Frames) -> int:
    return math.prod(frames.shape) * len(frames.roles) * frames.dtype.itemsize


def _surveying(frames: Frames, options: Options, threads: int) -> float:
    size, aligning = _size(frames), options.align != "none"
    whole = reads_whole(frames, specks=aligning and options.screen == "on")
    piece = min(size, VALUES_AT_ONCE * frames.dtype.itemsize) if frames.cheap_regions else size
    sampling = (3 + min(threads, 3)) * size if whole else min(threads, 3) * piece
    if not (aligning or options.screen == "on" or options.exposure != "none"):
        return sampling
    return max(sampling, threads * (3 * piece + _REGISTERING))
