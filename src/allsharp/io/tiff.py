"""TIFF, with one frame or many."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from PIL.ExifTags import Base
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from allsharp.base.pixels import Pixels, quantise, rescale
from allsharp.errors import InputError
from allsharp.io import exif, tiff_calibration
from allsharp.io.cmyk import cmyk_to_rgb
from allsharp.io.frames import MAX_FRAMES, Frame
from allsharp.io.guards import RawFile, VolumeFile
from allsharp.io.metadata import Metadata, gather
from allsharp.io.tiff_pages import has_cheap_regions, page_at, page_offsets, read_region
from allsharp.tiles import Region

_READABLE = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE,
             PHOTOMETRIC.SEPARATED)  # fmt: skip
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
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


def is_colour(page: tifffile.TiffPage) -> bool:
    coloured = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    return (
        coloured and page.samplesperpixel in (3, 4) and len(_samples(page)) == page.samplesperpixel
    )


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
    if inks and page.samplesperpixel - len(page.extrasamples) != 4:
        raise InputError(f"{name}: inks other than CMYK are not supported; export it as RGB")
    if (
        page.dtype.kind not in "buif"
        or page.imagedepth > 1
        or isinstance(page.bitspersample, tuple)
    ):
        raise InputError(f"{name}: is not a plain picture; export it as RGB or grey")
    channels, dtype = len(_samples(page)), page.dtype
    left_out = page.samplesperpixel - channels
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
        independent=_is_grey(page) and bool(page.extrasamples) and not _has_alpha(page),
        pixel_size=tiff_calibration.pixel_size(page),
        bits=tiff_calibration.bits(page),
        notice="its extra channels, such as saved selections, are left out" * (left_out > 0),
    )


def _decode(path: Path, offset: int, region: Region) -> Pixels:
    with page_at(path, offset) as page:
        pixels = read_region(page, region)
        if len(used := _samples(page)) < page.samplesperpixel:
            pixels = np.take(pixels, used, axis=2)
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
        alphas = [kind for kind in page.extrasamples if kind in _ALPHAS]
        if alphas[:1] == [EXTRASAMPLE.ASSOCALPHA] and pixels.shape[2] == (
            2 if _is_grey(page) else 4
        ):
            opacity = pixels[..., -1:] / np.float32(1 if pixels.dtype.kind == "f" else top)
            straight = pixels[..., :-1] / np.where(opacity > 0, opacity, 1)
            pixels[..., :-1] = quantise(straight, pixels.dtype)
        return pixels


def metadata(path: Path, offset: int) -> Metadata:
    with page_at(path, offset) as page, path.open("rb") as file:
        tags = exif.read(file, offset)
        if page.parent.is_imagej or page.parent.is_ome:  # in a unit of their own
            tags = exif.with_density(tags, None)
        if page.flags - {"uniform", "shaped"}:  # it is some program's notes, not a caption
            tags[exif.MAIN].pop(Base.ImageDescription, None)
        return gather(path, tags, icc=page.iccprofile, grey=_is_grey(page))


def _samples(page: tifffile.TiffPage) -> list[int]:
    """Those that are used: all of grey ones, and of the others the colours and one alpha."""
    every = list(range(page.samplesperpixel))
    if _is_grey(page):
        return every
    first = max(len(every) - len(page.extrasamples), 1)
    alphas = [first + n for n, kind in enumerate(page.extrasamples) if kind in _ALPHAS]
    return every[:first] + alphas[:1]


def _is_grey(page: tifffile.TiffPage) -> bool:
    return page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)


def _has_alpha(page: tifffile.TiffPage) -> bool:
    """Whether it has just one extra sample, and that is alpha."""
    return len(page.extrasamples) == 1 and page.extrasamples[0] in _ALPHAS
