"""From an array with any other axes to an array of the same kind, without its depth."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.base.progress import Progress
from allsharp.errors import InputError
from allsharp.io.arrays import is_array, labels_of
from allsharp.io.volumes.volume import axis_names
from allsharp.options.reading import named_axes
from allsharp.run.description import Run
from allsharp.run.job import counted

_OF_A_STACK = ("Z", "C", "S", "Y", "X")


def stack_array(
    array: Any, *, return_height: bool = False, progress: Progress | None = None, **options: Any
) -> Any:
    """Fuse along one axis, for each time point or other index, and keep all other axes.

    An xarray comes back with its coordinates, and a Dask array is fused when it is computed.

    Args:
        array: A NumPy, Zarr, Dask or xarray array.
        return_height: Whether to give (picture, height). The height has no channel axis.
        progress: As in `allsharp.stack`. A Dask array reports none.
        options: Those of `allsharp.stack`. `axis` is the depth, by default Z or else the first;
            `channel_axis` holds the channels. The last two of the rest are rows and columns.
    """
    if not is_array(array) or 0 in array.shape:
        raise InputError("stack_array needs an array with values; give files to allsharp.stack_to")
    labels = labels_of(array)
    if not labels and not options.get("axes") and options.get("axis") is None:
        options["axis"] = 0
    options = named_axes(array, options)
    names = axis_names(labels or array.shape, options.pop("axes", None), "the array")
    if "Z" not in names:
        raise InputError(f"the array: has the axes {', '.join(names)} and no Z; give axis=")
    own, sizes = [n for n in names if n in _OF_A_STACK], dict(zip(names, array.shape, strict=True))
    others = [name for name in names if name not in own]
    keys = [
        tuple(dict(zip(others, place, strict=True)).get(name, slice(None)) for name in names)
        for place in np.ndindex(*(sizes[name] for name in others))
    ]
    run = Run((), {**options, "axes": "".join(own), "z_axis": "Z", "crop": False})
    values = array.data if hasattr(array, "coords") else array
    fuse = partial(_fused, run, array[keys[0]] if values is not array else None, return_height)
    layouts = [["Y", "X", *(name for name in "CS" if name in own)], ["Y", "X"]][: 1 + return_height]
    shapes = [tuple(sizes[name] for name in layout) for layout in layouts]
    if hasattr(values, "dask"):
        pieces = [_lazily(fuse, values[key], shapes) for key in keys]
    else:
        pieces = [
            fuse(values[key], shapes, counted(progress, number, len(keys)))
            for number, key in enumerate(keys)
        ]
    results = []
    for layout, parts in zip(layouts, zip(*pieces, strict=True), strict=True):
        held = [*others, *layout]
        whole = np.stack(parts).reshape([sizes[name] for name in held])
        whole = whole.transpose([held.index(name) for name in names if name in held])
        results.append(whole if values is array else _labelled(whole, array, names, held))
    return tuple(results) if return_height else results[0]


def _fused(
    run: Run,
    labelled: Any,
    with_height: bool,
    values: Any,
    shapes: list[tuple[int, ...]],
    progress: Progress | None = None,
) -> list[Pixels]:
    """`labelled` is an xarray like `values`, whose coordinates name channels and give the step."""
    source = values if labelled is None else labelled.copy(data=values)
    result = Run(source, run.keywords).stack(progress=progress)
    layers = [result.image, result.height] if with_height else [result.image]
    return [layer.reshape(shape) for layer, shape in zip(layers, shapes, strict=True)]


def _lazily(fuse: Callable[..., Any], values: Any, shapes: list[tuple[int, ...]]) -> list[Any]:
    import dask.array
    from dask.delayed import delayed

    layers, types = delayed(fuse)(values, shapes), (values.dtype.newbyteorder("="), np.float32)
    made: Any = dask.array.from_delayed
    return [made(layers[number], shape, types[number]) for number, shape in enumerate(shapes)]


def _labelled(values: Any, like: Any, names: list[str], kept: list[str]) -> Any:
    gone = [dim for dim, name in zip(like.dims, names, strict=True) if name not in kept]
    coordinates = {key: c for key, c in like.coords.items() if not set(c.dims) & set(gone)}
    dims = [dim for dim in like.dims if dim not in gone]
    return type(like)(values, coords=coordinates, dims=dims, name=like.name)
