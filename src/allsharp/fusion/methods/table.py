"""The methods by name. Each loads when it is first used."""

import importlib
from dataclasses import fields
from typing import Any

from allsharp.errors import OptionError, UnavailableError
from allsharp.fusion.protocol import Method

_CLASSES = {
    "auto": "auto.Auto",
    "pyramid": "pyramid.Pyramid",
    "depth": "depth.Depth",
    "patn": "patn.method.Patn",
    "dwt-sr": "dwt_sr.method.DwtSr",
    "sr": "dwt_sr.sr.Sr",
    "dwt": "dwt_sr.dwt.Dwt",
    "best-plane": "projections.BestPlane",
    "max": "projections.Maximum",
    "mean": "projections.Mean",
}


def method_class(name: str) -> Any:
    """The frozen dataclass of a method's settings."""
    module, _, attribute = _CLASSES[name].rpartition(".")
    return getattr(importlib.import_module(f"allsharp.fusion.methods.{module}"), attribute)


def create(name: str, *, device: str = "cpu", values: str | None = None, **settings: Any) -> Method:
    """For the source's `values` the method only names the planes; `auto` does so by height."""
    if values != "source" or name in ("max", "mean"):  # these take no one plane's pixel
        return _configured(name, method_class(name), device, settings)
    from allsharp.fusion.methods.height import Height
    from allsharp.fusion.methods.source import Source

    kind = Height if name == "auto" else method_class(name)
    return Source(_configured(f"{name} with --values source", kind, device, settings))


def _configured(name: str, kind: Any, device: str, settings: dict[str, Any]) -> Method:
    known = [field.name for field in fields(kind)]
    if "device" in known:
        settings["device"] = device
    elif device != "cpu":
        raise UnavailableError(f"method {name} runs on the CPU only; leave out --device {device}")
    if unknown := sorted(settings.keys() - known):
        offered = f"it takes {', '.join(known)}" if known else "leave it out"
        raise OptionError(f"method {name} has no setting {unknown[0]!r}; {offered}")
    method: Method = kind(**settings)
    return method
