"""The means of an evaluation as tables for a paper, with the best of each metric in bold."""

import re
from collections.abc import Callable

from allsharp.evaluate import Evaluation
from allsharp.metrics import Metric

_LATEX_WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum"}
_LATEX_WORDS |= {"<": "less", ">": "greater", "|": "bar"}


def figure(value: float | None, *, decimals: int | None = None) -> str:
    """A score as papers print it."""
    return "n/a" if value is None else f"{value:.{decimals or (4 if abs(value) < 10 else 2)}f}"


def markdown(evaluation: Evaluation) -> str:
    arrows = {"higher": "\u2191", "lower": "\u2193", "nearer 0": "\u2192 0"}
    header = [f"{metric.symbol} {arrows[metric.better]}" for metric in evaluation.metrics]
    rows = _rows(evaluation, lambda text: re.sub(r"([^\w ,=:.-]|_)", r"\\\1", text), "**{}**")
    lines = [["Method", *header], ["---", *["--:"] * len(header)], *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def latex(evaluation: Evaluation) -> str:
    """A tabular that needs no package."""
    header = ["Method", *map(_latex_heading, evaluation.metrics)]
    head, *body = (
        " & ".join(cells) + r" \\"
        for cells in (header, *_rows(evaluation, _latex_text, r"\textbf{{{}}}"))
    )
    start = rf"\begin{{tabular}}{{l{'r' * len(evaluation.metrics)}}}"
    return "\n".join([start, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", ""])


def _rows(evaluation: Evaluation, escaped: Callable[[str], str], bold: str) -> list[list[str]]:
    rows = []
    for label, standing in evaluation.standings.items():
        rows.append([escaped(" ".join(label.split()))])
        for name, mean in standing.means.items():
            is_best = standing.ranks[name] == 1 and len(evaluation.entrants) > 1
            rows[-1].append(bold.format(figure(mean)) if is_best else figure(mean))
    return rows


def _latex_heading(metric: Metric) -> str:
    arrows = {"higher": r"\uparrow", "lower": r"\downarrow", "nearer 0": r"\to 0"}
    letter, _, index = metric.symbol.partition("_")
    symbol = rf"{letter}_{{\mathrm{{{index}}}}}" if index else rf"\mathrm{{{letter}}}"
    return f"${symbol}{arrows[metric.better]}$"


def _latex_text(text: str) -> str:
    """In braces, since a row that starts with [ or * would change the line break before it."""

    def escaped(match: re.Match[str]) -> str:
        word = _LATEX_WORDS.get(match[0])
        return rf"\text{word}{{}}" if word else rf"\{match[0]}"

    return "{" + re.sub(r"[\\~^<>|#$%&_{}]", escaped, text) + "}"
