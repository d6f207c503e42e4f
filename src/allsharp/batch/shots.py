"""What grouping needs to know of a picture file, read as cheaply as its format allows."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import JpegImagePlugin

from allsharp import io
from allsharp.base.pixels import Floats, Pixels
from allsharp.batch import jpeg_header
from allsharp.errors import AllsharpError, import_extra
from allsharp.io import exif
from allsharp.io.guards import RawFile, VolumeFile, blaming
from allsharp.io.hashes import stamp
from allsharp.io.pictures import Headers
from allsharp.io.raw import open_raw
from allsharp.survey.screen.sketch import Sketch, grid_for

_GLIMPSE, _STUDY = 96, 1024  # pixels across
_BLANK = 0.002  # contrast, over the mean


@dataclass(frozen=True)
class Shot:
    path: Path
    time: float | None = None
    """Seconds, on the camera's clock."""
    pixels: int = 0
    is_result: bool = False
    is_stack: bool = False
    """Whether the file holds many planes."""
    is_damaged: bool = False
    is_raw: bool = False
    stamp: object = None

    def glimpse(self) -> Sketch | None:
        """What it shows, from the camera's own preview if any. None if blank or unreadable."""
        return _glimpse(self)

    def study(self) -> Sketch | None:
        """As `glimpse`, but large enough to show where it is in focus."""
        with suppress(AllsharpError), blaming(self.path):
            grey = _grey(_decoded(self, _STUDY))
            return Sketch.of(grey, grid_for(grey.shape[:2]))
        return None


def read_shot(path: Path) -> Shot:
    try:
        return _read_shot(path, stamp(path))
    except AllsharpError:
        return Shot(path, is_damaged=True)


@lru_cache(4096)  # a watched folder is grouped again for every new frame
def _read_shot(path: Path, stamped: object) -> Shot:
    shot = Shot(path, stamp=stamped)
    with blaming(path):
        if header := jpeg_header.read(path):
            return _with_tags(shot, *header)
    found = Headers().outcome(path)
    if isinstance(found, RawFile):
        with open_raw(path) as raw:
            when, sizes = raw.other.timestamp, raw.sizes
        time = when.replace(tzinfo=UTC).timestamp() if when and when.year > 1970 else None
        return replace(shot, time=time, pixels=sizes.height * sizes.width, is_raw=True)
    if isinstance(found, VolumeFile):
        return replace(shot, is_stack=True, is_result=found.is_result)
    if isinstance(found, AllsharpError):
        raise found
    shot = _with_tags(shot, found[0].shape, jpeg_header.tags(found[0].metadata().exif or b""))
    return replace(shot, is_stack=len(found) > 1, is_result=found[0].is_result)


def _with_tags(shot: Shot, shape: tuple[int, int], tags: jpeg_header.Tags) -> Shot:
    time = None
    with suppress(ValueError):
        time = (
            datetime.fromisoformat(tags.taken.replace(":", "-", 2)).replace(tzinfo=UTC).timestamp()
        )
        time += float(f"0.{tags.subseconds}") if tags.subseconds.isdigit() else 0
    pixels = shape[0] * shape[1]
    return replace(shot, time=time, pixels=pixels, is_result=exif.is_own(tags.software))


@lru_cache(1024)
def _glimpse(shot: Shot) -> Sketch | None:
    with suppress(AllsharpError), blaming(shot.path):
        pixels = _exif_preview(shot.path)
        grey = _grey(_decoded(shot, _GLIMPSE) if pixels is None else pixels)
        small = cv2.resize(grey, (_GLIMPSE, _GLIMPSE), interpolation=cv2.INTER_AREA)
        sketch = Sketch.of(np.asarray(small, np.float32), (1, 1))
        return sketch if sketch.looks.std(dtype=np.float32) > _BLANK else None
    return None


def _exif_preview(path: Path) -> Pixels | None:
    with exif.forgiving():
        if (header := jpeg_header.read(path)) and header[1].preview:
            preview = _small_jpeg(header[1].preview, _GLIMPSE)
            # Its shape is fixed, so it may have black bars, in which all pictures are alike.
            filled = np.min(np.divide(preview.shape, header[0])) * np.array(header[0])
            top, left = np.rint((preview.shape - filled) / 2).astype(int)
            return preview[top : -top or None, left : -left or None]
    return None


def _small_jpeg(data: bytes, side: int) -> Pixels:
    with JpegImagePlugin.JpegImageFile(BytesIO(data)) as image:
        image.draft("L", (side, side // 2))
        return np.asarray(image.convert("L"))


def _decoded(shot: Shot, side: int) -> Pixels:
    if shot.is_raw:
        rawpy = import_extra("rawpy", extra="raw")
        with open_raw(shot.path) as raw:
            with suppress(rawpy.LibRawError):
                data = raw.extract_thumb().data
                preview = _small_jpeg(data, side) if isinstance(data, bytes) else np.asarray(data)
                if max(preview.shape) >= _GLIMPSE:
                    return preview
            return np.asarray(raw.postprocess(half_size=True, user_flip=0))
    frames = io.open_frames([shot.path])
    scale = next(scale for scale in (8, 4, 2, 1) if max(frames.shape) >= side * scale or scale == 1)
    return frames.read(0, scale=scale)[..., : frames.colours]


def _grey(pixels: Pixels) -> Floats:
    channels = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    return np.asarray(sum(channel.astype(np.float32) for channel in channels), np.float32)
