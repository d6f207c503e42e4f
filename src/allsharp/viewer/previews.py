"""Quick, small pictures: a frame for the filmstrip, and the stack while it is being fused."""

import numpy as np

from allsharp.base.progress import Progress
from allsharp.io.frames import Frames
from allsharp.io.orientation import upright
from allsharp.retouch.palette import reduced
from allsharp.run import verbs
from allsharp.run.description import Run
from allsharp.viewer.display import Display, fitted

_THUMBNAIL_SIDE, _PREVIEW_SIDE = 200, 480
_FEWEST_FRAMES, _MOST_FRAMES = 6, 12
_QUICK_METHODS = ("auto", "pyramid", "depth")


def thumbnail(frames: Frames, place: int) -> bytes:
    frame = frames[place]
    pixels = fitted(frame.read(min(_scale(frame.shape, _THUMBNAIL_SIDE), 8)), _THUMBNAIL_SIDE)
    display = Display.of(frames, frame.metadata().icc)
    return display.jpeg(upright(pixels, frames.orientation))


def preview(frames: Frames, run: Run, progress: Progress) -> bytes | None:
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
    display = Display.of(frames, result.metadata.icc)
    return display.jpeg(np.atleast_3d(result.image))


def _scale(shape: tuple[int, int], side: int) -> int:
    """The largest power of two that leaves the longer side at least `side`."""
    scale = 1
    while max(shape) >= 2 * scale * side and min(shape) >= 32 * scale:
        scale *= 2
    return scale
