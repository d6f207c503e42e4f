"""Whether frames are a camera's photographs or a microscope's planes, and the planes' drift."""

from dataclasses import replace

from PIL.ExifTags import Base

from allsharp.base.workers import Workers
from allsharp.io import exif
from allsharp.io.discovery import JPEGS
from allsharp.io.frames import Frames
from allsharp.options import AS_THEY_ARE, Options
from allsharp.survey.align.alignment import Alignment
from allsharp.survey.screen.correction import Correction


def decided(
    frames: Frames, asked: Options, options: Options, correction: Correction, workers: Workers
) -> tuple[Options, Alignment | None]:
    """The settled `options` with their optics, and the drift if it is to be corrected."""
    is_open = asked.align in ("auto", "none") and asked.local != "on"
    looks = any(getattr(asked, name) != value for name, value in AS_THEY_ARE.items())
    if options.optics == "auto" and not (is_open and looks and _may_be_planes(frames)):
        return replace(options, optics="camera"), None
    aligning = is_open and asked.align == "auto"
    if options.optics == "camera" or (options.optics == "microscope" and not aligning):
        return options, None
    from allsharp.run.drift import Motion

    motion = Motion.measure(frames, correction, workers, whole=options.optics == "auto")
    # Drift alone may be a camera on a rail, too. Few of those give grey of more than 8 bits.
    is_camera = motion.breathes if frames.dtype.itemsize > 1 else motion.moves
    if options.optics == "auto" and is_camera:
        return replace(options, optics="camera"), None
    options = replace(options, optics="microscope").settled(z_labelled=False)
    reference = len(frames) // 2 if options.reference is None else options.reference
    if aligning and motion.drifts and reference < len(frames):
        return options, motion.corrected(frames, reference)
    return options, None


def _may_be_planes(frames: Frames) -> bool:
    """Values without colour, of one size, that no camera has signed."""
    first = frames[0]
    if frames.roles[0] != "independent" and len(frames.roles) > 1:
        return False
    if len(frames) < 2 or any(frame.shape != first.shape for frame in frames):
        return False
    if first.path and first.path.suffix.lower() in JPEGS:
        return False
    return Base.Make not in exif.unpack(first.metadata().exif)[exif.MAIN]
