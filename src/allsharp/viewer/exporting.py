"""The files that the page may ask for. It chooses the name, never the folder."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from allsharp.errors import AllsharpError, OptionError
from allsharp.options.extras import format_of
from allsharp.output.outputs import Outputs
from allsharp.output.result import Result

FORMATS = {
    "tif": "TIFF",
    "png": "PNG",
    "jpg": "JPEG, 8 bits",
    "dng": "DNG, for a RAW editor",
    "ome.tif": "OME-TIFF",
    "ome.zarr": "OME-Zarr",
}


@dataclass(frozen=True)
class Export:
    result: Result
    folder: Path
    name: str
    scale_bar: bool = False
    model: bool = False
    """Whether a 3D model goes beside the picture."""

    @property
    def path(self) -> Path:
        return self.folder / self.name

    @property
    def extras(self) -> dict[str, Any]:
        ending = format_of(self.name, tuple(FORMATS)) or ""
        mesh = self.folder / f"{self.name[: -len(ending) - 1]}.glb"
        return {"scale_bar": self.scale_bar, "mesh": mesh if self.model else None}

    def check(self, *, overwrite: bool) -> None:
        name, result = self.name, self.result
        if not name.isprintable() or any(c in name for c in "/\\:") or name.startswith("."):
            raise OptionError("the name is not that of a plain file; give one such as fly.tif")
        outputs, sources = Outputs(self.path, **self.extras), result.sources
        exact = result.layers.fused.planes is not None
        outputs.check(
            [sources.frames], sources.budget, exact=exact, overwrite=True, inputs=result.inputs
        )
        for path in outputs.paths.values():
            if path.exists() and not overwrite:
                raise FileExistsError(f"{path.name} exists already")

    def formats(self) -> dict[str, str]:
        """Those that can hold this result. `name` is without an ending here."""
        offered, refusals = {}, []
        for ending, title in FORMATS.items():
            try:
                replace(self, name=f"{self.name}.{ending}").check(overwrite=True)
                offered[ending] = title
            except AllsharpError as error:
                refusals.append(error)
        if not offered:
            raise refusals[0]
        return offered

    def write(self, *, overwrite: bool) -> None:
        self.result.save(self.path, overwrite=overwrite, **self.extras)
