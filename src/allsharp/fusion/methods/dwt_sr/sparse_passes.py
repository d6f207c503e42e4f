"""The three passes of sparse fusion through a stack: weighing, judging and rebuilding patches."""

import math
from itertools import chain, zip_longest

from allsharp.base.pixels import Floats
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
    wavelets: Wavelets,
    patches: Patches,
    coders: list[Coder],
    stack: AlignedStack,
    *,
    tile: int,
    literal: bool,
) -> Fused:
    """Fuse with one coder a band. A task takes one band's share of `tile` pixels squared."""
    passes = _Passes(wavelets, patches, coders, stack, tile=tile, literal=literal)
    with side_by_side(stack.workers, coders[0].device, len(coders)) as pool:
        for frame in stack.frames():
            passes.weigh(frame, pool)
        for frame in stack.frames():
            passes.judge(frame, pool)
        for frame in stack.frames():
            passes.rebuild(frame, pool)
    return passes.finish()


class _Passes:
    """What is kept between frames."""

    def __init__(
        self,
        wavelets: Wavelets,
        patches: Patches,
        coders: list[Coder],
        stack: AlignedStack,
        *,
        tile: int,
        literal: bool,
    ) -> None:
        self._wavelets, self._stack = wavelets, stack
        shapes = wavelets.shapes(stack.shape)
        self._rules = [
            LargestCode(shape, stack, patches, coder, literal=literal)
            for shape, coder in zip(shapes, coders, strict=False)
        ]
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
            by_band.append([(band, piece) for piece in rule.winners.grid.tiles(side, side)])
        # The bands take turns, so that they are coded side by side.
        self._jobs = [job for job in chain.from_iterable(zip_longest(*by_band)) if job]

    def weigh(self, frame: AlignedFrame, pool: Workers) -> None:
        coverage = frame.coverage()
        bands, gaps = self._bands(frame), self._wavelets.gaps(coverage)

        def weigh(job: tuple[int, Region]) -> None:
            band, tile = job
            self._rules[band].weigh(bands[band], gaps[band], tile)

        pool.map(weigh, self._jobs)
        if self._low:
            self._low.judge(frame.position, bands[-1], gaps[-1])
        self._depth.add(frame.position, [rule.norms for rule in self._rules], coverage)

    def judge(self, frame: AlignedFrame, pool: Workers) -> None:
        bands, gaps = self._bands(frame), self._wavelets.gaps(frame.coverage())

        def judge(job: tuple[int, Region]) -> None:
            band, tile = job
            self._rules[band].judge(frame.position, bands[band], gaps[band], tile)

        pool.map(judge, self._jobs)

    def rebuild(self, frame: AlignedFrame, pool: Workers) -> None:
        bands = self._bands(frame)

        def rebuild(job: tuple[int, Region]) -> Floats | None:
            band, tile = job
            return self._rules[band].rebuild(frame.position, bands[band], tile)

        rebuilt = pool.stream(rebuild, self._jobs, ahead=16 * pool.threads)
        for (band, tile), sums in zip(self._jobs, rebuilt, strict=True):
            self._rules[band].winners.add(tile, sums)
        if self._low:
            self._low.rebuild(frame.position, bands[-1])

    def finish(self) -> Fused:
        bands = [rule.winners.finish() for rule in (*self._rules, self._low) if rule]
        image = self._wavelets.merge(bands, self._stack)
        return Fused(image, self._depth.depth, self._depth.confidence())

    def _bands(self, frame: AlignedFrame) -> list[Floats]:
        return self._wavelets.split(frame.pixels(), self._stack)
