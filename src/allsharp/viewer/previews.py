"""Quick, small pictures: a frame for the filmstrip, and the stack while it is being fused."""

import numpy as np

from allsharp.base.pixels import quantise
from allsharp.base.progress import Progress
from allsharp.io.frames import Frames
from allsharp.io.orientation import upright
from allsharp.retouch.palette import reduced
from allsharp.run import verbs
from allsharp.run.description import Run
from allsharp.viewer.display import Display, fitted
from allsharp.viewer.look import Look, Looks

_THUMBNAIL_SIDE, _PREVIEW_SIDE = 200, 480
_FEWEST_FRAMES, _MOST_FRAMES = 6, 12
_QUICK_METHODS = ("auto", "pyramid", "depth")


def thumbnail(frames: Frames, place: int, look: Look) -> bytes:
    frame = frames[place]
    small = frame.read(min(_scale(frame.shape, _THUMBNAIL_SIDE), 8))
    pixels = quantise(fitted(small, _THUMBNAIL_SIDE), frames.dtype)
    display = Display(look, frames, frame.metadata())
    return display.jpeg(upright(pixels, frames.orientation))


def preview(frames: Frames, run: Run, looks: Looks, progress: Progress) -> bytes | None:
    """The same pipeline on reduced frames; None if they are too small for it to be sooner."""
    chosen = run.chosen(frames)
    scale = min(_scale(chosen.shape, _PREVIEW_SIDE), 8)  # JPEG decodes at down to an eighth
    if scale == 1:
        return None
    # Reducing a picture deepens its focus as many times, so fewer frames cover the sweep.
    count = min(max(len(chosen) // scale, _FEWEST_FRAMES), _MOST_FRAMES, len(chosen))
    spread = np.linspace(0, len(chosen) - 1, count).round().astype(int).tolist()
    result = verbs.stack(
        reduced(chosen.take(spread), scale),
        method=run.options.method if run.options.method in _QUICK_METHODS else "auto",
        align=run.options.align,
        screen="off",
        local="off",
        threads=run.options.threads,
        progress=lambda *_: progress("previewing", 0, 0),
    )
    display = Display(looks.of(chosen), frames, result.metadata)
    return display.jpeg(result.layers.picture(result.layers.whole))


def _scale(shape: tuple[int, int], side: int) -> int:
    """The largest power of two that leaves the longer side at least `side`."""
    scale = 1
    while max(shape) >= 2 * scale * side and min(shape) >= 32 * scale:
        scale *= 2
    return scale
