"""`axis` and `channel_axis`, as scikit-image has them. They are another way to give `axes`."""

from numbers import Integral
from typing import Any

from allsharp.errors import OptionError

_OTHERS = "TABDEFGH"


def lettered(array: Any, depth: object, channels: object) -> str:
    """A letter for each axis. The last two that are neither are rows and columns."""
    letters, dims = (
        [""] * len(array.shape),
        [str(dim).lower() for dim in getattr(array, "dims", ())],
    )
    if channels is None:
        channels = next((n for n, dim in enumerate(dims) if dim in ("c", "channel")), None)
    if channels is not None:
        place = _position(channels, "channel_axis", array)
        is_rgb = array.dtype == "uint8" and array.shape[place] == 3 and place == len(letters) - 1
        letters[place] = "S" if is_rgb else "C"
    if depth is None:
        depth = dims.index("z") if "z" in dims else int(bool(letters[0]))
    if letters[place := _position(depth, "axis", array)]:
        raise OptionError(f"axis is {depth!r}, which holds the channels; give another")
    letters[place] = "Z"
    free = [n for n, letter in enumerate(letters) if not letter]
    if not 2 <= len(free) <= 2 + len(_OTHERS):
        raise OptionError(f"the array has the shape {array.shape}; give it rows and columns too")
    if "y" in dims and "x" in dims:
        free.sort(key=lambda n: {"y": 1, "x": 2}.get(dims[n], 0))
    for place, letter in zip(free, _OTHERS[: len(free) - 2] + "YX", strict=True):
        letters[place] = letter
    return "".join(letters)


def _position(axis: object, name: str, array: Any) -> int:
    count, dims = len(array.shape), list(getattr(array, "dims", ()))
    if axis in dims:
        return dims.index(axis)
    if not isinstance(axis, Integral) or not -count <= int(axis) < count:
        raise OptionError(f"{name} is {axis!r}; give a number from {-count} to {count - 1}")
    return int(axis) % count
