"""The syntax of `--pattern`, in which the vendors' file names are written too."""

import re
from functools import cache

from allsharp.errors import OptionError

_NUMBER, _TEXT = r"\d{1,18}?", "[^/]+?"
_PARTS = {
    "z": _NUMBER,
    "channel": _NUMBER,
    "stain": _TEXT,
    "time": _NUMBER,
    "well": r"[A-Za-z]{1,2}\d{1,3}",
    "row": r"[A-Za-z]{1,2}|\d{1,2}",
    "column": _NUMBER,
    "field": _NUMBER,
    "name": _TEXT,
    "guid": "[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}",
}
_SIGNS = {"*": "[^/]*?", "[": "(?:", "]": ")?"}
_TOKEN = re.compile(r"\{(\w*)(?::(\d{1,2}))?\}|.", re.DOTALL)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """It finds the end of a path. Groups are named like z_12, since a part may come twice."""

    def translated(token: re.Match[str]) -> str:
        part, digits = token.groups()
        if part is None:
            return _SIGNS.get(token[0]) or re.escape(token[0])
        if part not in _PARTS:
            known = ", ".join(f"{{{name}}}" for name in _PARTS)
            raise OptionError(f"pattern has {token[0]}; choose among {known}")
        form = rf"\d{{{digits}}}" if digits and _PARTS[part] == _NUMBER else _PARTS[part]
        return f"(?P<{part}_{token.start()}>{form})"

    try:
        expression = re.compile(f"(?:^|(?<=/))(?:{_TOKEN.sub(translated, pattern)})$")
    except re.error:
        raise OptionError(f"pattern is {pattern!r}; give each [ its ]") from None
    if not any(group.startswith("z_") for group in expression.groupindex):
        raise OptionError(f"pattern is {pattern!r}; put {{z}} where the plane's number is")
    return expression
