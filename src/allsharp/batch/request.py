"""What a batch is asked to make of every stack."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from allsharp.batch.found import Found
from allsharp.errors import OptionError
from allsharp.options import Extras, Series
from allsharp.options.declaring import plain
from allsharp.options.extras import EXTRA_FORMATS, PICTURE_FORMATS, SERIES_FOLDERS, format_of
from allsharp.run.description import Run
from allsharp.run.identity import digest


@dataclass(frozen=True, kw_only=True)
class Request:
    run: Run
    """Without inputs, which are each stack's own."""
    format: str | None
    extras: dict[str, str]
    """The format of each file of `Extras` that is wanted."""
    saving: dict[str, Any]
    """The other keywords of `Extras`."""
    exports: dict[str, Any]
    """The keywords of `Series`, with True in place of each folder."""

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From those of `run_batch`."""
        given = {name: plain(value) for name, value in keywords.items() if value is not None}

        def taken(names: Iterable[str]) -> dict[str, Any]:
            values = {name: given.pop(name, False) for name in names}
            return {name: value for name, value in values.items() if value is not False}

        extras = {k: _format(k, v, EXTRA_FORMATS[k]) for k, v in taken(EXTRA_FORMATS).items()}
        if extras.get("report") == "json":  # which is always written
            del extras["report"]
        chosen = given.pop("format", None)
        if str(chosen).lower().endswith("zarr"):
            raise OptionError(f"format is {chosen!r}; give --plate for one OME-Zarr plate")
        saving, exports = taken(Extras.among(given)), taken(Series.among(given))
        Extras(**saving)
        Series(**{name: value for name, value in exports.items() if name not in SERIES_FOLDERS})
        return cls(
            run=Run((), Run((), given).stored_keywords()),  # a worker may start in another folder
            format=None if chosen is None else _format("format", chosen, PICTURE_FORMATS),
            extras=extras,
            saving=saving,
            exports=exports,
        )

    def run_for(self, stack: Found) -> Run:
        return replace(self.run, inputs=stack.inputs, part=stack.part)

    def identity(self, hashes: list[str]) -> str:
        """A digest of all that decides the outputs, given the hashes of `run.files`.

        Records keep it, so a request must go on giving the same one in later releases.
        """
        outputs = {name: value for name, value in vars(self).items() if name != "run"}
        return digest([{"options": self.run.deciding, **outputs}, hashes])

    def suffix(self, usual: str) -> str:
        """That of a result whose frames' own format has the suffix `usual`."""
        if self.format:
            return f".{self.format}"
        saving = Extras(**self.saving)
        if usual == ".ome.tif" and saving.scale_bar:
            return ".tif"
        beyond_jpeg = self.run.options.values == "source" or saving.bits == 16
        return ".tif" if usual == ".jpg" and beyond_jpeg else usual


def _format(name: str, value: object, choices: tuple[str, ...]) -> str:
    """A file name that ends in one will do, so that a line written for `stack` works too."""
    if not (found := choices[0] if value is True else format_of(f".{value}", choices)):
        raise OptionError(f"{name} is {value!r}; choose one of {', '.join(choices)}")
    return found
