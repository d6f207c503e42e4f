"""Pixels kept on disk: frames that are slow to decode, and results too large for memory."""

import math
import os
import shutil
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from allsharp.base.pixels import Pixels
from allsharp.errors import OutputError
from allsharp.io.frames import VALUES_AT_ONCE, Frame
from allsharp.tiles import Region

Stored = Callable[[Region | None], Pixels]

_ON_DISK = "/var/tmp"  # many systems keep the usual temporary folder in memory
_BAND = 256  # rows, of which tiles usually have a multiple
_FEWEST_PIXELS, _WIDEST, _MOST_BYTES = 2_000_000, 16_384, 16e9


class Spill:
    """One nameless temporary file, which the system frees however the process ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._end = 0

    def store(self, pixels: Pixels) -> Stored:
        """Keep (H, W, C) pixels. The function returned reads them, or a region of them."""
        sheet, whole = self.sheet(pixels.shape, pixels.dtype), Region(0, 0, *pixels.shape[:2])
        sheet[whole.slices] = pixels
        return lambda region: sheet[(region or whole).slices]

    def sheet(self, shape: tuple[int, ...], dtype: DTypeLike) -> Sheet:
        """Room for (H, W[, C]) pixels."""
        with self.opened():
            sheet = Sheet(self, self._end, shape, np.dtype(dtype))
            self._end += math.prod(shape) * sheet.dtype.itemsize
        return sheet

    def once(self, frame: Frame) -> Frame:
        """The frame, decoded by whichever thread first needs it."""
        lock = threading.Lock()
        kept: list[Stored] = []

        def read(region: Region | None) -> Pixels:
            with lock:
                if not kept:
                    pixels = frame.decode(1)
                    kept.append(self.store(pixels))
                    return pixels if region is None else pixels[region.slices].copy()
            return kept[0](region)

        return replace(frame, decode=lambda scale: read(None), crop=read)

    def rows_once(self, frame: Frame) -> Frame:
        """The frame, which reads regions, with each row decoded when it is first needed."""
        sheet = self.sheet((*frame.shape, frame.channels), frame.dtype)
        whole, lock, kept = Region(0, 0, *frame.shape), threading.Lock(), set()
        rows = max(VALUES_AT_ONCE // (whole.width * frame.channels * _BAND), 1) * _BAND

        def read(region: Region) -> Pixels:
            with lock:
                for band in whole.strips(rows):
                    if band not in kept and band.top < region.bottom and region.top < band.bottom:
                        sheet[band.slices] = frame.read(1, band)
                        kept.add(band)
            return sheet[region.slices]

        return replace(frame, decode=lambda scale: read(whole), crop=read)

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """The file, for one thread at a time."""
        with self._lock:
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile(buffering=0, dir=_folder())  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                yield self._file
            except OSError as error:
                raise OutputError(
                    f"{_folder()}: cannot hold the working files ({error.strerror}); "
                    "set TMPDIR to a folder with more room"
                ) from error


def unpacked_once(frames: list[Frame]) -> list[Frame]:
    """Frames are read at least twice, so large packed ones are kept on disk if it has room."""
    height, width = frames[0].shape
    size = len(frames) * height * width * frames[0].channels * frames[0].dtype.itemsize
    worthwhile = all(frame.packed for frame in frames) and height * width >= _FEWEST_PIXELS
    if not worthwhile or width > _WIDEST or size > _MOST_BYTES or size > _room() / 8:
        return frames
    spill = Spill()
    # One without regions keeps none, since it is decoded whole and memory is planned for that.
    return [spill.rows_once(f) if f.crop else replace(spill.once(f), crop=None) for f in frames]


@dataclass(frozen=True)
class Sheet:
    """Pixels on disk, which `Region.slices` reads and writes as it would an array."""

    spill: Spill
    start: int
    shape: tuple[int, ...]
    dtype: np.dtype[np.generic]

    def __getitem__(self, slices: tuple[slice, slice]) -> Pixels:
        region, row = _region(slices), (self.shape[1], math.prod(self.shape[2:]))
        with self.spill.opened() as file:
            pixels = read_stored(file, self.start, row, self.dtype, region)
        return pixels.reshape(*region.shape, *self.shape[2:])

    def __setitem__(self, slices: tuple[slice, slice], pixels: Pixels) -> None:
        stored = pixels.astype(self.dtype, copy=False)
        with self.spill.opened() as file:
            write_stored(file, self.start, self.shape[1], stored, _region(slices))


def _region(slices: tuple[slice, slice]) -> Region:
    rows, columns = slices
    return Region(rows.start, columns.start, rows.stop - rows.start, columns.stop - columns.start)


def write_stored(file: IO[bytes], start: int, width: int, pixels: Pixels, region: Region) -> None:
    """Put a region among uncompressed rows of `width` pixels that begin at byte `start`."""
    runs = np.ascontiguousarray(pixels).reshape(1 if region.width == width else region.height, -1)
    for row, run in enumerate(runs.view(np.uint8), region.top):
        file.seek(start + (row * width + region.left) * pixels[0, 0].nbytes)
        rest = run.data
        while rest:
            rest = rest[file.write(rest) :]


def read_stored(
    file: IO[bytes], start: int, row: tuple[int, int], dtype: np.dtype[np.generic], region: Region
) -> Pixels:
    """A region of uncompressed pixels that begin at byte `start`, in rows of shape `row`.

    Unlike a memory map, this leaves no pages of the file counted against the process.
    """
    width, channels = row
    pixels = np.empty((*region.shape, channels), dtype)
    runs = pixels.reshape(1 if region.width == width else region.height, -1).view(np.uint8)
    for line, run in enumerate(runs, region.top):
        file.seek(start + (line * width + region.left) * channels * dtype.itemsize)
        rest = run.data
        while rest:
            if not (count := file.readinto(rest)):  # type: ignore[attr-defined]
                raise ValueError("the file ends early")
            rest = rest[count:]
    return pixels.astype(dtype.newbyteorder("="), copy=False)


def _room() -> int:
    """Bytes free on a real disk. The usual temporary folder is none on Linux."""
    if sys.platform == "linux" and _folder().startswith(("/tmp", "/dev/shm", "/run")):
        return 0
    try:
        return shutil.disk_usage(_folder()).free
    except OSError:
        return 0


def _folder() -> str:
    chosen = any(name in os.environ for name in ("TMPDIR", "TEMP", "TMP"))
    return _ON_DISK if not chosen and os.access(_ON_DISK, os.W_OK) else tempfile.gettempdir()
