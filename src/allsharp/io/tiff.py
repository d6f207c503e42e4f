"""TIFF, with one frame or many."""

import re
import struct
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import IFD, Base
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from allsharp.base.pixels import Pixels, quantise, rescale
from allsharp.errors import InputError
from allsharp.io import exif
from allsharp.io.cmyk import cmyk_to_rgb
from allsharp.io.frames import MAX_FRAMES, Frame, Metadata
from allsharp.io.guards import RawFile, VolumeFile
from allsharp.io.tiff_pages import has_cheap_regions, page_at, page_offsets, read_region
from allsharp.tiles import Region

_TEXT_TAGS = (Base.ImageDescription, Base.Make, Base.Model, Base.DateTime, Base.Artist,
              Base.Copyright)  # fmt: skip
_READABLE = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE,
             PHOTOMETRIC.SEPARATED)  # fmt: skip
_SENSOR_DATA = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_PLANE_COUNT = re.compile(r"""Size[ZT]=["'](?!1["'])|<(\w+:)?BinaryOnly""")


def frames(path: Path) -> list[Frame]:
    with tifffile.TiffFile(path) as file:
        if _is_raw(file):
            raise RawFile(f"{path}: is a RAW file among other pictures; leave it out")
        count = len(page_offsets(file))
        if count > MAX_FRAMES or _has_axes(file, count):
            error = VolumeFile(f"{path}: holds a whole stack; stack it by itself")
            error.is_result = exif.is_own(file.pages.first.software)
            raise error
        pages = [page.aspage() for page in file.pages]
        if len(pages) != count:
            raise ValueError("some of its pages cannot be read")
        pages = [page for page in pages if not page.is_reduced and not page.is_mask] or pages[:1]
        return [
            _frame(path, page, f"{path} page {number}" if len(pages) > 1 else str(path))
            for number, page in enumerate(pages, 1)
        ]


def encode(picture: Pixels, icc: bytes | None, tags: Image.Exif | None) -> bytes:
    tags = Image.Exif() if tags is None else tags
    channels = picture.shape[2]
    directories = {code: tags.get_ifd(code) for code in (IFD.Exif, IFD.GPSInfo) if code in tags}
    extra: list[Any] = [
        (code, "s", 0, str(tags[code]).encode("latin-1", "replace"), True)
        for code in _TEXT_TAGS
        if tags.get(code) and code != Base.ImageDescription
    ]
    # tifffile refuses pointer tags, so their neighbours in the sort order stand in for them.
    extra += [(code - 1, "I", 1, 0, True) for code in directories]
    density = [float(tags.get(code, 0)) for code in (Base.XResolution, Base.YResolution)]
    has_density = all(0 < value < 2**31 for value in density)
    stream = BytesIO()
    tifffile.imwrite(
        stream,
        picture[..., 0] if channels == 1 else picture,
        photometric="rgb" if channels in (3, 4) else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        extrasamples=["unassalpha"] if channels in (2, 4) else None,
        byteorder="<",
        iccprofile=icc,
        software=tags.get(Base.Software, False),
        description=str(tags.get(Base.ImageDescription, "")).encode("latin-1", "replace") or None,
        resolution=(density[0], density[1]) if has_density else None,
        resolutionunit=(3 if tags.get(Base.ResolutionUnit) == 3 else 2) if has_density else None,
        metadata=None,
        extratags=extra,
    )
    for code, directory in directories.items():
        _append_directory(stream, code, directory)
    return stream.getvalue()


def _append_directory(stream: BytesIO, code: int, tags: dict[int, Any]) -> None:
    stream.seek(0)
    with tifffile.TiffFile(stream) as file:
        placeholder, big = file.pages.first.tags[code - 1], file.is_bigtiff
    stream.seek(0)
    directory = TiffImagePlugin.ImageFileDirectory_v2(stream.read(16 if big else 8), group=code)
    directory.update(tags)
    stream.write(b"\0" * (stream.seek(0, 2) % 2))
    offset = stream.tell()
    stream.write(directory.tobytes(offset))
    stream.seek(placeholder.offset)
    stream.write(struct.pack("<HHQQ" if big else "<HHII", code, 16 if big else 4, 1, offset))


def is_colour(page: tifffile.TiffPage) -> bool:
    coloured = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    return coloured and page.samplesperpixel in (3, 4)


def _is_raw(file: tifffile.TiffFile) -> bool:
    """Many RAW files are TIFF inside, and their first page is only a preview."""
    first = file.pages.first
    file.filehandle.seek(8)
    if file.filehandle.read(3) == b"CR\x02" or first.is_dng:
        return True
    hidden = (first.pages or ()) if first.is_reduced else ()
    return any(page.aspage().photometric in _SENSOR_DATA for page in (first, *hidden))


def _has_axes(file: tifffile.TiffFile, pages: int) -> bool:
    """Whether it is more than one picture, or one row of unlabelled pages."""
    first = file.pages.first
    if file.is_ome:
        notes = first.description
        return pages > 1 or notes.count("<TiffData") > 1 or bool(_PLANE_COUNT.search(notes))
    if not first.flags - {"uniform"}:
        return False
    series = file.series[0]
    beyond = "".join(axis for axis in series.axes if axis not in "YXS")
    if file.is_imagej and (file.imagej_metadata or {}).get("images", 1) > series.size // first.size:
        raise ValueError("the file ends early")
    if series.size == first.size and "Z" not in beyond:
        return False
    return beyond not in ("I", "Q") or series.size > pages * first.size


def _frame(path: Path, page: tifffile.TiffPage, name: str) -> Frame:
    ycbcr_jpeg = page.photometric == PHOTOMETRIC.YCBCR and page.compression in (6, 7)
    inks = page.photometric == PHOTOMETRIC.SEPARATED
    if not (page.photometric in _READABLE or ycbcr_jpeg) or page.dtype is None:
        raise InputError(f"{name}: its colour space cannot be read; export it as RGB or grey")
    if page.dtype.kind not in "buif" or page.imagedepth > 1:
        raise InputError(f"{name}: is not a plain picture; export it as RGB or grey")
    channels, dtype = page.samplesperpixel, page.dtype
    if page.photometric == PHOTOMETRIC.PALETTE and not page.parent.is_imagej:
        channels, dtype = 3, np.dtype(np.uint8)
    elif inks or page.bitspersample < 8:
        channels, dtype = channels - inks, np.dtype(np.uint8)
    crop = partial(_decode, path, page.offset)
    whole = Region(0, 0, page.imagelength, page.imagewidth)
    return Frame(
        name,
        whole.shape,
        channels,
        dtype,
        lambda scale: crop(whole),
        partial(metadata, path, page.offset),
        orientation=exif.valid_orientation(page.tags.valueof(Base.Orientation)),
        is_result=exif.is_own(page.software),
        crop=crop if has_cheap_regions(page) else None,
        packed=page.compression != tifffile.COMPRESSION.NONE,
    )


def _decode(path: Path, offset: int, region: Region) -> Pixels:
    with page_at(path, offset) as page:
        pixels = read_region(page, region)
        top = 2**page.bitspersample - 1
        # An ImageJ palette is a display setting; the values are the measurement.
        if page.photometric == PHOTOMETRIC.PALETTE and not page.parent.is_imagej:
            palette = np.asarray(page.colormap).T
            return rescale(palette, (0, 65535 if palette.max() > 255 else 255), np.uint8)[
                pixels[..., 0].astype(np.intp)
            ]
        if page.photometric == PHOTOMETRIC.SEPARATED or page.bitspersample < 8:
            pixels, top = rescale(pixels, (0, top), np.uint8), 255
        if page.photometric == PHOTOMETRIC.SEPARATED:
            inks = Image.frombytes("CMYK", pixels.shape[1::-1], pixels[..., :4].tobytes())
            return np.dstack((cmyk_to_rgb(inks, page.iccprofile), pixels[..., 4:]))
        if page.photometric == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":
            pixels[..., 0] = top - pixels[..., 0]
        if page.extrasamples == (EXTRASAMPLE.ASSOCALPHA,):
            opacity = pixels[..., -1:] / np.float32(1 if pixels.dtype.kind == "f" else top)
            straight = pixels[..., :-1] / np.where(opacity > 0, opacity, 1)
            pixels[..., :-1] = quantise(straight, pixels.dtype)
        return pixels


def metadata(path: Path, offset: int) -> Metadata:
    with page_at(path, offset) as page, path.open("rb") as file, exif.forgiving():
        tags = Image.Exif()
        tags.bigtiff, tags.endian = page.parent.is_bigtiff, page.parent.byteorder
        tags.load_from_fp(file, offset)
        if tags.get(Base.ResolutionUnit) == 1:  # no unit: the numbers say nothing
            for code in (Base.XResolution, Base.YResolution, Base.ResolutionUnit):
                tags.pop(code, None)
        return Metadata(page.iccprofile, exif.camera_tags(tags))
    return Metadata()
