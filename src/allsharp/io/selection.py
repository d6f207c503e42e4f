"""--frames."""

from allsharp.errors import InputError
from allsharp.options.reading import InputOptions


def select(count: int, options: InputOptions, name: object) -> range:
    """The indices that the options choose among `count` frames."""
    if chosen := range(count)[options.selection]:
        return chosen
    if not count:
        raise InputError(f"{name}: holds no frames; give at least one")
    raise InputError(
        f"{name}: --frames {options.frames} chooses none of its {count} frames; "
        f"count from 0 to {count - 1}"
    )
