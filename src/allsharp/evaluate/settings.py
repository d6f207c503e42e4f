"""A method's settings, from text such as "patch=4,stride=4"."""

from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from allsharp.errors import OptionError
from allsharp.fusion.methods.table import method_class
from allsharp.options import METHODS, check_choice

_TRUTHS = {"true": True, "yes": True, "on": True, "1": True}
_TRUTHS |= {"false": False, "no": False, "off": False, "0": False}


def parse_settings(method: str, text: str) -> dict[str, Any]:
    """Each value in the type that the method declares."""
    check_choice("method", method, METHODS)
    settings_type = method_class(method)
    hints = get_type_hints(settings_type)
    known = [setting.name for setting in fields(settings_type) if setting.init]
    settings = {}
    for item in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        key = key.replace("-", "_")
        if key not in known:
            choices = f"choose from {', '.join(known)}" if known else "it takes none"
            raise OptionError(f"{method} has no setting {key!r}; {choices}")
        if not equals:
            raise OptionError(f"{method}: {key} has no value; write {key}=VALUE")
        try:
            settings[key] = convert(value, hints[key])
        except ValueError:
            wanted = hints[key].__name__ if isinstance(hints[key], type) else hints[key]
            raise OptionError(f"{method}: {key} is {value!r}; give {wanted}") from None
    return settings


def convert(text: str, kind: Any) -> Any:
    """`text` as a value of the type hint `kind`. A tuple's items are joined by "/"."""
    origin, options = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        if NoneType in options and text.lower() == "none":
            return None
        for option in sorted(options, key=lambda option: option in (str, Path)):
            with suppress(ValueError):
                return convert(text, option)
    elif origin is Literal:
        for option in options:
            if str(option) == text:
                return option
    elif origin is tuple:
        items = text.split("/")
        kinds = options[:1] * len(items) if options[-1] is ... else options
        return tuple(convert(item, each) for item, each in zip(items, kinds, strict=True))
    elif kind is bool and text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    elif kind in (int, float, str, Path):
        return kind(text)
    raise ValueError(text)
