"""What grouping needs to know of a picture file, read as cheaply as its format allows."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import JpegImagePlugin

from allsharp import io
from allsharp.base.pixels import Floats, Pixels
from allsharp.errors import AllsharpError, import_extra
from allsharp.io import exif
from allsharp.io.guards import RawFile, VolumeFile, blaming
from allsharp.io.hashes import stamp
from allsharp.io.pictures import Headers
from allsharp.io.raw import open_raw
from allsharp.io.shooting import tags
from allsharp.io.shooting.marks import Mark
from allsharp.survey.screen.sketch import Sketch, likeness

THUMBNAIL, STUDY = 96, 256  # the least pixels across, if the file has them
_GRID = 6, 8  # cells so large that a hand's shake leaves them much as they were
_ALIKE, _SAME_PLACES, _REVERSED = 0.55, 0.8, -0.4  # correlations
_BLANK = 0.002  # contrast, over the mean


@dataclass(frozen=True)
class Shot:
    path: Path
    time: float | None = None
    """Seconds, on the camera's clock."""
    pixels: int = 0
    mark: Mark = field(default_factory=Mark)
    is_result: bool = False
    is_stack: bool = False
    """Whether the file holds many planes."""
    is_damaged: bool = False
    is_raw: bool = False
    jpeg_shape: tuple[int, int] | None = None
    stamp: object = None

    def glimpse(self) -> Sketch | None:
        """What it shows, from the camera's thumbnail if any. None if it is blank or unreadable."""
        return _sketch(self, THUMBNAIL) if self.has_thumbnail else self.study()

    def study(self) -> Sketch | None:
        """As `glimpse`, but large enough to show where it is in focus."""
        return _sketch(self, STUDY)

    @property
    def has_thumbnail(self) -> bool:
        return _thumbnail(self) is not None

    def grey(self, side: int) -> Floats | None:
        """From `side` to twice as many pixels across, or all that it has. None if unreadable."""
        with suppress(AllsharpError), blaming(self.path):
            pixels = np.atleast_3d(_decoded(self, side))
            grey: Pixels = pixels.astype(np.float32) @ np.ones(pixels.shape[2], np.float32)
            if (factor := min(max(grey.shape) // side, *grey.shape)) > 1:
                size = grey.shape[1] // factor, grey.shape[0] // factor
                whole = grey[: size[1] * factor, : size[0] * factor]
                grey = cv2.resize(whole, size, interpolation=cv2.INTER_AREA)
            return np.asarray(grey, np.float32)
        return None


def resemblance(first: Shot, second: Shot) -> float:
    """The correlation of their looks, or 0 if either shows nothing."""
    one, other = first.glimpse(), second.glimpse()
    return 0 if one is None or other is None else likeness(one, [other])


def reverses(first: Shot, second: Shot) -> bool:
    """As a clear specimen does between the two sides of its focus."""
    return resemblance(first, second) < _REVERSED


def faintly_alike(first: Shot, second: Shot) -> bool:
    return abs(resemblance(first, second)) > _ALIKE / 2


def same_subject(first: Shot, second: Shot) -> bool:
    """A clear specimen turns into its negative as focus passes through it.

    Half way, it keeps little but the places of its contrast.
    """
    if (alike := abs(resemblance(first, second))) > _ALIKE or not faintly_alike(first, second):
        return alike > _ALIKE
    sketches = filter(None, (first.glimpse(), second.glimpse()))
    places = [cv2.GaussianBlur(np.abs(s.looks, dtype=np.float32), (0, 0), 2) for s in sketches]
    return bool(np.corrcoef(places[0].ravel(), places[1].ravel())[0, 1] > _SAME_PLACES)


def read_shot(path: Path) -> Shot:
    try:
        return _read_shot(path, stamp(path))
    except AllsharpError:
        return Shot(path, is_damaged=True)


@lru_cache(4096)  # a watched folder is grouped again for every new frame
def _read_shot(path: Path, stamped: object) -> Shot:
    with blaming(path):
        known = tags.read(path)
    shot = Shot(path, known.time, mark=known.mark, stamp=stamped)
    if known.shape:
        pixels = known.shape[0] * known.shape[1]
        is_result = exif.is_own(known.software)
        return replace(shot, pixels=pixels, jpeg_shape=known.shape, is_result=is_result)
    found = Headers().outcome(path)
    if isinstance(found, RawFile):
        return _of_raw(replace(shot, is_raw=True))
    if isinstance(found, VolumeFile):
        return replace(shot, is_stack=True, is_result=found.is_result)
    if isinstance(found, AllsharpError):
        raise found
    first = found[0]
    time = known.time or tags.of_block(first.metadata().exif or b"").time
    pixels = first.shape[0] * first.shape[1]
    return replace(
        shot, time=time, pixels=pixels, is_stack=len(found) > 1, is_result=first.is_result
    )


def _of_raw(shot: Shot) -> Shot:
    with open_raw(shot.path) as raw:
        shot = replace(shot, pixels=raw.sizes.height * raw.sizes.width)
        # LibRaw tells the time only after unpacking, so it is asked only of formats without EXIF.
        if shot.time is None and (when := raw.other.timestamp) and when.year > 1970:
            return replace(shot, time=tags.seconds(when))
    return shot


@lru_cache(4096)
def _sketch(shot: Shot, side: int) -> Sketch | None:
    if (grey := shot.grey(side)) is None:
        return None
    sketch = Sketch.of(grey, _GRID)
    return sketch if sketch.looks.std(dtype=np.float32) > _BLANK else None


@lru_cache(1024)
def _thumbnail(shot: Shot) -> Pixels | None:
    with exif.forgiving():
        if (shape := shot.jpeg_shape) and (data := tags.thumbnail(shot.path)):
            small = _small_jpeg(data, THUMBNAIL)
            # Its shape is fixed, so it may have black bars, in which all pictures are alike.
            filled = np.min(np.divide(small.shape, shape)) * np.array(shape)
            top, left = np.rint((small.shape - filled) / 2).astype(int)
            return small[top : -top or None, left : -left or None]
    return None


def _decoded(shot: Shot, side: int) -> Pixels:
    if side == THUMBNAIL and (small := _thumbnail(shot)) is not None:
        return small
    if shot.is_raw:
        return _preview(shot.path, side)
    if shot.jpeg_shape:
        with exif.forgiving():  # the quick way reads only the brightness, and not every kind
            return _small_jpeg(shot.path.read_bytes(), side)
    frames = io.open_frames([shot.path])
    scale = next(scale for scale in (8, 4, 2, 1) if max(frames.shape) >= side * scale or scale == 1)
    return frames.read(0, scale=scale)[..., : frames.colours]


def _preview(path: Path, side: int) -> Pixels:
    """The camera's own, if it is large enough to show the focus."""
    rawpy = import_extra("rawpy", extra="raw")
    with open_raw(path) as raw:
        with suppress(rawpy.LibRawError):
            data = raw.extract_thumb().data
            preview = _small_jpeg(data, side) if isinstance(data, bytes) else np.asarray(data)
            if 2 * max(preview.shape) >= min(side, raw.sizes.width):
                return preview
        return np.asarray(raw.postprocess(half_size=True, user_flip=0, no_auto_bright=True))


def _small_jpeg(data: bytes, side: int) -> Pixels:
    with JpegImagePlugin.JpegImageFile(BytesIO(data)) as image:
        width, height = (max(length * side // max(image.size), 1) for length in image.size)
        image.draft("L", (width, height))
        return np.asarray(image.convert("L"))
