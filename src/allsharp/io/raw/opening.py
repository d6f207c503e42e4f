"""RAW files as frames. Every frame gets the white balance and the colours of the middle one."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL.ExifTags import Base

from allsharp.base.pixels import Pixels
from allsharp.errors import InputError
from allsharp.io import exif, ifd, profiles
from allsharp.io.frames import Frame, check_size
from allsharp.io.guards import blaming, guarded
from allsharp.io.metadata import Metadata
from allsharp.io.raw import container, dng, libraw, opcodes, sensing
from allsharp.io.raw.development import Development
from allsharp.io.spill import Spill, Stored
from allsharp.options.reading import InputOptions
from allsharp.tiles import Region


@dataclass(eq=False)
class _File:
    path: Path
    sizes: Any
    camera: str
    tags: ifd.Directory
    """Those of a DNG."""
    shot: ifd.Directory | None = None
    """What LibRaw understood of its settings, which it tells only once the file is unpacked."""

    @classmethod
    def at(cls, path: Path) -> _File:
        with blaming(path):
            container.check_whole(path)
        with libraw.open_raw(path) as raw:
            check_size((raw.sizes.raw_height, raw.sizes.raw_width), path)
            return cls(path, raw.sizes, container.camera(path), dng.tags_of(path))

    def unpacked(self, read: Callable[[Any], Any]) -> Any:
        with libraw.open_raw(self.path) as raw:
            self.shot = container.settings(raw)
            return read(raw)

    def metadata(self, space: str, icc: bytes) -> Metadata:
        if self.shot is None:
            self.unpacked(lambda raw: None)
        with blaming(self.path):
            return container.metadata(self.path, self.shot or {}, space, icc)


def frames(paths: Sequence[Path], options: InputOptions) -> list[Frame]:
    files, spill = [_File.at(path) for path in paths], Spill()
    model = files[len(files) // 2]
    if options.raw_look != "libraw":
        _check_one_camera(files)
    found, development = model.unpacked(partial(_frames, files, model, options, spill))
    space, is_grey = options.colour_space, found[0].channels == 1
    icc = development.profile if development else profiles.profile(space, grey=is_grey)
    return [
        replace(
            guarded(frame, file.path),
            orientation=libraw.ORIENTATIONS.get(file.sizes.flip, 1),
            metadata=partial(file.metadata, space, icc),
            development=development,
            notice=_undone(file) if development else "",
        )
        for frame, file in zip(found, files, strict=True)
    ]


def _frames(
    files: list[_File], model: _File, options: InputOptions, spill: Spill, raw: Any
) -> tuple[list[Frame], Development | None]:
    """`raw` is the open `model`, which need not be unpacked again."""
    gains = libraw.white_balance(raw, options)
    if options.raw_look == "libraw" or raw.num_colors != 3 or b"RGB" not in raw.color_desc:
        return _whole(files, model, spill, lambda _, r: libraw.developed(r, gains, options)), None
    from_xyz, to_srgb = libraw.matrices(raw)
    balance = np.divide(gains[:3], min(gains[:3]))
    baseline = float(np.clip(exif.number(model.tags, Base.BaselineExposure), -4, 8))
    tags = dng.colour_tags(model.tags, model.camera, from_xyz, 1 / balance)
    development = Development(balance, to_srgb, baseline, options, tags)
    if libraw.bayer_cell(raw, model.path) is None:
        found = _whole(files, model, spill, lambda f, r: sensing.pixels(r, f.tags, development))
        return found, development
    mosaics = [_Mosaic(file, development, spill) for file in files]
    mosaics[files.index(model)].keep(raw)
    return [mosaic.frame for mosaic in mosaics], development


def _whole(
    files: list[_File], model: _File, spill: Spill, develop: Callable[[_File, Any], Pixels]
) -> list[Frame]:
    """Frames that LibRaw demosaics, each once. Only that shows the size of an unusual sensor."""
    sized: dict[tuple[int, ...], Frame] = {}
    found: dict[_File, Frame] = {}
    for file in dict.fromkeys((model, *files)):
        decode = partial(_decoded, file, develop)
        size = (file.sizes.height, file.sizes.width, *sensing.shown_area(file.sizes, file.tags))
        if size in sized:
            frame = replace(sized[size], name=str(file.path), decode=decode, crop=None)
            found[file] = spill.once(guarded(frame, file.path))
        else:
            found[file] = sized[size] = _stored(str(file.path), decode(1), spill)
    return [found[file] for file in files]


def _decoded(file: _File, develop: Callable[[_File, Any], Pixels], scale: int) -> Any:
    return file.unpacked(partial(develop, file))


def _stored(name: str, pixels: Pixels, spill: Spill) -> Frame:
    height, width, channels = pixels.shape
    read = spill.store(pixels)
    return Frame(name, (height, width), channels, pixels.dtype, lambda _: read(None), crop=read)


class _Mosaic:
    """A Bayer frame. It is unpacked once and kept as its samples, and demosaiced at each use."""

    def __init__(self, file: _File, development: Development, spill: Spill) -> None:
        self._file, self._development, self._spill = file, development, spill
        self._whole = Region(0, 0, *sensing.shown_area(file.sizes, file.tags).shape)
        self._lock = threading.Lock()
        self._kept: tuple[Stored, Pixels] | None = None

    @property
    def frame(self) -> Frame:
        name, shape, dtype = str(self._file.path), self._whole.shape, np.dtype(np.uint16)
        return Frame(name, shape, 3, dtype, self._decode, crop=self._crop, fresh=True, reduces=True)

    def keep(self, raw: Any) -> tuple[Pixels, Pixels]:
        if (cell := libraw.bayer_cell(raw, self._file.path)) is None:
            raise InputError(
                f"{self._file.path}: is another kind of RAW than the other frames; leave it out"
            )
        samples, colours = sensing.mosaic(raw, cell, self._file.tags, self._development)
        self._kept = self._spill.store(samples), colours
        return samples, colours

    def _samples(self, region: Region) -> tuple[Pixels, Pixels]:
        with self._lock:
            if self._kept is None:
                samples, colours = self._file.unpacked(self.keep)
                return np.ascontiguousarray(samples[region.slices]), colours
        read, colours = self._kept
        return read(region), colours

    def _decode(self, scale: int) -> Pixels:
        if scale % 2:
            return self._crop(self._whole)
        from allsharp.io.raw import kernels

        out = np.empty((self._whole.height // scale, self._whole.width // scale, 3), np.uint16)
        kernels.reduce(*self._samples(self._whole), scale, out)
        return out

    def _crop(self, region: Region) -> Pixels:
        from allsharp.io.raw.demosaic import REACH, demosaic

        around = region.grown(REACH, within=self._whole)
        samples, colours = self._samples(around)
        cell = np.roll(colours, (-around.top, -around.left), (0, 1))
        return demosaic(samples, cell, region.moved(-around.top, -around.left))


def _check_one_camera(files: list[_File]) -> None:
    usual = Counter(file.camera for file in files).most_common(1)[0][0]
    for file in files:
        if file.camera != usual:
            raise InputError(
                f"{file.path}: is from another camera ({file.camera}) than the other frames "
                f"({usual}); leave it out"
            )


def _undone(file: _File) -> str:
    with blaming(file.path):
        faults = " and ".join(opcodes.left_undone(file.tags))
    return faults and f"its corrections for the lens's {faults} are not applied; use your editor's"
