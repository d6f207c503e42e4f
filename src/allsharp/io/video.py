"""A video of a focus pull. It is decoded once, and only the frames worth keeping go to disk."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.errors import InputError, UnavailableError
from allsharp.io import exif, video_header
from allsharp.io.boxes import Box, check_boxes
from allsharp.io.frames import Frame, check_count, check_size
from allsharp.io.guards import blaming, check_length
from allsharp.io.metadata import Metadata, gather
from allsharp.io.selection import select
from allsharp.io.spill import Spill
from allsharp.io.xmp import Packet
from allsharp.options.reading import InputOptions

_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip")
_MOST_STRETCH = 4
_LEAST_OPENCV = 4, 13  # earlier ones decode every video with the colours of standard definition
_CELLS_ACROSS, _LEAST_CELL = 24, 48
_CHANGE = np.log(1.1)  # of a cell's fine contrast, beyond which a frame shows something new
# These keep noise and compression from counting as change.
_SMOOTHING, _FLOOR = 1.2, 2.0  # pixels; grey levels


def frames(path: Path, options: InputOptions) -> tuple[list[Frame], list[str]]:
    """The frames, and notices about those that were skipped."""
    if (cv2.getVersionMajor(), cv2.getVersionMinor()) < _LEAST_OPENCV:
        raise UnavailableError(
            f"{path}: video needs OpenCV 4.13 or later, and this is {cv2.__version__}; "
            "run pip install --upgrade opencv-python-headless"
        )
    spill = Spill()
    kept: list[Frame] = []
    seen, last = 0, None
    with blaming(path), _capture(path) as video:
        header = video_header.read(path)
        height, width, count, across, down = (
            int(video.get(code))
            for code in (
                cv2.CAP_PROP_FRAME_HEIGHT,
                cv2.CAP_PROP_FRAME_WIDTH,
                cv2.CAP_PROP_FRAME_COUNT,
                cv2.CAP_PROP_SAR_NUM,
                cv2.CAP_PROP_SAR_DEN,
            )
        )
        check_size((height, width), path)
        if header.is_fragmented or count < 1:  # its header counts the first fragment, or none
            count = _packets(path)
        if count < 1:
            raise ValueError("it has no frames")
        wanted = select(count, options, path)
        check_count(len(wanted), path)
        for index, pixels in _decoded(video, wanted):
            seen += 1
            if options.video_frames == "distinct":
                contrast = _contrast(pixels)
                if last is not None and not _differs(contrast, last):
                    continue
                last = contrast
            kept.append(_spilled(spill, _squared(pixels, across, down), path, index, header))
        if not kept:
            raise ValueError("no frame can be decoded")
    notices = []
    if seen < len(wanted):
        notices.append(f"{path}: only {seen} of the {len(wanted)} frames that it states play")
    if len(kept) < seen:
        notices.append(
            f"{path}: {seen - len(kept)} of {seen} frames skipped, since they add nothing "
            "(--video-frames all keeps them)"
        )
    return kept[:: 1 if wanted.step > 0 else -1], notices


@contextmanager
def _capture(path: Path) -> Iterator[cv2.VideoCapture]:
    # FFmpeg would also follow playlists, so only known containers reach it.
    with path.open("rb") as file:
        head = file.read(12)
    if head[4:8] in _FIRST_BOXES:
        check_boxes(path)
        with path.open("rb") as file:
            if not any(Box.whole(file).find(b"moov")):
                raise ValueError("the recording was not finished")
    elif (head[:4], head[8:]) == (b"RIFF", b"AVI "):
        check_length(path, 8 + int.from_bytes(head[4:8], "little"))
    else:
        raise InputError(f"{path}: is not an MP4, MOV or AVI video; replace it")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    log_level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    video = cv2.VideoCapture()
    try:
        if not video.open(str(path.absolute()), cv2.CAP_FFMPEG):
            raise InputError(
                f"{path}: has no video in a codec that is supported; export it as H.264 MP4"
            )
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)  # the result is turned, once
        yield video
    finally:
        video.release()
        cv2.utils.logging.setLogLevel(log_level)


def _packets(path: Path) -> int:
    with _capture(path) as video:
        video.set(cv2.CAP_PROP_FORMAT, -1)  # without decoding them
        return sum(1 for _ in iter(video.grab, False))


def _squared(pixels: Pixels, across: int, down: int) -> Pixels:
    """Pixels that are `across` wide and `down` high, stretched so that no detail is lost."""
    if across == down or not 0 < max(across, down) <= _MOST_STRETCH * min(across, down):
        return pixels
    (height, width), unit = pixels.shape[:2], min(across, down)
    size = round(width * across / unit), round(height * down / unit)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)


def _metadata(path: Path, header: video_header.Header) -> Metadata:
    return gather(path, exif.unpack(None), icc=header.icc, xmp=Packet.parse(header.xmp))


def _decoded(video: cv2.VideoCapture, wanted: range) -> Iterator[tuple[int, Pixels]]:
    for index in range(max(wanted[0], wanted[-1]) + 1):
        if not video.grab():
            # A trimmed video ends before its stated count; a damaged one goes on after a gap.
            if any(video.grab() for _ in range(len(wanted))):
                raise ValueError(f"frame {index} cannot be decoded")
            return
        if index in wanted:
            yield index, cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB)


def _contrast(pixels: Pixels) -> Floats:
    """The logarithm of the finest contrast in each cell of a grid."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = np.abs(cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), _SMOOTHING), cv2.CV_32F))
    side = max(max(grey.shape) // _CELLS_ACROSS, _LEAST_CELL)
    grid = [max(length // side, 1) for length in grey.shape[::-1]]
    cells = cv2.resize(detail, grid, interpolation=cv2.INTER_AREA)
    contrast: Floats = np.log(cells + _FLOOR)
    return contrast


def _differs(contrast: Floats, last: Floats) -> bool:
    return contrast.shape != last.shape or bool(np.abs(contrast - last).max() > _CHANGE)


def _spilled(
    spill: Spill, pixels: Pixels, path: Path, index: int, header: video_header.Header
) -> Frame:
    read = spill.store(pixels)
    return Frame(
        f"{path} frame {index}",
        (pixels.shape[0], pixels.shape[1]),
        3,
        pixels.dtype,
        lambda scale: read(None),
        partial(_metadata, path, header),
        path=path,
        orientation=header.orientation,
        index=index,
        crop=read,
    )
