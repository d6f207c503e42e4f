"""Reading a scene, so that the methods fuse exactly the pixels that they are scored against."""

from allsharp.base.pixels import quantise
from allsharp.base.workers import Workers
from allsharp.errors import InputError
from allsharp.evaluate.dataset import Scene
from allsharp.fusion.aligned import AlignedStack
from allsharp.io import open_frames
from allsharp.io.orientation import upright
from allsharp.metrics import Named
from allsharp.options import Options
from allsharp.survey import survey


def read_sources(scene: Scene, options: Options) -> list[Named]:
    """The scene's frames, upright; unless `options.align` is "none", aligned and cropped too."""
    frames = open_frames(scene.sources)
    if len(frames) < 2:
        raise InputError(f"{scene.sources[0]}: is unpaired; a scene needs two or more pictures")
    with Workers(options.threads) as workers:
        if options.align == "none":
            pictures = workers.map(frames.read, range(len(frames)))
        else:
            found = survey(frames, options, workers)
            aligned = AlignedStack.of(frames, found, workers)
            pictures = [quantise(frame.pixels(), frames.dtype) for frame in aligned.frames()]
    return [
        Named(frame.name, upright(picture, frames.orientation))
        for frame, picture in zip(frames, pictures, strict=True)
    ]
