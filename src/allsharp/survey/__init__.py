"""The look at the stack, at reduced size, that settles everything global before fusing."""

from dataclasses import dataclass, field, replace

import numpy as np

from allsharp.base.progress import Progress
from allsharp.base.workers import Workers
from allsharp.errors import InputError, OptionError
from allsharp.io.frames import Frames
from allsharp.options import Options
from allsharp.survey.align import geometry
from allsharp.survey.align.alignment import Alignment
from allsharp.survey.evidence import Evidence
from allsharp.survey.sampling import sample
from allsharp.survey.screen.correction import Correction
from allsharp.survey.screen.signal import Signal
from allsharp.survey.screening import Registration
from allsharp.tiles import Region

_ROUNDING = 2  # pixels by which sizes may differ without alignment


@dataclass(frozen=True)
class Survey:
    alignment: Alignment
    signal: Signal
    canvas: Region
    """The part of the reference frame that the result shows."""
    correction: Correction = field(default_factory=Correction)
    evidence: Evidence | None = None
    """For the verdict. There is none unless the frames were aligned or screened."""
    whites: dict[int, float] = field(default_factory=dict, repr=False)
    """Of single frames, noted once they are needed."""


def survey(
    frames: Frames,
    options: Options,
    workers: Workers,
    progress: Progress | None = None,
    alignment: Alignment | None = None,
    correction: Correction | None = None,
) -> Survey:
    """Measure the stack. A given `alignment` is checked and used as it is."""
    if options.reference is not None and not 0 <= options.reference < len(frames):
        raise OptionError(
            f"reference is {options.reference}; the frames are numbered 0 to {len(frames) - 1}"
        )
    correction, evidence = correction or Correction(), None
    if alignment is None:
        if options.align == "none":
            _check_equal_sizes(frames, options.reference)
        registration = Registration(frames, options, correction, workers, progress)
        alignment, signal, evidence = registration.run()
        alignment.check_fits(frames)
    else:
        alignment.check_fits(frames)
        signal = alignment.signal or sample(frames.take(alignment.order), correction, workers)[0]
    signal = replace(signal, detail=options.detail or signal.detail)
    if options.values == "source":
        alignment = _by_whole_pixels(alignment, frames)
    canvas = Region(0, 0, *alignment.shape)
    bordered = any(own.valid for own in alignment.treatments.values())
    if options.crop and (alignment.model != "none" or bordered):
        canvas = _common_area(frames, alignment)
    return Survey(alignment, signal, canvas, correction, evidence)


def _by_whole_pixels(alignment: Alignment, frames: Frames) -> Alignment:
    shifts = np.array([geometry.shift(*matrix[:2, 2]) for matrix in alignment.matrices])
    repairs = (
        alignment.fields
        or alignment.treatments
        or alignment.blemishes.dust
        or len(alignment.blemishes.hot_pixels)
    )
    if (
        repairs
        or not np.allclose(alignment.matrices, shifts)
        or (alignment.gains != 1).any()
        or alignment.order != tuple(range(len(frames)))
    ):
        raise OptionError(
            f"{frames[0].name}: the alignment does more than shift the frames, which would alter "
            'their values; pass values="blend", or register with values="source"'
        )
    return replace(alignment, matrices=np.rint(shifts))


def _common_area(frames: Frames, alignment: Alignment) -> Region:
    bounds = np.vstack([alignment.edges(index, frames[index].shape) for index in alignment.order])
    area = geometry.covered(bounds, alignment.shape)
    if area is None:
        raise InputError(
            f"{frames[alignment.reference].name}: no part of it is in every frame; "
            "pass --no-crop, or leave out the frames that moved furthest"
        )
    return area


def _check_equal_sizes(frames: Frames, index: int | None) -> None:
    reference = frames[len(frames) // 2 if index is None else index]
    for frame in frames:
        if np.abs(np.subtract(frame.shape, reference.shape)).max() > _ROUNDING:
            raise InputError(
                f"{frame.name}: differs in size from {reference.name}; "
                "let the frames be aligned, or crop them alike"
            )
