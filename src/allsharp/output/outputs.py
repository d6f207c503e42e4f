"""Which files a run is to write, and whether they can hold its result."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from allsharp import io
from allsharp.base.files import folded
from allsharp.errors import InputError, OutputError
from allsharp.fusion.memory import Budget
from allsharp.io import ome
from allsharp.io.calibration import Channel
from allsharp.io.discovery import TIFFS
from allsharp.io.frames import Frames
from allsharp.io.orientation import upright_shape
from allsharp.io.writing import stored_type
from allsharp.options.extras import EXTRA_FORMATS, Extras, format_of
from allsharp.output import negative
from allsharp.output.layers import index_type

LAYERS = ("picture", "depth", "confidence", "index")
RELIEF_SIDES = {"mesh": 4096, "stereo": 4096, "rocking": 1024}
"""A picture with a longer side is reduced for these."""

_RELIEF_BYTES = {"mesh": 30, "stereo": 50, "rocking": 130}  # for each pixel, as reduced
_TO_OME = "write a .ome.tif or .ome.zarr"


@dataclass(frozen=True)
class Outputs(Extras):
    """The files to write; see `Result.save`. Either all of them appear, or none."""

    picture: Path

    @property
    def paths(self) -> dict[str, Path]:
        named = ((name, getattr(self, name)) for name in ("picture", *EXTRA_FORMATS))
        return {name: path for name, path in named if path}

    @property
    def has_page(self) -> bool:
        return self.report is not None and self.report.suffix.lower() == ".html"

    def check(
        self,
        stacks: Sequence[Frames],
        budget: Budget,
        *,
        exact: bool,
        overwrite: bool,
        inputs: Iterable[Path],
    ) -> None:
        """Refuse what could not be written. `exact` values must survive their format."""
        inputs, seen = tuple(inputs), set()
        if self.scale_bar:
            self._check_scale_bar(stacks)
        for name, path in self.paths.items():
            if self.is_ome(name, stacks):
                planes = [self.plane_of(name, frames) for frames in stacks]
                ome.check_output(path, planes, overwrite=overwrite, inputs=inputs)
            else:
                self._check_format(name, path, stacks, exact=exact)
                io.check_output(path, overwrite=overwrite, inputs=inputs)
                otherwise = f", or {_TO_OME}" if name in LAYERS else ""
                budget.check(self._bytes(name, stacks[0]), f"writing {path}", otherwise)
            if (key := folded(str(path.resolve()))) in seen:
                raise OutputError(f"{path}: is named for two outputs; give each its own file")
            seen.add(key)

    def is_ome(self, name: str, stacks: Sequence[Frames]) -> bool:
        """A plain .tif is OME inside where it comes from a microscope's file or needs axes."""
        path, frames = self.paths[name], stacks[0]
        if name not in LAYERS or (name == "picture" and self.scale_bar):
            return False
        if ome.is_ome(path) or not _is_tiff(path):
            return ome.is_ome(path)
        calibration = frames.calibration
        several_maps = name == "index" and frames.decides_apart
        described = calibration.z_labelled or calibration.channels or several_maps
        if name != "picture":  # OME names the unit of its values
            return bool(len(stacks) > 1 or described or calibration.pixel_size)
        fits = self.bits or ome.fits_tiff(frames.dtype)
        return bool(len(stacks) > 1 or (described and fits))

    def plane_of(self, name: str, frames: Frames, *, exact: bool = False) -> ome.Plane:
        """The header of one of `LAYERS`, uncropped."""
        plane = replace(
            ome.Plane.of(frames),
            shape=upright_shape(frames.shape, frames.orientation),
            calibration=replace(frames.calibration, pixel_size=frames.upright_pixel_size),
        )
        if name == "picture":
            if frames.development:
                plane = replace(plane, icc=frames.development.developed_profile)
            return replace(plane, dtype=np.dtype(f"uint{self.bits}")) if self.bits else plane
        titles = {"depth": "height (um)" if frames.z_positions else "height (planes)"}
        dtype = index_type(frames) if name == "index" else np.dtype(np.float32)
        channels: tuple[Channel, ...] = (Channel(titles.get(name, name)),)
        if name == "index" and exact and frames.decides_apart:
            channels = tuple(Channel(f"index of {each.name}") for each in frames.channels)
        return replace(plane, dtype=dtype, channels=channels, is_colour=False, icc=None)

    def _bytes(self, name: str, frames: Frames) -> float:
        """What writing it in one piece takes, with the result that is held meanwhile."""
        pixels, channels = math.prod(frames.shape), len(frames.roles)
        if name in RELIEF_SIDES:
            shrunk = pixels / reduction(frames.shape, name) ** 2
            return shrunk * (_RELIEF_BYTES[name] + channels * frames.dtype.itemsize) + 100e6
        if name == "report":
            return 0  # its page shows the picture reduced, and reads it piece by piece
        if (
            name in LAYERS
            and (_is_tiff(self.paths[name]) or negative.is_dng(self.paths[name]))
            and not (name == "picture" and self.scale_bar)
        ):
            return 0  # it is written piece by piece
        narrowed = frames.dtype != np.uint8 or self.bits is not None
        picture = channels * (4 * frames.dtype.itemsize + 8 * narrowed) + 24 * self.scale_bar
        return pixels * (picture if name == "picture" else 24)

    def _check_scale_bar(self, stacks: Sequence[Frames]) -> None:
        if negative.is_dng(self.picture):
            raise OutputError(
                f"{self.picture}: cannot hold a scale bar; write a .png, .jpg or .tif"
            )
        if ome.is_ome(self.picture):
            raise OutputError(
                f"{self.picture}: is for measuring, and a scale bar would cover values; "
                "write a .png, .jpg or .tif"
            )
        if not (size := stacks[0].upright_pixel_size):
            name = stacks[0].paths[0] if stacks[0].paths else "the array"
            raise InputError(f"{name}: states no pixel size for a scale bar; give --pixel-size")
        from allsharp.output.relief import scale_bar

        shape = upright_shape(stacks[0].shape, stacks[0].orientation)
        scale_bar.measure(shape, size[1], self.scale_bar_length)

    def _check_format(
        self, name: str, path: Path, stacks: Sequence[Frames], *, exact: bool
    ) -> None:
        frames, suffix = stacks[0], path.suffix.lower()
        if name not in LAYERS and not format_of(path.name, EXTRA_FORMATS[name]):
            endings = " or ".join(f".{ending}" for ending in EXTRA_FORMATS[name])
            raise OutputError(f"{path}: is no kind of {name}; end the name in {endings}")
        if len(stacks) > 1 and suffix != ".json":
            remedy = _TO_OME if name in LAYERS else "leave it out, or use allsharp batch"
            if name == "picture" and self.scale_bar:
                remedy = "use allsharp batch, which draws a figure of each"
            raise OutputError(
                f"{path}: cannot hold all {len(stacks)} stacks of the input; {remedy}"
            )
        if name not in LAYERS:
            return
        values = name == "picture" and not self.scale_bar
        if values and negative.is_dng(path):
            negative.check(path, frames, self)
            return
        kind = io.check_picture_format(path, (*frames.shape, len(frames.roles) if values else 1))
        if name == "picture":
            stored_type(path, frames.dtype, self.bits)
        if kind == "tiff" or not (values or name == "index"):
            return
        plane = self.plane_of(name, frames, exact=exact)
        if name == "index" and len(plane.channels) > 1:
            raise OutputError(
                f"{path}: {kind.upper()} cannot hold an index for each channel; "
                "write a .tif, or pass --focus-channel"
            )
        if values and frames.roles[0] == "independent" and len(frames.roles) > 1:
            raise OutputError(
                f"{path}: {kind.upper()} cannot hold {len(frames.roles)} separate channels; "
                f"{_TO_OME}, or pass --scale-bar for a figure"
            )
        is_exact = exact and self.bits is None if values else True  # --bits gives leave to narrow
        if is_exact and (kind == "jpeg" or plane.dtype not in (np.uint8, np.uint16)):
            raise OutputError(
                f"{path}: {kind.upper()} cannot hold {plane.dtype} values exactly; write a .tif"
                + ", or pass --values blend or --bits" * values
            )


def _is_tiff(path: Path) -> bool:
    return path.suffix.lower() in TIFFS


def reduction(shape: tuple[int, int], name: str) -> int:
    return math.ceil(max(shape) / RELIEF_SIDES[name])
