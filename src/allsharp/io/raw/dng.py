"""DNG: the tags that describe a camera, and writing a sensor's values with them."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import numpy as np
import tifffile
from PIL.ExifTags import Base

from allsharp.base.pixels import Doubles, Pixels
from allsharp.base.workers import Workers
from allsharp.io import exif, ifd, tiff_writing
from allsharp.io.metadata import Metadata
from allsharp.tiles import Region

PREVIEW_SIDE = 1024
CFA_PATTERN = 33422  # Pillow has that name for the tag of Exif

_CFA, _LINEAR_RAW, _D65, _SRGB_PREVIEW = 32803, 34892, 21, 2
_TILE = 256
_OF_THE_SENSOR = {Base.PhotometricInterpretation, Base.NewSubfileType, Base.ActiveArea,
                  Base.DefaultCropOrigin, Base.DefaultCropSize, Base.OpcodeList2,
                  Base.OpcodeList3}  # fmt: skip
_LOOK_ENCODINGS, _EXPOSURE_OFFSET, _BLACK_RENDER = (51107, 51108), 51109, 51110
# The calibration and the embedded profile, which hold for any picture from that camera.
_OF_THE_CAMERA = {Base.UniqueCameraModel, Base.ColorMatrix1, Base.ColorMatrix2,
                  Base.CameraCalibration1, Base.CameraCalibration2, Base.AnalogBalance,
                  Base.CalibrationIlluminant1, Base.CalibrationIlluminant2, Base.ForwardMatrix1,
                  Base.ForwardMatrix2, Base.BaselineExposure, Base.BaselineNoise,
                  Base.BaselineSharpness, Base.LinearResponseLimit,
                  Base.CameraCalibrationSignature, Base.ProfileCalibrationSignature,
                  Base.ProfileName, Base.ProfileHueSatMapDims, Base.ProfileHueSatMapData1,
                  Base.ProfileHueSatMapData2, Base.ProfileToneCurve, Base.ProfileEmbedPolicy,
                  Base.ProfileCopyright, Base.ProfileLookTableDims, Base.ProfileLookTableData,
                  *_LOOK_ENCODINGS, _EXPOSURE_OFFSET, _BLACK_RENDER}  # fmt: skip
_MOST_PARTS = 16


def tags_of(path: Path) -> ifd.Directory:
    """Those of a DNG's camera and of its main picture. Other RAW files have none."""
    wanted = {Base.DNGVersion, Base.SubIFDs, *_OF_THE_CAMERA, *_OF_THE_SENSOR}.__contains__
    with path.open("rb") as file:
        layout, first = exif.start(file) or (ifd.Layout(), 0)
        main = ifd.read(file, first, layout, wanted)
        if Base.DNGVersion not in main:
            return {}
        places = main.get(Base.SubIFDs, ifd.ABSENT).numbers[:_MOST_PARTS]
        for part in (main, *(ifd.read(file, int(place), layout, wanted) for place in places)):
            is_sensed = exif.number(part, Base.PhotometricInterpretation) in (_CFA, _LINEAR_RAW)
            if is_sensed and not exif.number(part, Base.NewSubfileType):
                return {code: main[code] for code in main.keys() & _OF_THE_CAMERA} | part
    return {}


def colour_tags(
    own: ifd.Directory, camera: str, from_xyz: Doubles, neutral: Doubles
) -> ifd.Directory:
    """A DNG's `own` where it has them, and else what LibRaw knows of the camera."""
    tags: ifd.Directory = {
        Base.UniqueCameraModel: ifd.text(camera),
        Base.ColorMatrix1: ifd.fractions(ifd.SIGNED_RATIONAL, *from_xyz.flat),
        Base.CalibrationIlluminant1: ifd.whole(ifd.SHORT, _D65),
    }
    tags |= {code: own[code] for code in own.keys() & _OF_THE_CAMERA if own[code].is_defined}
    tags[Base.AsShotNeutral] = ifd.fractions(ifd.RATIONAL, *(neutral / neutral[1]))
    return tags


def levels(black: int, white: int, samples: int) -> ifd.Directory:
    return {
        Base.BlackLevel: ifd.whole(ifd.SHORT, *[black] * samples),
        Base.WhiteLevel: ifd.whole(ifd.SHORT, *[white] * samples),
    }


def write(
    file: IO[bytes],
    read: tiff_writing.Read,
    shape: tuple[int, int, int],
    *,
    camera: ifd.Directory,
    sensor: ifd.Directory,
    preview: Pixels,
    metadata: Metadata,
    compressed: bool,
    threads: int | None = 1,
) -> None:
    """uint16 values of (H, W, 3) `shape`, or a mosaic of (H, W, 1), behind an 8-bit sRGB preview.

    The tags of the `camera` go with the preview, and those of the `sensor` with the values.
    """
    main = {
        Base.DNGVersion: ifd.whole(ifd.BYTE, 1, 4, 0, 0),
        Base.DNGBackwardVersion: ifd.whole(ifd.BYTE, 1, 1, 0, 0),
        Base.PreviewColorSpace: ifd.whole(ifd.LONG, _SRGB_PREVIEW),
    }
    with Workers(threads) as workers, tifffile.TiffWriter(file, byteorder="<", ome=False) as writer:
        writer.write(
            preview,
            photometric="rgb",
            rowsperstrip=len(preview),
            subfiletype=1,
            subifds=1,
            metadata=None,
            **tiff_writing.described(metadata, main | camera),
        )
        plain = tiff_writing.Packing(shape, np.dtype(np.uint16), "none")
        lossless = {"compression": "jpeg", "tile": (_TILE, _TILE), "bitspersample": 16}
        writer.write(
            _tiles(read, shape, workers) if compressed else plain.segments(read, workers),
            shape=shape if shape[2] > 1 else shape[:2],
            dtype=np.uint16,
            photometric=_LINEAR_RAW if shape[2] > 1 else _CFA,
            planarconfig="contig" if shape[2] > 1 else None,
            extrasamples=False,  # all three are colours
            software=False,
            metadata=None,
            extratags=tiff_writing.extra_tags(
                sensor | {Base.NewSubfileType: ifd.whole(ifd.LONG, 0)}
            ),
            **(lossless if compressed else plain.settings),
        )
    tiff_writing.attach(file, [(0, metadata)])
    file.seek(0)
    with tifffile.TiffFile(file) as written:
        place = written.pages.first.tags[Base.SubIFDs].offset
    file.seek(place + 2)  # tifffile gives that tag the type IFD, where DNG asks for LONG
    file.write(ifd.LONG.to_bytes(2, "little"))


def encode(values: Pixels, **described: Any) -> bytes:
    """Of (H, W, C) values, with the keywords of `write`."""
    stream, (height, width, samples) = BytesIO(), values.shape
    write(stream, lambda region: values[region.slices], (height, width, samples), **described)
    return stream.getvalue()


def _tiles(read: tiff_writing.Read, shape: tuple[int, ...], workers: Workers) -> Iterator[bytes]:
    """In lossless JPEG, the one compression of whole numbers that every reader of DNG knows."""
    import imagecodecs

    def packed(pixels: Pixels) -> bytes:
        padded = np.pad(pixels, [(0, _TILE - side) for side in pixels.shape[:2]] + [(0, 0)], "edge")
        return bytes(imagecodecs.jpeg_encode(padded, lossless=True, predictor=1, bitspersample=16))

    for strip in Region(0, 0, *shape[:2]).strips(_TILE):
        band = read(strip)
        yield from workers.map(packed, np.split(band, range(_TILE, shape[1], _TILE), axis=1))
