"""Tables, HTML pages and plots."""

from functools import partial

from allsharp.base.lazy import submodule

__getattr__ = partial(submodule, __name__)
