"""Fusion by sparse representation of the picture itself."""

from dataclasses import dataclass

from allsharp.fusion.methods.dwt_sr.sparse_fusion import SparseFusion
from allsharp.fusion.methods.dwt_sr.wavelets import Wavelets


@dataclass(frozen=True, kw_only=True)
class Sr(SparseFusion):
    """The sparse baseline of DWT-SR: one dictionary, and each patch keeps its winner's mean."""

    @property
    def _wavelets(self) -> Wavelets:
        return Wavelets(levels=0)
