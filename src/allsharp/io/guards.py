"""Whatever goes wrong in a decoder becomes one line that names the file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.errors import AllsharpError, InputError, is_out_of_memory
from allsharp.io.frames import Frame
from allsharp.io.metadata import Metadata
from allsharp.tiles import Region

# Decoders have no common type for a valid file that they cannot read, but they use these words.
_NOT_SUPPORTED = re.compile(
    r"unsupported|not (yet )?(supported|implemented)|cannot handle|requires the|not a known"
    r"|no decod(er|ing)|was omitted at compile",
    re.IGNORECASE,
)


class RawFile(InputError):
    """A TIFF that holds a camera's sensor data."""

    is_result = False


class VolumeFile(InputError):
    """A TIFF whose pages lie on named axes, or are too many to list one by one."""

    is_result = False


@contextmanager
def blaming(name: object) -> Iterator[None]:
    try:
        yield
    except AllsharpError, MemoryError:
        raise
    except Exception as error:  # each decoder has error types of its own
        if is_out_of_memory(error):
            raise MemoryError from error
        if isinstance(error, OSError) and error.strerror and error.filename:
            raise InputError(f"{name}: {error.strerror}; check the path") from error
        text = error.args[0] if error.args else ""
        text = text.decode(errors="replace") if isinstance(text, bytes) else str(error)
        reason = " ".join(text.split())[:200] or type(error).__name__
        if isinstance(error, NotImplementedError) or _NOT_SUPPORTED.search(reason):
            raise InputError(
                f"{name}: is of a kind that is not supported ({reason}); export it as a plain TIFF"
            ) from error
        raise InputError(f"{name}: is damaged ({reason}); replace it or leave it out") from error


def guarded(frame: Frame, path: Path | None) -> Frame:
    """The frame with its pixels checked against its header, and its errors named."""

    def checked(pixels: Pixels, shape: tuple[int, int] | None) -> Pixels:
        pixels = np.atleast_3d(pixels)
        size_fits = shape in (None, pixels.shape[:2])
        if not size_fits or (pixels.shape[2], pixels.dtype) != (frame.channels, frame.dtype):
            raise ValueError("its pixels do not match its header")
        return pixels

    def decode(scale: int) -> Pixels:
        with blaming(frame.name):
            return checked(frame.decode(scale), frame.shape if scale == 1 else None)

    def crop(region: Region) -> Pixels:
        assert frame.crop
        with blaming(frame.name):
            return checked(frame.crop(region), region.shape)

    def metadata() -> Metadata:
        with blaming(frame.name):
            return frame.metadata()

    return replace(
        frame, path=path, decode=decode, crop=crop if frame.crop else None, metadata=metadata
    )


def check_length(path: Path, least: float) -> None:
    """Refuse a file that is too short for what its header claims, before memory is taken."""
    if path.stat().st_size < least:
        raise ValueError("the file ends early")
