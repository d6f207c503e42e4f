"""The settings that `dwt-sr` and `sr` share, and the plan made from them."""

import math
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial

from allsharp.errors import InputError, OptionError
from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods.dwt_sr.band_depth import MAP_STEP
from allsharp.fusion.methods.dwt_sr.band_learning import learn_bands
from allsharp.fusion.methods.dwt_sr.patch_rule import LOW_BLOCK
from allsharp.fusion.methods.dwt_sr.patches import Patches
from allsharp.fusion.methods.dwt_sr.sparse_passes import fuse_bands
from allsharp.fusion.methods.dwt_sr.wavelets import Wavelets, check_count
from allsharp.fusion.protocol import Plan
from allsharp.options import SparseSettings
from allsharp.sparse import Coder, Dictionaries, dct_dictionary
from allsharp.sparse.devices import check_device
from allsharp.sparse.omp import MAX_ATOMS

MAX_PATCH = 16
_ATOMS_A_VALUE = 2
# By default each value of a patch may be off by most of the noise. In clean pictures that would
# only cost time, so it may be off by one level in 255, unless that would hide real, faint detail.
_BOUND_IN_NOISE = 0.75
_BOUND_IN_RANGE, _FAINT_IN_NOISE = 1 / 255, 3
_TILE = 256


@dataclass(frozen=True, kw_only=True)
class SparseFusion(ABC):
    """Fusion of bands by the sparse codes of their patches."""

    patch: int = SparseSettings.patch
    """The side of a patch, in coefficients."""
    stride: int = SparseSettings.stride
    """From one patch to the next, at most `patch`."""
    atoms: int | None = None
    """In each dictionary, at least patch * patch. By default twice that."""
    error_bound: float | None = None
    """The Euclidean norm that coding may leave of a patch, in the source's pixel values.

    By default it follows the noise and the signal, and a winner keeps what coding left of it.
    """
    dictionaries: Dictionaries | str | os.PathLike[str] | None = None
    """Dictionaries, or a file of them, to use instead of learning from the stack."""
    device: str = "cpu"

    @property
    @abstractmethod
    def _wavelets(self) -> Wavelets: ...

    def __post_init__(self) -> None:
        check_count("patch", self.patch, 2, MAX_PATCH)
        check_count("stride", self.stride, 1, self.patch)
        if self.atoms is not None:
            check_count("atoms", self.atoms, self.patch**2, MAX_ATOMS)
        if self.error_bound is not None and not 0 <= self.error_bound < math.inf:
            raise OptionError(f"the error bound must be 0 or more, not {self.error_bound}")
        check_device(self.device)
        self._given()  # refuses unfit dictionaries before any work

    def learn(self, stack: AlignedStack) -> Dictionaries:
        """The dictionaries that `plan` learns when it is given none."""
        atoms = self.atoms or _ATOMS_A_VALUE * self.patch**2
        learnt = learn_bands(
            stack,
            self._wavelets,
            self._patches,
            dct_dictionary(self.patch, atoms),
            error_bound=self._bound(stack),
            device=self.device,
        )
        return Dictionaries(learnt.reshape(-1, atoms, self.patch, self.patch), self._wavelet_name)

    def plan(self, stack: AlignedStack) -> Plan:
        wavelets = self._wavelets.fitting(stack.shape)
        dictionaries = (self._given() or self.learn(stack)).rows()[: max(1, 3 * wavelets.levels)]
        bound = self._bound(stack)
        coders = [Coder(each, error_bound=bound, device=self.device) for each in dictionaries]
        # Windows start where tiles do, so that overlaps are summed in the same order in any window.
        period = math.lcm(self.stride, LOW_BLOCK) << wavelets.levels
        tile = period * max(1, _TILE // period)
        return Plan(
            partial(
                fuse_bands,
                wavelets,
                self._patches,
                coders,
                tile=tile,
                literal=self.error_bound is not None,
            ),
            margin=(wavelets.taps + max(self.patch, LOW_BLOCK) + self.stride) << wavelets.levels,
            grid=tile,
            bytes_per_pixel=20 * stack.channels + 24,
            passes=3,
            map_step=MAP_STEP,
        )

    @property
    def _patches(self) -> Patches:
        # Detail bands have no mean to speak of; in the picture itself it would decide every patch.
        return Patches(self.patch, self.stride, centred=not self._wavelets.levels)

    @property
    def _wavelet_name(self) -> str:
        return self._wavelets.name if self._wavelets.levels else ""

    def _given(self) -> Dictionaries | None:
        given, name = self.dictionaries, "the dictionaries"
        if given is None:
            return None
        if not isinstance(given, Dictionaries):
            given, name = Dictionaries.load(given), str(given)
        self._check_fit(given, name)
        return given

    def _bound(self, stack: AlignedStack) -> float:
        """The error bound on the bands' scale."""
        span = stack.white - stack.black
        if self.error_bound is not None:
            return min(self.error_bound / span, 1e9)
        noise = stack.noise / span
        return self.patch * max(
            _BOUND_IN_NOISE * noise, min(_BOUND_IN_RANGE, _FAINT_IN_NOISE * noise)
        )

    def _check_fit(self, given: Dictionaries, name: str) -> None:
        bands, atoms, patch, _ = given.atoms.shape
        comparisons = [
            ("band count", bands, max(1, 3 * self._wavelets.levels)),
            ("wavelet", given.wavelet, self._wavelet_name),
            ("patch size", patch, self.patch),
            ("atom count", atoms, self.atoms or max(atoms, patch**2)),
        ]
        for what, found, needed in comparisons:
            if found != needed:
                raise InputError(
                    f"{name}: the {what} is {found!r:.20}, not {needed!r}; "
                    "give the method and settings that they were learnt with"
                )
