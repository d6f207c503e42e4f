"""Lengths, times and counts, as files state them."""

import math
from datetime import datetime
from typing import Any

_MICROMETRES = {
    **dict.fromkeys(("\u00b5m", "\u03bcm", "\\u00b5m", "um", "micron", "microns", "micrometer"), 1),
    **dict.fromkeys(("nm", "nanometer"), 1e-3),
    **dict.fromkeys(("mm", "millimeter"), 1e3),
    **dict.fromkeys(("cm", "centimeter"), 1e4),
    **dict.fromkeys(("m", "meter"), 1e6),
    **dict.fromkeys(("\u00e5", "angstrom"), 1e-4),
    **dict.fromkeys(("pm", "picometer"), 1e-6),
    **dict.fromkeys(("in", "inch"), 25_400),
}
_SECONDS = {"s": 1, "sec": 1, "second": 1, "ms": 1e-3, "msec": 1e-3, "millisecond": 1e-3,
            "min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600}  # fmt: skip


def micrometres(value: Any, unit: object) -> float | None:
    """None unless it is a finite length in a known unit."""
    return _converted(value, _MICROMETRES.get(str(unit).lower()))


def seconds(value: Any, unit: object) -> float | None:
    return _converted(value, _SECONDS.get(str(unit).lower())) or None


def positive(value: Any, factor: float | None = 1) -> float | None:
    number = _converted(value, factor)
    return round(number, 9) if number and number > 0 else None


def iso_date(text: str | None) -> str:
    """Empty unless it is a date in ISO 8601."""
    try:
        return datetime.fromisoformat((text or "").strip()).isoformat()
    except ValueError:
        return ""


def whole_number(value: object) -> int | None:
    return int(str(value)) if str(value).isdecimal() else None


def _converted(value: Any, factor: float | None) -> float | None:
    try:
        number = float(value) * factor  # type: ignore[operator]
    except TypeError, ValueError:
        return None
    return number if math.isfinite(number) else None
