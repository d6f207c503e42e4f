"""A result under the brush. It is painted in place, so it takes little more room than before."""

from collections.abc import Callable, Sequence
from itertools import takewhile

import numpy as np

from allsharp.base.pixels import Pixels, quantise
from allsharp.base.progress import Progress, Stage
from allsharp.io.orientation import stored_region, upright
from allsharp.output.result import Result
from allsharp.retouch import brush
from allsharp.retouch.strokes import ORIGINAL, Source, Stroke
from allsharp.tiles import Region

_UNDO_BYTES = 100e6  # beyond this, undoing paints everything again
_TURNING_BACK = {6: 8, 8: 6}  # the other orientations undo themselves

Tiles = dict[Region, Pixels]


class Canvas:
    """Paint before using `Result.image`, which is read only once.

    `reader` gives None for a source that is not in this stack, whose strokes are skipped.
    """

    def __init__(self, result: Result, reader: Callable[[Source], brush.Reader | None]) -> None:
        self._layers, self._turn = result.layers, result.sources.frames.orientation
        self.region = self._layers.whole
        self.changed = set(self.region.tiles(brush.TILE, brush.TILE))
        """Tiles for whoever keeps a copy of the picture to take out and read again."""
        self._reader = reader
        self._signal, self._colours = result.sources.survey.signal, result.sources.frames.colours
        self._exact = result.report["options"]["values"] == "source"
        """Whether values must stay the source's: the brush is then hard, and matches nothing."""
        self._strokes: list[Stroke] = []
        self._original: Tiles = {}
        self._before: list[Tiles] = []  # for each of the last few strokes

    def read(self, region: Region) -> Pixels:
        """A copy of a region, with its strokes."""
        return self._layers.picture(region).copy()

    def original(self, region: Region) -> Pixels:
        """A region as it was fused."""
        pixels = self.read(region)
        for tile, kept in list(self._original.items()):
            if min((part := tile.grown(0, within=region)).shape) > 0:
                inside = kept[part.moved(-tile.top, -tile.left).slices]
                pixels[part.moved(-region.top, -region.left).slices] = inside
        return pixels

    def show(self, strokes: Sequence[Stroke], progress: Progress | None = None) -> None:
        """Have just these strokes on the picture, undoing and painting as little as possible."""
        pairs = zip(self._strokes, strokes, strict=False)
        common = len(list(takewhile(lambda pair: pair[0] is pair[1], pairs)))
        while len(self._strokes) > common and self._before:
            self._strokes.pop()
            self._put(self._before.pop())
        if len(self._strokes) > common:
            self._strokes.clear()
            self._put(self._original)
        fresh = strokes[len(self._strokes) :]
        stage = Stage(progress if fresh else None, "retouching", len(fresh))
        for stroke in fresh:
            self._paint(stroke)
            stage.advance()

    def _paint(self, stroke: Stroke) -> None:
        source = self.original if stroke.source == ORIGINAL else self._reader(stroke.source)
        painted = self._painted(stroke, source) if source else {}  # all of it or, on error, none
        before = {tile: self.read(tile) for tile in painted}
        self._original = before | self._original
        self._put(painted)
        self._strokes.append(stroke)
        self._before.append(before)
        held = np.cumsum([sum(p.nbytes for p in tiles.values()) for tiles in self._before[::-1]])
        del self._before[: int((held > _UNDO_BYTES).sum())]

    def _painted(self, stroke: Stroke, source: brush.Reader) -> Tiles:
        match, colours, painted = None, np.s_[..., : self._colours], {}
        if stroke.match and stroke.source != ORIGINAL and not self._exact:
            readers = (lambda tile: source(tile)[colours]), (lambda t: self.original(t)[colours])
            match = brush.Match.measure(stroke, *readers, self.region, self._signal)
        for tile, opacity in brush.opacities(stroke, self.region):
            under = self.read(tile)
            if self._exact:
                painted[tile] = np.where(opacity[..., None] >= 0.5, source(tile), under)
                continue
            paint = source(tile).astype(np.result_type(under, np.float32))
            if match:
                paint[colours] = match.applied(paint[colours], tile)
            cover = opacity[..., None]
            painted[tile] = quantise(paint * cover + under * (1 - cover), under.dtype)
        return painted

    def _put(self, tiles: Tiles) -> None:
        for tile, pixels in tiles.items():
            stored = stored_region(tile, self.region.shape, self._turn)
            turned_back = upright(pixels, _TURNING_BACK.get(self._turn, self._turn))
            self._layers.fused.image[stored.slices] = turned_back
            self.changed.add(tile)
