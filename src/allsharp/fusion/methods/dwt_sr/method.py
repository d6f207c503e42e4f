"""DWT-SR, from "Improved Image Fusion Method Based on Sparse Decomposition"."""

from dataclasses import dataclass

from allsharp.fusion.methods.dwt_sr.sparse_fusion import SparseFusion
from allsharp.fusion.methods.dwt_sr.wavelets import (
    Wavelets,
    check_wavelet,
)
from allsharp.options import SparseSettings


@dataclass(frozen=True, kw_only=True)
class DwtSr(SparseFusion):
    """Each detail band goes by sparse codes over its own dictionary, the low band by variance."""

    wavelet: str = SparseSettings.wavelet
    """A discrete wavelet, as PyWavelets names it."""
    levels: int = SparseSettings.levels
    """A picture under 16 * 2**levels pixels gets fewer."""

    def __post_init__(self) -> None:
        check_wavelet(self.wavelet, self.levels)
        super().__post_init__()

    @property
    def _wavelets(self) -> Wavelets:
        return Wavelets(self.wavelet, self.levels)
