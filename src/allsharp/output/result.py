"""What stacking gives, and saving it."""

import os
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from allsharp import io
from allsharp.base.pixels import Floats, Pixels
from allsharp.base.progress import Progress
from allsharp.base.workers import Workers
from allsharp.fusion.protocol import Fused
from allsharp.io.metadata import Metadata
from allsharp.options import Encoding, Series
from allsharp.options.stacking import PROJECTIONS
from allsharp.output.exports import Exports
from allsharp.output.keeping import Keeper
from allsharp.output.layers import Layers, Read, gathered
from allsharp.output.outputs import Outputs
from allsharp.output.provenance import with_recipe
from allsharp.output.saving import Saver, saving
from allsharp.output.sources import Sources
from allsharp.survey.align.alignment import Alignment

PathLike = str | os.PathLike[str]

# The other methods decide between frames, and their decision is the map that users ask for.
_BLENDS = ("auto", "pyramid", *PROJECTIONS)
_NOTEBOOK_SIDE = 1024


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A fused picture. `image` and the maps are upright, of one size, and loaded when used."""

    alignment: Alignment
    report: dict[str, Any] = field(repr=False)
    """Frames, options, transforms, scores, notices, the verdict and stage times, ready for JSON."""
    metadata: Metadata = field(repr=False)
    inputs: tuple[Path, ...] = field(repr=False)
    sources: Sources = field(repr=False)
    """The aligned frames, and slabs of them, on the canvas of `image`."""
    _fused: Fused = field(repr=False)
    _map_step: int = field(repr=False)
    _measured: list[Layers] = field(default_factory=list, init=False, repr=False)

    def __repr__(self) -> str:
        (height, width), options = self.layers.whole.shape, self.report["options"]
        verdict = f", verdict {self.verdict['grade']}" if self.verdict else ""
        return (
            f"<Result: {width} x {height} px {self.sources.frames.kind} from {len(self.sources)} "
            f"frames, method {options['method']}, values {options['values']}{verdict}>"
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Pixels:
        return np.array(self.image, dtype) if copy else np.asarray(self.image, dtype)

    def _repr_png_(self) -> bytes:
        """How a notebook shows it."""
        whole = self.layers.whole
        small = gathered(self.layers.picture, whole, -(-max(whole.shape) // _NOTEBOOK_SIDE))
        return io.encode_picture(self.shown(small), ".png")

    @property
    def layers(self) -> Layers:
        """The picture and maps by region, for a result that is too large to hold."""
        return Layers(self.sources, self._fused, self._map_step)

    @cached_property
    def image(self) -> Pixels:
        """(H, W, C), or (H, W) for one channel, in the frames' dtype and on their scale.

        That of RAW frames is developed, while `layers` and `sources` keep the camera's colours.
        """
        image = self.sources.frames.developed(self.layers.picture(self.layers.whole))
        return image[..., 0] if image.shape[2] == 1 else image

    @cached_property
    def position(self) -> Floats:
        """(H, W): where along the focus order each pixel is sharp, from 0, with its fraction."""
        return self._whole(self.layers.position)

    @cached_property
    def depth(self) -> Floats:
        """(H, W): the index, in the original input, of the frame that the method found in focus.

        It has a fraction too, unless the frames had to be sorted. To measure, use `height`.
        """
        return self._whole(self.layers.depth)

    @cached_property
    def confidence(self) -> Floats:
        """(H, W): how far to trust `depth`, from 0 to 1."""
        return self._whole(self.layers.confidence)

    @cached_property
    def index(self) -> Pixels:
        """(H, W): the original index of each pixel's plane; in a blend, of the nearest one.

        It is (H, W, C) where each channel found its own focus.
        """
        return self._whole(self.layers.index)

    @cached_property
    def height(self) -> Floats:
        """(H, W): micrometres from the first plane or, without a spacing, original indices."""
        return self._whole(self.surface().height)

    @cached_property
    def height_confidence(self) -> Floats:
        """(H, W): how far to trust `height`, from 0 to 1."""
        return self._whole(self.surface().confidence)

    def surface(self, progress: Progress | None = None) -> Layers:
        """The measured heights by region. Unless fusing found them, the frames are read again."""
        from allsharp.fusion import aligned, driver
        from allsharp.fusion.methods.height import Height
        from allsharp.fusion.methods.source import Source

        chosen = self.report["options"]["method"]
        if chosen not in _BLENDS or self.sources.method == Source(Height()):
            return self.layers
        if not self._measured:
            held = sum(a.nbytes for a in vars(self._fused).values() if isinstance(a, np.ndarray))
            sources, budget = self.sources, self.sources.budget.less(held)
            with Workers(budget.threads) as workers:
                stack = aligned.AlignedStack.of(sources.frames, sources.survey, workers)
                self._measured.append(
                    Layers(sources, *driver.fuse(stack, Height(), budget, progress))
                )
        return self._measured[0]

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(self.report["notices"])

    @property
    def verdict(self) -> dict[str, Any] | None:
        """That of the report; None for one frame, or a blend neither aligned nor screened."""
        verdict: dict[str, Any] | None = self.report["verdict"]
        return verdict

    def export(
        self,
        *,
        aligned: PathLike | None = None,
        slabs: PathLike | None = None,
        slab_size: int = Exports.slab_size,
        slab_overlap: int = Exports.slab_overlap,
        suffix: str = Exports.suffix,
        overwrite: bool = False,
        progress: Progress | None = None,
        **encoding: Any,
    ) -> list[Path]:
        """Write the aligned frames, and sub-stacks of `slab_size` frames, into folders.

        `encoding` is `quality`, `bits`, `compression` and `metadata`, as for `save`.
        """
        exports = Exports(suffix=suffix, **Series.among(locals()), **encoding)
        exports.check(len(self.sources), overwrite=overwrite, inputs=self.inputs)
        return exports.write(self.keeper(exports), progress)

    def save(
        self,
        path: PathLike,
        *,
        depth: PathLike | None = None,
        confidence: PathLike | None = None,
        report: PathLike | None = None,
        overwrite: bool = False,
        progress: Progress | None = None,
        **extras: Any,
    ) -> None:
        """Write the picture with its colour space, its metadata and, where it can, its bits.

        Args:
            path: JPEG, PNG, TIFF, OME-TIFF, OME-Zarr or, from RAW frames, DNG.
            depth: `height` as float32 or, as PNG or JPEG, in colours with a scale.
            confidence: `height_confidence` as float32 or, as PNG or JPEG, from black to white.
            report: JSON, or a page that draws the verdict if its name ends in .html.
            extras: The other fields of `Extras`: `quality`, `bits`, `compression` and `metadata`;
                files for `index`, a `mesh`, a `stereo` pair and a `rocking` animation; `relief`,
                a factor on the heights of those three; and `scale_bar=True`, which makes the
                picture a figure with a bar.
        """
        files: dict[str, Any] = {"depth": depth, "confidence": confidence, "report": report}
        outputs, stacks = Outputs(Path(path), **files, **extras), [self.sources.frames]
        budget, exact = self.sources.budget, self._fused.planes is not None
        outputs.check(stacks, budget, exact=exact, overwrite=overwrite, inputs=self.inputs)
        shape = self.layers.whole.shape
        with saving(outputs, stacks, exact=exact, shape=shape, progress=progress) as saver:
            self.add_to(saver, 0, progress)
            if outputs.report and outputs.has_page:
                saver.put(outputs.report, self._page(outputs.picture.name))
            elif outputs.report:
                saver.put(outputs.report, io.encode_json(self.recipe()))

    def recipe(self) -> dict[str, Any]:
        """The report with the hashes of the inputs, which are read once more for it."""
        return with_recipe(self.report, self.sources.frames, self.inputs)

    def add_to(self, saver: Saver, number: int, progress: Progress | None = None) -> None:
        """Write it as one of the stacks of an output."""
        saver.add(number, self.layers, partial(self.surface, progress), self.keeper(saver.outputs))

    def keeper(self, encoding: Encoding) -> Keeper:
        return Keeper(self.sources, self.metadata, self.report["options"]["method"], encoding)

    def shown(self, pixels: Pixels, like: Pixels | None = None) -> Pixels:
        """(h, w, C) pixels of `layers.picture` as (h, w, 3) 8-bit sRGB, for a page or a thumbnail.

        Separate channels are stretched to their range in `like`, or else in these pixels.
        """
        from allsharp.output.relief import figures

        frames = self.sources.frames
        return figures.shown(pixels, frames, self.metadata.fitted(frames.profiled).icc, like)

    def _page(self, title: str) -> bytes:
        from allsharp.output.verdict_page import page

        return page(self.report, title, self.layers, self.shown)

    def _whole(self, read: Read) -> Pixels:
        values = gathered(read, self.layers.whole)
        return values[..., 0] if values.shape[2] == 1 else values
