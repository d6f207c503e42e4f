"""The fused pictures and decision maps of a comparison, as files for a paper."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from allsharp.base.files import folded, is_within, naming, portable
from allsharp.base.pixels import Pixels, rescale
from allsharp.errors import OutputError
from allsharp.evaluate import SceneResult
from allsharp.io import check_output, encode_for, write_bytes
from allsharp.io.metadata import Metadata
from allsharp.options import Encoding
from allsharp.reports.figures import source_metadata

_MOST_BYTES = 180


class Pictures:
    """Writes `fused/METHOD/SCENE.png` and `maps/METHOD/SCENE.png` into a folder.

    Give `add_scene` to `evaluate` as `on_scene`. `inputs` are folders that must stay as they are.
    """

    def __init__(self, folder: Path, *, overwrite: bool = False, inputs: Iterable[Path] = ()):
        self.folders = folder / "fused", folder / "maps"
        self._written: set[str] = set()
        inputs = list(inputs)
        for own in filter(Path.exists, self.folders):
            if any(is_within(source, own) for source in inputs):
                raise OutputError(f"{own}: holds one of the inputs; choose another folder")
            if not overwrite:
                raise OutputError(f"{own}: exists; choose another folder or pass --overwrite")

    def add_scene(self, scene: SceneResult) -> None:
        fused, maps = self.folders
        metadata = source_metadata(scene)
        for attempt in scene.attempts:
            if attempt.depth is None:  # another program's picture is a file already
                continue
            parts = (attempt.row.entrant, *scene.name.split("/"))
            place = Path(*(portable(part, _MOST_BYTES) for part in parts))
            colours = attempt.picture.colours
            self._write(fused / place, colours, metadata.fitted(colours.shape[2]).icc)
            self._write(maps / place, rescale(attempt.depth, (0, len(scene.sources) - 1), np.uint8))

    def _write(self, stem: Path, pixels: Pixels, icc: bytes | None = None) -> None:
        ending = ".png" if pixels.dtype in (np.uint8, np.uint16) else ".tif"
        path = stem.with_name(stem.name + ending)
        if folded(str(path)) in self._written:
            raise OutputError(f"{path}: two methods or scenes would share it; rename one")
        self._written.add(folded(str(path)))
        with naming(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        check_output(path, overwrite=True)
        write_bytes(path, encode_for(path, pixels, Metadata(icc=icc), Encoding()))
