"""The pictures that are kept, as against those that are only shown: their type and metadata."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.io import exif, writing
from allsharp.io.levels import Span
from allsharp.io.metadata import Metadata
from allsharp.io.xmp import Packet
from allsharp.options import Encoding
from allsharp.output import negative
from allsharp.output.layers import Read, gathered
from allsharp.output.sources import Sources
from allsharp.tiles import Region


@dataclass(frozen=True)
class Keeper:
    """For the result of one stack, its slabs and its aligned frames."""

    sources: Sources
    metadata: Metadata
    """That of the reference frame."""
    method: str
    encoding: Encoding

    def described(self, count: int | None) -> Metadata:
        """For a picture that was fused from `count` frames; None for one that is only aligned."""
        frames = self.sources.frames
        metadata = frames.developed_metadata(self.metadata)
        own = {"xmp:CreatorTool": [exif.SOFTWARE]}
        if count:
            own["allsharp:FocusStack"] = ["True"]
            own |= {"allsharp:FrameCount": [str(count)], "allsharp:Method": [self.method]}
        # Catalogues show a stack as its first frame, so that one is often the only one described.
        first = frames[min(self.sources.survey.alignment.order)].metadata()
        packet = Packet.parse(first.xmp) | Packet.parse(metadata.xmp) | Packet.of(own)
        metadata = replace(metadata, xmp=packet.encode()).chosen(self.encoding.metadata)
        return metadata.fitted(frames.profiled).calibrated(frames.upright_pixel_size)

    def reader(self, path: Path, read: Read, span: Span | None = None) -> Read:
        """`read`, developed and in the type for `path`. By default, `span` is the stack's own."""
        frames, dtype = self.sources.frames, self._type(path)

        def developed(region: Region) -> Pixels:
            return frames.developed(read(region))

        if dtype == frames.dtype:
            return developed
        levels, alpha = span or frames.span, frames.roles[-1] == "alpha"
        return lambda region: writing.converted(developed(region), levels, dtype, alpha=alpha)

    def write(self, path: Path, file: Path, read: Read, whole: Region, count: int | None) -> None:
        """Put into `file` what belongs at `path`. A TIFF is never whole in memory."""
        frames, metadata = self.sources.frames, self.described(count)
        if negative.is_dng(path):
            threads = self.sources.budget.threads
            negative.check(path, frames, self.encoding)
            packed = self.encoding.compression not in ("auto", "none")
            negative.write(file, read, whole, frames, metadata, compressed=packed, threads=threads)
            return
        read = self.reader(path, read)
        if writing.check_picture_format(path) != "tiff":
            is_converted = self._type(path) != frames.dtype
            picture = gathered(read, whole) if is_converted else read(whole)
            file.write_bytes(writing.encode_for(path, picture, metadata, self.encoding))
            return
        self._write_tiff(path, file, [read], whole, metadata)

    def write_whole(self, path: Path, file: Path, picture: Pixels, count: int | None) -> None:
        pixels = np.atleast_3d(picture)
        self.write(path, file, lambda at: pixels[at.slices], Region(0, 0, *pixels.shape[:2]), count)

    def write_pages(self, path: Path, file: Path, reads: Sequence[Read], whole: Region) -> None:
        """Aligned frames as one TIFF."""
        pages = [self.reader(path, read) for read in reads]
        self._write_tiff(path, file, pages, whole, self.described(None))

    def _write_tiff(
        self, path: Path, file: Path, pages: list[Read], whole: Region, metadata: Metadata
    ) -> None:
        from allsharp.io import tiff_writing

        frames = self.sources.frames
        with file.open("w+b") as stream:
            tiff_writing.write(
                stream,
                pages,
                (*whole.shape, len(frames.roles)),
                self._type(path),
                metadata,
                self.encoding.compression,
                independent=frames.roles[0] == "independent",
                threads=self.sources.budget.threads,
            )

    def _type(self, path: Path) -> np.dtype[Any]:
        return writing.stored_type(path, self.sources.frames.dtype, self.encoding.bits)
