"""From an image layer to the layers of its picture and its height."""

from typing import Any

import numpy as np

from allsharp.base.progress import Progress
from allsharp.errors import OptionError
from allsharp.run.arrays import stack_array

LayerData = tuple[Any, dict[str, Any], str]


def fused(layer: Any, axis: int, progress: Progress | None = None) -> list[LayerData]:
    """They keep the fused axis, with one plane, so that they lie over the layer in any viewer."""
    if not 0 <= axis < layer.ndim - 2:
        raise OptionError(f"{layer.name}: has no depth on axis {axis}; choose a stack and its axis")
    values = layer.data[0] if layer.multiscale else layer.data
    axes = "TABDEFGH"[: layer.ndim - 3]
    axes = f"{axes[:axis]}Z{axes[axis:]}YX{'S' * layer.rgb}"
    picture, height = stack_array(
        _Eager(values), axes=axes, z_step=layer.scale[axis], return_height=True, progress=progress
    )
    placed = {name: getattr(layer, name) for name in ("scale", "translate", "rotate", "shear")}
    placed |= {name: getattr(layer, name) for name in ("affine", "units", "axis_labels")}
    shown = {"rgb": layer.rgb, "contrast_limits": layer.contrast_limits, "blending": layer.blending}
    looks = [
        {"name": f"{layer.name} height", "colormap": "turbo", "visible": False, "rgb": False},
        {"name": f"{layer.name} sharp", "colormap": layer.colormap, **shown},
    ]
    return [
        (np.expand_dims(data, axis), placed | look, "image")
        for data, look in zip((height, picture), looks, strict=True)
    ]


class _Eager:
    """A Dask array would be fused only when napari draws it, which blocks the window."""

    def __init__(self, values: Any) -> None:
        self._values, self.shape, self.dtype = values, values.shape, values.dtype

    def __getitem__(self, key: Any) -> Any:
        return self._values[key]
