"""The picture and the maps of a result, upright and at full size, a region at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from allsharp.base.pixels import Floats, Pixels, block_means, quantise
from allsharp.fusion.methods.regularise import enlarge
from allsharp.fusion.protocol import Fused
from allsharp.io import orientation
from allsharp.io.frames import Frames
from allsharp.output.sources import Sources
from allsharp.tiles import Region

Read = Callable[[Region], Pixels]

PIECE = 1024, 2048


@dataclass(frozen=True)
class Layers:
    """Regions are in pixels of the upright picture."""

    sources: Sources
    fused: Fused
    step: int
    """Of the maps."""

    @property
    def whole(self) -> Region:
        stored = self.sources.survey.canvas.shape
        return Region(0, 0, *orientation.upright_shape(stored, self.sources.frames.orientation))

    def picture(self, region: Region) -> Pixels:
        return self._upright(lambda stored: self.fused.image[stored.slices], region)

    def position(self, region: Region) -> Floats:
        """Along the focus order, from 0."""
        return self._enlarged(self.fused.depth, region)

    def confidence(self, region: Region) -> Floats:
        return self._enlarged(self.fused.confidence, region)

    def depth(self, region: Region) -> Floats:
        """As an original index, which has a fraction unless the frames had to be sorted."""
        indices, position = np.array(self.sources.indices, np.float32), self.position(region)
        steps = np.diff(indices)
        if (steps == 1).all():
            return position + np.float32(indices[0])
        in_order = (steps > 0).all() or (steps < 0).all()
        return _look_up(indices, position if in_order else np.rint(position))

    def height(self, region: Region) -> Floats:
        """Micrometres from the first plane or, if the spacing is unknown, `depth`."""
        used = self.sources.frames.take(self.sources.survey.alignment.order)
        if used.z_positions is None:
            return self.depth(region)
        first = used.z_positions[int(np.argmin(self.sources.indices))]
        factor = used.options.refractive_index or 1
        return _look_up((np.array(used.z_positions) - first) * factor, self.position(region))

    def index(self, region: Region) -> Pixels:
        """The original index of the plane that gave each pixel, or in a blend of the nearest."""
        indices = np.array(self.sources.indices, index_type(self.sources.frames))
        if (planes := self.fused.planes) is None:
            return np.take(indices, np.rint(self.position(region)).astype(int), mode="clip")
        return indices[self._upright(lambda stored: planes[stored.slices], region)]

    def _enlarged(self, values: Floats, region: Region) -> Floats:
        def read(stored: Region) -> Floats:
            around = stored.reduced(self.step).grown(1, within=Region(0, 0, *values.shape))
            inner = stored.moved(-around.top * self.step, -around.left * self.step)
            full = enlarge(values[around.slices], self.step, (inner.bottom, inner.right))
            return full[inner.slices]

        return self._upright(read, region)

    def _upright(self, read: Read, region: Region) -> Pixels:
        turn = self.sources.frames.orientation
        stored = orientation.stored_region(region, self.whole.shape, turn)
        return orientation.upright(read(stored), turn)


def index_type(frames: Frames) -> np.dtype[np.unsignedinteger]:
    return np.dtype(np.uint16 if max(frame.index for frame in frames) < 2**16 else np.uint32)


def gathered(read: Read, whole: Region, scale: int = 1) -> Pixels:
    """All of a layer as (H, W, C), in means of `scale` x `scale` blocks."""
    small = Region(0, 0, *(max(side // scale, 1) for side in whole.shape))
    sample = np.atleast_3d(read(Region(0, 0, 1, 1)))
    out = np.empty((*small.shape, sample.shape[2]), sample.dtype)
    for piece in small.tiles(*(max(side // scale, 1) for side in PIECE)):
        values = read(Region(*(value * scale for value in piece)).grown(0, within=whole))
        if scale > 1:
            short = [(0, max(scale - side, 0)) for side in values.shape[:2]]  # a side under a block
            values = quantise(
                block_means(np.pad(np.atleast_3d(values), [*short, (0, 0)], "edge"), scale),
                out.dtype,
            )
        out[piece.slices] = np.atleast_3d(values)
    return out


def _look_up(table: Pixels, position: Floats) -> Floats:
    return np.asarray(np.interp(position, np.arange(len(table)), table), np.float32)
