"""Writing results: OME files piece by piece, and the other formats whole."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from allsharp import io
from allsharp.base.files import stage
from allsharp.base.pixels import Floats, Pixels, rescale
from allsharp.base.progress import Progress, Stage
from allsharp.fusion.memory import Budget
from allsharp.io import ome
from allsharp.io.frames import Frames, Metadata
from allsharp.output.layers import PIECE, Layers, Read, gathered
from allsharp.output.outputs import LAYERS, RELIEF_SIDES, Outputs, plane_of, reduction

# Without calibration, the sweep is taken to be this share of the picture's longer side deep.
_ASSUMED_DEPTH = 0.25


@dataclass(frozen=True)
class Saver:
    outputs: Outputs
    _writers: dict[str, ome.Writer]
    _files: ExitStack
    _progress: Progress | None

    def add(
        self, number: int, layers: Layers, surface: Callable[[], Layers], metadata: Metadata
    ) -> None:
        """Write what is asked for of one stack. `surface` gives its measured heights."""
        for name, path in self.outputs.paths.items():
            if name in self._writers:
                read, pieces = _reader(name, layers, surface), list(layers.whole.tiles(*PIECE))
                writing = Stage(self._progress, "writing", len(pieces))
                for piece in pieces:
                    self._writers[name].write(number, read(piece), piece)
                    writing.advance()
            elif name == "picture":
                self.put(path, self._picture(layers, metadata))
            elif name in LAYERS:
                values = gathered(_reader(name, layers, surface), layers.whole)[..., 0]
                shown = _shown_map(name, io.check_picture_format(path), values, layers)
                self.put(path, io.encode_for(path, shown, Metadata()))
            elif name in RELIEF_SIDES:
                self.put(path, self._relief(name, path, layers, surface(), metadata))

    def put(self, path: Path, content: bytes) -> None:
        stage(self._files, path, content)

    def _picture(self, layers: Layers, metadata: Metadata) -> bytes:
        picture, frames = layers.picture(layers.whole), layers.sources.frames
        if self.outputs.scale_bar and (size := frames.calibration.pixel_size):
            from allsharp.output.relief import figures

            across = size[0 if frames.orientation > 4 else 1]
            picture = figures.with_scale_bar(_shown(picture, frames), across)
        return io.encode_for(self.outputs.picture, picture, metadata)

    def _relief(
        self, name: str, path: Path, layers: Layers, surface: Layers, metadata: Metadata
    ) -> bytes:
        from allsharp.output.relief import mesh, views

        frames, scale = layers.sources.frames, reduction(layers.whole.shape, name)
        picture = _shown(gathered(layers.picture, layers.whole, scale), frames)
        nearness = _nearness(surface, scale) * np.float32(self.outputs.relief)
        if name == "stereo":
            return io.encode_for(path, views.stereo_pair(picture, nearness), Metadata(metadata.icc))
        if name == "rocking":
            return views.rocking(picture, nearness, path.suffix)
        size = frames.calibration.pixel_size if frames.z_positions else None
        height, width = size or (1 / max(layers.whole.shape),) * 2
        binary = path.suffix.lower() == ".glb"
        return mesh.encode(picture, nearness, (height * scale, width * scale), binary=binary)


@contextmanager
def saving(
    outputs: Outputs,
    stacks: Sequence[Frames],
    budget: Budget,
    *,
    shape: tuple[int, int] | None = None,
    progress: Progress | None = None,
) -> Iterator[Saver]:
    """For outputs that were checked. `shape` is that of a result that was cropped."""
    with ExitStack() as files, ExitStack() as streams:
        writers = {}
        for name, path in outputs.paths.items():
            if outputs.is_ome(name, stacks, budget):
                planes = [plane_of(name, frames) for frames in stacks]
                planes = [replace(plane, shape=shape or plane.shape) for plane in planes]
                writers[name] = streams.enter_context(ome.writing(path, planes, overwrite=True))
        yield Saver(outputs, writers, files, progress)


def _reader(name: str, layers: Layers, surface: Callable[[], Layers]) -> Read:
    if name in ("picture", "index"):
        return layers.picture if name == "picture" else layers.index
    return surface().height if name == "depth" else surface().confidence


def _shown(picture: Pixels, frames: Frames) -> Pixels:
    from allsharp.output.relief import figures

    if frames.roles[0] == "independent":
        return figures.composite(picture, frames.channels)
    return figures.photograph(picture)


def _shown_map(name: str, kind: str, values: Pixels, layers: Layers) -> Pixels:
    if kind == "tiff" or name == "index":
        return values
    if name == "confidence":
        return rescale(values, (0, 1), np.uint16 if kind == "png" else np.uint8)
    from allsharp.output.relief import figures

    known = layers.sources.frames.z_positions
    return figures.height_map(values, "height in \u00b5m" if known else "frame in focus")


def _nearness(surface: Layers, scale: int) -> Floats:
    """In reduced pixels. A microscope's z rises towards the viewer; a camera's sweep recedes."""
    frames, whole = surface.sources.frames, surface.whole
    size = frames.calibration.pixel_size
    if frames.z_positions and size:
        heights = gathered(surface.height, whole, scale)[..., 0]
        return np.asarray(heights / (size[1] * scale), np.float32)
    read = surface.height if frames.z_positions else surface.position
    sweep = np.ptp(frames.z_positions) if frames.z_positions else len(surface.sources) - 1
    factor = _ASSUMED_DEPTH * max(whole.shape) / scale / (sweep or 1)
    rising = frames.z_positions or frames.calibration.z_labelled
    heights = gathered(read, whole, scale)[..., 0]
    return np.asarray(heights * (factor if rising else -factor), np.float32)
