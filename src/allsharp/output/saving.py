"""Writing results: TIFF and Zarr piece by piece, and the other formats whole."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from allsharp import io
from allsharp.base.files import stage, staged
from allsharp.base.pixels import Floats, Pixels, rescale
from allsharp.base.progress import Progress, Stage
from allsharp.io import ome
from allsharp.io.frames import Frames
from allsharp.io.levels import Span
from allsharp.io.metadata import Metadata
from allsharp.io.writing import converted, stored_type
from allsharp.output.keeping import Keeper
from allsharp.output.layers import PIECE, Layers, Read, gathered
from allsharp.output.outputs import LAYERS, RELIEF_SIDES, Outputs, reduction
from allsharp.tiles import Region

# Without calibration, the sweep is taken to be this share of the picture's longer side deep.
_ASSUMED_DEPTH = 0.25
_MICROMETRE = 1e-6


@dataclass(frozen=True)
class Saver:
    outputs: Outputs
    _stacks: Sequence[Frames]
    _writers: dict[str, ome.Writer]
    _files: ExitStack
    _progress: Progress | None

    def add(
        self, number: int, layers: Layers, surface: Callable[[], Layers], keeper: Keeper
    ) -> None:
        """Write what is asked for of one stack. `surface` gives its measured heights."""
        count = len(layers.sources)
        for name, path in self.outputs.paths.items():
            if name in self._writers:
                read = _reader(name, layers, surface)
                if name == "picture":
                    read = keeper.reader(path, read, self._common_span)
                    self._writers[name].describe(number, keeper.described(count))
                self._stream(self._writers[name], number, read, layers.whole)
            elif name == "picture" and self.outputs.scale_bar:
                self.put(path, self._figure(layers, keeper.described(count)))
            elif name == "picture":
                with staged(self._files, path) as file:
                    keeper.write(path, file, layers.picture, layers.whole, count)
            elif name in LAYERS:
                self._map(name, path, _reader(name, layers, surface), layers)
            elif name in RELIEF_SIDES:
                self.put(path, self._relief(name, layers, surface(), keeper.described(count)))

    def put(self, path: Path, content: bytes) -> None:
        stage(self._files, path, content)

    @cached_property
    def _common_span(self) -> Span | None:
        """Time points and positions that lose bits must stay comparable."""
        if len(self._stacks) == 1 or self.outputs.bits is None:
            return None
        blacks, whites = zip(*(frames.span for frames in self._stacks), strict=True)
        return min(blacks), max(whites)

    def _stream(self, writer: ome.Writer, number: int, read: Read, whole: Region) -> None:
        pieces = list(whole.tiles(*PIECE))
        writing = Stage(self._progress, "writing", len(pieces))
        for piece in pieces:
            writer.write(number, read(piece), piece)
            writing.advance()

    def _map(self, name: str, path: Path, read: Read, layers: Layers) -> None:
        frames, kind = layers.sources.frames, io.check_picture_format(path)
        metadata = Metadata().calibrated(frames.upright_pixel_size)
        if kind != "tiff":
            shown = _shown_map(name, kind, gathered(read, layers.whole)[..., 0], layers)
            self.put(path, io.encode_for(path, shown, metadata, self.outputs))
            return
        from allsharp.io import tiff_writing

        shape, dtype = (*layers.whole.shape, 1), self.outputs.plane_of(name, frames).dtype
        with staged(self._files, path) as file, file.open("w+b") as stream:
            tiff_writing.write(stream, read, shape, dtype, metadata, self.outputs.compression)

    def _figure(self, layers: Layers, metadata: Metadata) -> bytes:
        from allsharp.output.relief import figures, scale_bar

        frames, outputs = layers.sources.frames, self.outputs
        picture = frames.developed(layers.picture(layers.whole))
        deepest = np.dtype(np.uint8 if frames.dtype == np.uint8 else np.uint16)
        dtype = stored_type(outputs.picture, deepest, outputs.bits)
        if frames.roles[0] == "independent":
            picture = figures.composite(picture, frames.channels, dtype)
            metadata = replace(metadata, icc=None)
        else:
            picture = converted(picture, frames.span, dtype, alpha=frames.roles[-1] == "alpha")
        assert frames.upright_pixel_size
        picture = scale_bar.drawn(picture, frames.upright_pixel_size[1], metadata.icc, outputs)
        return io.encode_for(outputs.picture, picture, metadata, outputs)

    def _relief(self, name: str, layers: Layers, surface: Layers, metadata: Metadata) -> bytes:
        from allsharp.output.relief import figures, mesh, views

        path, frames = self.outputs.paths[name], layers.sources.frames
        scale, size = reduction(layers.whole.shape, name), frames.upright_pixel_size
        # Only the pair can carry a profile to every viewer, so only it keeps all of its colours.
        carried = metadata.icc if name == "stereo" and frames.profiled == 3 else None
        picture = frames.developed(gathered(layers.picture, layers.whole, scale))
        picture = figures.shown(picture, frames, None if carried else metadata.icc)
        nearness = _nearness(surface, scale) * np.float32(self.outputs.relief)
        if name == "rocking":
            return views.rocking(picture, nearness, path.suffix)
        if name == "stereo":
            reduced = size and (size[0] * scale, size[1] * scale)
            metadata = replace(metadata, icc=carried).chosen("no-location").calibrated(reduced)
            return io.encode_for(path, views.stereo_pair(picture, nearness), metadata, self.outputs)
        sides = [side * _MICROMETRE for side in size] if size else [1 / max(layers.whole.shape)] * 2
        pixel = sides[0] * scale, sides[1] * scale
        return mesh.encode(picture, nearness, pixel, path.suffix.lower(), metadata.rights)


@contextmanager
def saving(
    outputs: Outputs,
    stacks: Sequence[Frames],
    *,
    exact: bool,
    shape: tuple[int, int] | None = None,
    progress: Progress | None = None,
) -> Iterator[Saver]:
    """For outputs that were checked. `shape` is that of a result that was cropped."""
    with ExitStack() as files, ExitStack() as streams:
        writers = {}
        for name, path in outputs.paths.items():
            if outputs.is_ome(name, stacks):
                planes = [outputs.plane_of(name, frames, exact=exact) for frames in stacks]
                planes = [replace(plane, shape=shape or plane.shape) for plane in planes]
                writer = ome.writing(path, planes, overwrite=True, compression=outputs.compression)
                writers[name] = streams.enter_context(writer)
        yield Saver(outputs, stacks, writers, files, progress)
        for each in writers.values():  # so that a full disk shows before any file is replaced
            each.finish()


def _reader(name: str, layers: Layers, surface: Callable[[], Layers]) -> Read:
    if name in ("picture", "index"):
        return layers.picture if name == "picture" else layers.index
    return surface().height if name == "depth" else surface().confidence


def _shown_map(name: str, kind: str, values: Pixels, layers: Layers) -> Pixels:
    if name == "index":
        return values
    if name == "confidence":
        return rescale(values, (0, 1), np.uint16 if kind == "png" else np.uint8)
    from allsharp.output.relief import figures

    known = layers.sources.frames.z_positions
    return figures.height_map(values, "height in \u00b5m" if known else "frame in focus")


def _nearness(surface: Layers, scale: int) -> Floats:
    """In reduced pixels. A microscope's z rises towards the viewer; a camera's sweep recedes."""
    frames, whole = surface.sources.frames, surface.whole
    size = frames.upright_pixel_size
    if frames.z_positions and size:
        heights = gathered(surface.height, whole, scale)[..., 0]
        return np.asarray(heights / (size[1] * scale), np.float32)
    read = surface.height if frames.z_positions else surface.position
    sweep = np.ptp(frames.z_positions) if frames.z_positions else len(surface.sources) - 1
    factor = _ASSUMED_DEPTH * max(whole.shape) / scale / (sweep or 1)
    rising = frames.z_positions or frames.calibration.z_labelled
    heights = gathered(read, whole, scale)[..., 0]
    return np.asarray(heights * (factor if rising else -factor), np.float32)
