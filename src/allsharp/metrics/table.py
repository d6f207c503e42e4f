"""Every metric: its name, its direction, and the family that computes it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from allsharp.errors import OptionError
from allsharp.metrics.case import Case
from allsharp.metrics.edges import edge_transfer, spatial_frequency, wavelet_edges
from allsharp.metrics.fidelity import peak_ratio
from allsharp.metrics.information import mutual_information, spread
from allsharp.metrics.perception import chen_blum, chen_varshney
from allsharp.metrics.phase import zhao
from allsharp.metrics.structure import box_similarity, truth_similarity, yang


@dataclass(frozen=True)
class Metric:
    name: str
    meaning: str
    family: Callable[[Case], dict[str, float]]
    """Computes this metric together with those that share its maps."""
    better: Literal["higher", "lower", "nearer 0"] = "higher"
    pairs_only: bool = False
    needs_truth: bool = False
    undefined: str = "the sources have no detail"
    """Why the formula divides by zero, when it does."""

    @property
    def symbol(self) -> str:
        """As papers write it."""
        return {"entropy": "EN", "q_abf": "Q_AB/F"}.get(self.name, self.name.upper())

    def merit(self, value: float) -> float:
        """`value`, turned so that higher is better."""
        return {"higher": value, "lower": -value, "nearer 0": -abs(value)}[self.better]


_ALL_BLACK = "a picture is all black"
METRICS = {
    metric.name: metric
    for metric in (
        Metric("entropy", "Entropy of the greys, in bits", spread),
        Metric("sd", "Standard deviation of the greys", spread),
        Metric("sf", "Spatial frequency", spatial_frequency),
        Metric("q_mi", "Normalised mutual information", mutual_information, undefined=_ALL_BLACK),
        Metric("q_ncie", "Nonlinear correlation entropy", mutual_information),
        Metric("q_abf", "Edges kept (Q_AB/F)", edge_transfer),
        Metric("q_xy", "Edges kept, averaged per pixel", edge_transfer),
        Metric("q_y", "Structure kept (Yang)", yang, pairs_only=True),
        Metric("q_p", "Phase congruency kept (Zhao)", zhao, pairs_only=True),
        Metric("q_z", "Error in spatial frequency (Zheng)", spatial_frequency, "nearer 0"),
        Metric("q_m", "Wavelet detail kept (Wang and Liu)", wavelet_edges),
        Metric("q_c", "Structure kept (Cvejic)", box_similarity, pairs_only=True),
        Metric("q_s", "Structure kept (Piella)", box_similarity),
        Metric("q_w", "q_s, weighted by local variance", box_similarity),
        Metric("q_e", "q_w of the greys times q_w of the edges", box_similarity),
        Metric("q_cb", "Visible contrast kept (Chen and Blum)", chen_blum, undefined=_ALL_BLACK),
        Metric("q_cv", "Visible error (Chen and Varshney)", chen_varshney, "lower"),
        Metric(
            "psnr",
            "Peak signal to noise ratio, in dB",
            peak_ratio,
            needs_truth=True,
            undefined="the picture equals the truth (infinite dB)",
        ),
        Metric("ssim", "Structural similarity to the truth", truth_similarity, needs_truth=True),
    )
}


_OTHER_NAMES = {"en": "entropy", "h": "entropy", "qsf": "sf", "nmi": "q_mi", "ncie": "q_ncie"}
_OTHER_NAMES |= {"qg": "q_abf", "rsfe": "q_z", "qpww": "q_m"}
_CLASHES = {
    "qcv": "is Chen and Varshney's q_cv here; the PATN paper's Q_cv is Cvejic's, which is q_c",
    "qsf": "is sf here, as in the PATN paper; the Q_SF of Z. Liu's toolbox is q_z",
    "qg": "is q_abf here; the Q_G of Z. Liu's toolbox is q_xy",
}


def clashes(names: Iterable[str]) -> list[str]:
    """A line for each name that papers give to two metrics, unless it is spelt as in `METRICS`."""
    doubtful = (name for name in names if name not in METRICS and _bare(name) in _CLASHES)
    return [f"{name} {_CLASHES[_bare(name)]}" for name in dict.fromkeys(doubtful)]


def choose(names: Iterable[str] | None, *, truth: bool) -> list[Metric]:
    """The metrics named, in that order. For None, all: PSNR and SSIM only if there is a truth."""
    if names is None:
        return [metric for metric in METRICS.values() if truth or not metric.needs_truth]
    known = {_bare(name): name for name in METRICS} | _OTHER_NAMES
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if _bare(name) not in known:
            raise OptionError(f"there is no metric {name!r}; choose from {', '.join(METRICS)}")
    return [METRICS[name] for name in dict.fromkeys(known[_bare(name)] for name in names)]


def _bare(name: str) -> str:
    """Papers write Q_AB/F, QAB/F or Q^{AB/F}."""
    return re.sub(r"[\W_]", "", name.lower())
