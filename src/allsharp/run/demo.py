"""A stack that needs no files: rendered, fused, and shown before and after."""

from pathlib import Path

import cv2
import numpy as np

from allsharp import io
from allsharp.base.pixels import Pixels
from allsharp.base.progress import Progress
from allsharp.run import verbs
from allsharp.simulate import simulate, write_scenes

_SHOWN_FRAME = 2
_GUTTER = 8


def run_demo(folder: Path, *, overwrite: bool = False, progress: Progress | None = None) -> Path:
    """Write frames, their fusion and a comparison into `folder`. Gives the comparison's path."""
    stacked, comparison = folder / "stacked.png", folder / "before-after.png"
    if folder.is_dir():
        for path in (stacked, comparison):
            io.check_output(path, overwrite=overwrite)
    scene = simulate("beetle")
    write_scenes(folder, lambda _: scene, overwrite=overwrite, progress=progress)
    frames = io.open_frames(folder / "frames")
    result = verbs.stack(frames, progress=progress)
    result.save(stacked, overwrite=overwrite)
    before = result.sources.frame(_SHOWN_FRAME)
    gutter = np.full((len(before), _GUTTER, 3), 255, np.uint8)
    panels = (
        _titled(before, f"one of {len(frames)} frames"),
        gutter,
        _titled(result.image, "allsharp"),
    )
    io.write_picture(comparison, np.hstack(panels))
    return comparison


def _titled(picture: Pixels, title: str) -> Pixels:
    return cv2.putText(
        picture.copy(),
        title,
        (16, len(picture) - 18),
        cv2.FONT_HERSHEY_SIMPLEX,
        0.8,
        (255,) * 3,
        1,
        cv2.LINE_AA,
    )
