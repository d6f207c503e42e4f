"""NumPy, Dask, Zarr and xarray arrays as frames. Only what is read is ever loaded."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.errors import InputError
from allsharp.io.frames import MAX_CHANNELS, Frame, check_count
from allsharp.io.selection import select
from allsharp.options.reading import InputOptions
from allsharp.tiles import Region


class Array(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> Any: ...
    def __getitem__(self, key: Any, /) -> Any: ...


def is_array(source: object) -> bool:
    return hasattr(source, "shape") and hasattr(source, "dtype")


def labels_of(array: Any) -> Sequence[object] | None:
    """The names that xarray or Zarr holds for the axes, unless they are mere placeholders."""
    labels = (
        getattr(array, "dims", None)
        or getattr(getattr(array, "metadata", None), "dimension_names", None)
        or getattr(array, "attrs", {}).get("_ARRAY_DIMENSIONS", ())
    )
    named = any(label and not str(label).startswith("dim_") for label in labels)
    return [label or "" for label in labels] if named else None


def frames(source: Array | Sequence[Any], options: InputOptions) -> list[Frame]:
    """The frames of an (N, H, W[, C]) array, or of a list of (H, W[, C]) arrays."""
    count = len(source) if isinstance(source, Sequence) else (*source.shape, 0)[0]
    indices = select(count, options, "the array")
    check_count(len(indices), "the array")
    if isinstance(source, Sequence):
        items = ((i, source[i] if is_array(source[i]) else np.asarray(source[i])) for i in indices)
        return [_frame(item, (), index) for index, item in items]
    return [_frame(source, (index,), index) for index in indices]


def _frame(array: Array, leading: tuple[int, ...], index: int) -> Frame:
    shape, dtype = tuple(array.shape[len(leading) :]), np.dtype(array.dtype).newbyteorder("=")
    channels = shape[2] if len(shape) == 3 else 1
    if len(shape) not in (2, 3) or dtype.kind not in "uif" or channels > MAX_CHANNELS:
        raise InputError(
            f"frame {index} of the array is {dtype} {shape}; give numbers of shape (N, H, W) or "
            f'(N, H, W, C) with at most {MAX_CHANNELS} channels, or name the axes: axes="ZCYX"'
        )

    def crop(region: Region) -> Pixels:
        return np.atleast_3d(np.asarray(array[(*leading, *region.slices)], dtype))

    whole = Region(0, 0, shape[0], shape[1])
    return Frame(
        f"frame {index}",
        whole.shape,
        channels,
        dtype,
        lambda _: crop(whole),
        index=index,
        crop=crop,
    )
