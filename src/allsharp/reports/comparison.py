"""The files that report an evaluation: its tables and one self-contained page."""

from collections.abc import Sequence
from pathlib import Path

from allsharp.base.pages import render
from allsharp.errors import OutputError
from allsharp.evaluate import Evaluation, SceneResult
from allsharp.io import check_output, write_bytes
from allsharp.reports import charts
from allsharp.reports.figures import DIFFERENCE_GAIN, SceneFigures, draw_scene
from allsharp.reports.tables import scores_csv, summary_csv
from allsharp.reports.typeset import figure, latex, markdown
from allsharp.version import __version__

MOST_SCENES_SHOWN = 100
"""Pictures of more scenes than this would make a page too large for a browser."""
_TABLES = {
    "summary.csv": summary_csv,
    "summary.md": markdown,
    "summary.tex": latex,
    "scores.csv": scores_csv,
}
# Okabe and Ito's palette, which colour-blind readers can tell apart. Dashes extend it.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
_DASHES = ("none", "5 3", "1.5 2.5")


class Report:
    """Writes `summary.csv`, `.md` and `.tex`, `scores.csv` and `report.html` into a folder.

    Make it before the work, so that it can refuse early; give `add_scene` to `evaluate` as
    `on_scene`; then call `write`.
    """

    def __init__(self, folder: Path, *, overwrite: bool = False) -> None:
        self.folder = folder
        self.paths = [folder / name for name in (*_TABLES, "report.html")]
        self._figures: list[SceneFigures] = []
        if folder.is_file():
            raise OutputError(f"{folder}: is a file; give a folder for the report")
        for path in self.paths if folder.is_dir() else [folder]:
            check_output(path, overwrite=overwrite)

    def add_scene(self, scene: SceneResult) -> None:
        if len(self._figures) < MOST_SCENES_SHOWN:
            self._figures.append(draw_scene(scene))

    def write(self, evaluation: Evaluation) -> None:
        texts = *(table(evaluation) for table in _TABLES.values()), page(evaluation, self._figures)
        try:
            self.folder.mkdir(exist_ok=True)
        except OSError as error:
            raise OutputError(f"{self.folder}: {error.strerror}; choose another place") from error
        for path, text in zip(self.paths, texts, strict=True):
            write_bytes(path, text.encode(errors="backslashreplace"))  # names may not be Unicode


def page(evaluation: Evaluation, figures: Sequence[SceneFigures] = ()) -> str:
    """The HTML page. It has no scripts and refers to no other file."""
    strokes = {
        entrant: (_COLOURS[i % len(_COLOURS)], _DASHES[i // len(_COLOURS) % len(_DASHES)])
        for i, entrant in enumerate(evaluation.entrants)
    }
    return render(
        "allsharp.reports",
        "comparison.html",
        figure=figure,
        evaluation=evaluation,
        figures=figures,
        charts=charts.charts(evaluation),
        frame=charts,
        strokes=strokes,
        gain=DIFFERENCE_GAIN,
        version=__version__,
    )
