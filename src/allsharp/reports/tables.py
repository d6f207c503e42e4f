"""An evaluation as CSV."""

from allsharp.base.spreadsheet import csv_text
from allsharp.evaluate import Evaluation


def summary_csv(evaluation: Evaluation) -> str:
    """One row per method: its time, its means, and their ranks."""
    names = [metric.name for metric in evaluation.metrics]
    header = ["method", "scenes", "seconds", *names, *(f"{name}_rank" for name in names)]
    rows = (
        [s.entrant, s.scenes, s.seconds, *s.means.values(), *s.ranks.values(), s.mean_rank]
        for s in evaluation.standings.values()
    )
    return csv_text([[*header, "mean_rank"], *rows])


def scores_csv(evaluation: Evaluation) -> str:
    """One row per scene and method. What failed has a row with its error."""
    names = [metric.name for metric in evaluation.metrics]
    scored = (
        [row.scene, row.entrant, row.seconds, *(row.scores[name] for name in names), None]
        for row in evaluation.rows
    )
    failed = (
        [problem.scene, problem.entrant, None, *(None for _ in names), problem.message]
        for problem in evaluation.problems
    )
    return csv_text([["scene", "method", "seconds", *names, "error"], *scored, *failed])
