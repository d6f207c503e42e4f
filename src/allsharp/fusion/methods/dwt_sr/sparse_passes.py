"""The two passes of sparse fusion through a stack: choosing winners, then rebuilding them."""

import math
from itertools import chain, zip_longest

from allsharp.base.pixels import Floats, Pixels
from allsharp.base.workers import Workers
from allsharp.fusion.aligned import AlignedFrame, AlignedStack
from allsharp.fusion.methods.dwt_sr.band_depth import BandDepth
from allsharp.fusion.methods.dwt_sr.patch_rule import LargestCode, LargestVariance
from allsharp.fusion.methods.dwt_sr.patches import Patches
from allsharp.fusion.methods.dwt_sr.wavelets import Wavelets
from allsharp.fusion.protocol import Fused
from allsharp.sparse import Coder
from allsharp.sparse.devices import side_by_side
from allsharp.tiles import Region


def fuse_bands(
    wavelets: Wavelets, patches: Patches, coders: list[Coder], tile: int, stack: AlignedStack
) -> Fused:
    """Fuse with one coder a band. A task codes one band's share of `tile` pixels squared."""
    passes = Passes(wavelets, patches, coders, tile, stack)
    with side_by_side(stack.workers, coders[0].device, len(coders)) as pool:
        for frame in stack.frames():
            passes.judge(frame, pool)
        for frame in stack.frames():
            passes.rebuild(frame, pool)
    return passes.finish()


class Passes:
    """What is kept between frames: `judge` them all, `rebuild` them all, then `finish`."""

    def __init__(
        self,
        wavelets: Wavelets,
        patches: Patches,
        coders: list[Coder],
        tile: int,
        stack: AlignedStack,
    ) -> None:
        self._wavelets, self._stack = wavelets, stack
        shapes = wavelets.shapes(stack.shape)
        self._rules = [LargestCode(shapes[i], stack, patches, c) for i, c in enumerate(coders)]
        self._low = LargestVariance(shapes[-1], stack) if wavelets.levels else None
        self._depth = BandDepth(
            stack.shape,
            wavelets,
            floor=math.sqrt(coders[0].squared_bound),
            patch=patches.size,
            stride=patches.stride,
        )
        by_band = []
        for band, rule in enumerate(self._rules):
            side = (tile >> wavelets.level(band)) // patches.stride
            by_band.append([(band, piece) for piece in rule.grid.tiles(side, side)])
        # The bands take turns, so that they are coded side by side.
        self._jobs = [job for job in chain.from_iterable(zip_longest(*by_band)) if job]

    def judge(self, frame: AlignedFrame, pool: Workers) -> None:
        coverage = frame.coverage()
        gaps = self._wavelets.gaps(coverage)
        bands = self._wavelets.split(frame.pixels(), self._stack)
        self.judge_bands(frame.position, bands, gaps, pool)
        if self._low:
            self._low.add(bands[-1], gaps[-1])
        self._depth.add(frame.position, [rule.scores for rule in self._rules], coverage)

    def rebuild(self, frame: AlignedFrame, pool: Workers) -> None:
        self.rebuild_bands(frame.position, self._wavelets.split(frame.pixels(), self._stack), pool)

    def judge_bands(
        self, position: int, bands: list[Floats], gaps: list[Pixels | None], pool: Workers
    ) -> None:
        def judge(job: tuple[int, Region]) -> None:
            band, tile = job
            self._rules[band].judge(position, bands[band], gaps[band], tile)

        pool.map(judge, self._jobs)

    def rebuild_bands(self, position: int, bands: list[Floats], pool: Workers) -> None:
        def rebuild(job: tuple[int, Region]) -> Floats | None:
            band, tile = job
            return self._rules[band].rebuild(position, bands[band], tile)

        rebuilt = pool.stream(rebuild, self._jobs, ahead=16 * pool.threads)
        for (band, tile), sums in zip(self._jobs, rebuilt, strict=True):
            self._rules[band].add(tile, sums)

    def finish(self) -> Fused:
        bands = [rule.finish() for rule in self._rules] + ([self._low.band] if self._low else [])
        image = self._wavelets.merge(bands, self._stack)
        return Fused(image, self._depth.depth, self._depth.confidence())
