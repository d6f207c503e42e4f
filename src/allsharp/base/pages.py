"""Filling in the HTML templates of any package."""

from functools import cache
from typing import Any


def render(package: str, template: str, **values: Any) -> str:
    """`template` is a file in the `templates` folder of `package`. Values are escaped."""
    return str(_environment(package).get_template(template).render(values))


@cache  # it keeps the compiled templates
def _environment(package: str) -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
