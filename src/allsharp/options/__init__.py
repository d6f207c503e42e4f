"""Every option of a run, declared once. This loads no numerical library, so --help stays quick."""

from allsharp.options.declaring import Option, check_choice, declared, parse_memory
from allsharp.options.extras import Encoding, Extras, Series
from allsharp.options.reading import InputOptions
from allsharp.options.settings import NetworkSettings, SparseSettings
from allsharp.options.stacking import ALIGNMENTS, AS_THEY_ARE, DEVICES, METHODS, MODELS, Options

OF_A_RUN = declared(Options, InputOptions, NetworkSettings, SparseSettings)
"""All that `allsharp.stack` takes, by name."""

__all__ = [
    "ALIGNMENTS",
    "AS_THEY_ARE",
    "DEVICES",
    "METHODS",
    "MODELS",
    "OF_A_RUN",
    "Encoding",
    "Extras",
    "InputOptions",
    "NetworkSettings",
    "Option",
    "Options",
    "Series",
    "SparseSettings",
    "check_choice",
    "declared",
    "parse_memory",
]
