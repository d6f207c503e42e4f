"""An ablation as a Markdown table, as JSON and as a figure of decision maps."""

import io
import json
import re
from statistics import fmean

from allsharp.errors import import_extra
from allsharp.training.patn.ablation import Ablation, Column, Variant

VERSION = 1


def ablation_table(ablation: Ablation) -> str:
    """One table for each data set."""
    full = ablation.variants[0]
    lines = []
    for dataset in dict.fromkeys(dataset for dataset, _ in full.means):
        columns = [column for column in full.means if column[0] == dataset]
        title = re.sub(r"[^\w .-]", "_", dataset)
        rows = [[title, *(metric for _, metric in columns)], ["---"] * (len(columns) + 1)]
        rows += [[v.name, *(_cell(v, full, c) for c in columns)] for v in ablation.variants]
        lines += [*(f"| {' | '.join(row)} |" for row in rows), ""]
    seeds = max(map(len, full.means.values()))
    legend = (
        f"Means over {seeds} seeds, with the range between seeds in brackets. A * marks a "
        "difference from the full model that is larger than the range of both."
    )
    lines.append(legend if seeds > 1 else "One seed: no difference can be told from chance.")
    return "\n".join(lines) + "\n"


def ablation_json(ablation: Ablation) -> str:
    """Every seed's means."""
    scores = [
        {"variant": variant.name, "dataset": dataset, "metric": metric, "by_seed": means}
        for variant in ablation.variants
        for (dataset, metric), means in variant.means.items()
    ]
    return json.dumps({"version": VERSION, "scores": scores}, indent=1) + "\n"


def decision_figure(ablation: Ablation) -> bytes:
    """A PNG with a row for each example: its sources, then each variant's decision."""
    titles = ["source A", "source B", *(variant.name for variant in ablation.variants)]
    rows = len(ablation.examples)
    figure = import_extra("matplotlib.figure", extra="train").Figure(
        (1.8 * len(titles), 1.75 * rows + 0.3), layout="constrained"
    )
    for row, panels in enumerate(figure.subplots(rows, len(titles), squeeze=False)):
        decisions = (255 * variant.decisions[row] for variant in ablation.variants)
        for axes, title, picture in zip(
            panels, titles, (*ablation.examples[row], *decisions), strict=True
        ):
            axes.imshow(picture, cmap="gray", vmin=0, vmax=255)
            axes.set(xticks=[], yticks=[])
            axes.set_title(title if row == 0 else "", fontsize=10)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    return buffer.getvalue()


def _cell(variant: Variant, full: Variant, column: Column) -> str:
    means = variant.means.get(column)
    if not means:
        return ""
    digits = 2 if column[1] == "psnr" else 4
    spread = f" ({variant.spread(column):.{digits}f})" if len(means) > 1 else ""
    return f"{fmean(means):.{digits}f}{spread}{' *' if variant.differs(full, column) else ''}"
