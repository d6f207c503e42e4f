"""The files that report an evaluation: two CSV tables and one self-contained page."""

from collections.abc import Sequence
from pathlib import Path

from allsharp.base.pages import render
from allsharp.errors import OutputError
from allsharp.evaluate import Evaluation, SceneResult
from allsharp.io import check_output, write_bytes
from allsharp.reports import charts
from allsharp.reports.figures import DIFFERENCE_GAIN, SceneFigures, draw_scene
from allsharp.reports.tables import scores_csv, summary_csv
from allsharp.version import __version__

MOST_SCENES_SHOWN = 100
"""Pictures of more scenes than this would make a page too large for a browser."""
# Okabe and Ito's palette, which colour-blind readers can tell apart. Dashes extend it.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
_DASHES = ("none", "5 3", "1.5 2.5")


class Report:
    """Writes `summary.csv`, `scores.csv` and `report.html` into a folder.

    Make it before the work, so that it can refuse early; give `add_scene` to `evaluate` as
    `on_scene`; then call `write`.
    """

    def __init__(self, folder: Path, *, overwrite: bool = False) -> None:
        self.folder = folder
        self.paths = [folder / name for name in ("summary.csv", "scores.csv", "report.html")]
        self._figures: list[SceneFigures] = []
        if folder.is_file():
            raise OutputError(f"{folder}: is a file; give a folder for the report")
        for path in self.paths if folder.is_dir() else [folder]:
            check_output(path, overwrite=overwrite)

    def add_scene(self, scene: SceneResult) -> None:
        if len(self._figures) < MOST_SCENES_SHOWN:
            self._figures.append(draw_scene(scene))

    def write(self, evaluation: Evaluation) -> None:
        texts = summary_csv(evaluation), scores_csv(evaluation), page(evaluation, self._figures)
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


def figure(value: float | None, *, decimals: int | None = None) -> str:
    """A score as papers print it."""
    return "n/a" if value is None else f"{value:.{decimals or (4 if abs(value) < 10 else 2)}f}"
