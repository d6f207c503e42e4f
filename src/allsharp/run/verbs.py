"""The library's verbs: register, fuse, and both as `stack`."""

from typing import Any

from allsharp import io
from allsharp.base.progress import Progress
from allsharp.errors import OptionError
from allsharp.options import AS_THEY_ARE, Options
from allsharp.output.result import Result
from allsharp.run import pipeline
from allsharp.run.description import Run
from allsharp.survey.align.alignment import Alignment


def stack(
    source: io.Source,
    *,
    method: str = Options.method,
    detail: int | None = None,
    align: str = Options.align,
    exposure: str = Options.exposure,
    reference: int | None = None,
    crop: bool = Options.crop,
    threads: int | None = None,
    device: str = Options.device,
    screen: str = Options.screen,
    local: str = Options.local,
    dark: io.Source | None = None,
    flat: io.Source | None = None,
    values: str | None = None,
    optics: str = Options.optics,
    memory: str | int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Align and fuse frames that were focused at different depths.

    Args:
        source: A folder, a list of files, a multi-page TIFF or an (N, H, W[, C]) array.
        method: One of `options.METHODS`, or "best-plane", "max" or "mean".
        detail: The size of the finest real detail: 1, 2, 4 or 8 pixels. By default it is measured.
        align: The motion model. "auto" takes the simplest that fits.
        exposure: "auto" evens out flicker; "none" leaves the values alone.
        reference: The frame, counted from 0, whose framing is kept. By default the middle one.
        crop: Whether to keep only the area that every frame covers.
        threads: By default, one for each core. The picture does not depend on it.
        device: "cuda" runs a method that has a GPU path there.
        screen: "on" drops stray frames, sorts the rest, and deals with hot pixels and dust.
        local: "auto" follows moving parts and parallax where one transform is not enough.
        dark: Frames shot without light; their mean is subtracted.
        flat: Frames of a blank, even field; their mean is divided out.
        values: "source" copies each pixel from one plane, and alters and drops nothing. It is
            the default where the input labels a Z axis, and "blend" is elsewhere.
        optics: A "microscope" has its planes' order, brightness and size kept, and only drift
            corrected. "auto" takes z-stacks, and grey frames that lie still, for a microscope's.
        memory: A cap, such as "2GB". By default it follows the free memory. The picture does not
            depend on it.
        progress: Called with (stage, done, total); returning False raises `Cancelled`.
        settings: Those of the method, and the options of `allsharp.open`: `frames`, `axis`,
            `channel_axis`, `axes`, `z_axis`, `pattern`, `focus_channel`, `z_step`, `pixel_size`,
            `refractive_index`, `white_balance`, `raw_look`, `raw_exposure`, `colour_space` and
            `video_frames`.
    """
    return Run(source, Options.among(locals()) | settings).stack(progress=progress)


def register(
    source: io.Source,
    *,
    align: str = Options.align,
    exposure: str = Options.exposure,
    reference: int | None = None,
    threads: int | None = None,
    screen: str = Options.screen,
    local: str = Options.local,
    dark: io.Source | None = None,
    flat: io.Source | None = None,
    values: str | None = None,
    optics: str = Options.optics,
    memory: str | int | None = None,
    progress: Progress | None = None,
    **input_options: Any,
) -> Alignment:
    """Screen the frames and measure their transforms and gains. The options are as in `stack`."""
    options = Options(crop=False, **Options.among(locals()))
    return pipeline.register(io.open_frames(source, **input_options), options, progress)


def fuse(
    source: io.Source,
    alignment: Alignment | None = None,
    *,
    method: str = Options.method,
    detail: int | None = None,
    crop: bool = Options.crop,
    threads: int | None = None,
    device: str = Options.device,
    dark: io.Source | None = None,
    flat: io.Source | None = None,
    values: str | None = None,
    memory: str | int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Fuse frames under a known alignment or, without one, just as they are.

    Nothing is screened or judged here, but what the alignment records of screening is applied.
    """
    given = Options.among(locals())
    if surveying := Options.among(settings):
        raise OptionError(f"fuse has no option {min(surveying)!r}; give it to register or stack")
    return Run(source, given | settings | AS_THEY_ARE).stack(None, progress, alignment)
