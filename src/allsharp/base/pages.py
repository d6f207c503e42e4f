"""Filling in the HTML templates of any package."""

from typing import Any


def render(package: str, template: str, **values: Any) -> str:
    """`template` is a file in the `templates` folder of `package`. Values are escaped."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values)
