"""Command-line options, made from their declarations in `allsharp.options`."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import click

from allsharp.cli.common import PATH, Decorator, InSection, offering
from allsharp.options import Option, Options, declared


def options_of(*groups: type, only: Collection[str] = ()) -> Decorator:
    """Add the options of these groups, or `only` some of them. Use `given` to read them."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for name, facts in reversed(declared(*groups).items()):
            if not only or name in only:
                flags, settings = parameter(name, facts)
                command = click.option(flags, cls=InSection, **settings)(command)
        return command

    return decorate


def parameter(name: str, facts: Option) -> tuple[str, dict[str, Any]]:
    """The flags and the settings for `InSection`."""
    flag = name.replace("_", "-")
    settings = {"help": facts.help, "section": facts.section, "default": facts.default}
    if facts.kind is bool and facts.default:
        return f"--{flag}/--no-{flag}", settings
    if facts.kind is bool:
        return f"--{flag}", settings | {"is_flag": True}
    settings |= {"type": _type(facts), "metavar": facts.metavar, "show_default": True}
    if facts.suggestions:
        settings["shell_complete"] = offering(facts.suggestions)
    return f"--{flag}", settings


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's options that the user typed."""
    origin = click.get_current_context().get_parameter_source
    default = click.core.ParameterSource.DEFAULT
    return {name: value for name, value in options.items() if origin(name) is not default}


def _type(facts: Option) -> Any:
    if facts.choices:
        return click.Choice(facts.choices)
    if facts.least is not None:
        return click.IntRange(min=facts.least)
    return PATH if facts.kind is Path else facts.kind


threads_option: Callable[[Any], Any] = options_of(Options, only={"threads"})
