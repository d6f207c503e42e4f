"""Learning a dictionary for each band from a stack's own patches."""

import numpy as np

from allsharp.base.pixels import Floats
from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods.dwt_sr.patches import Patches
from allsharp.fusion.methods.dwt_sr.wavelets import Wavelets
from allsharp.sparse import ksvd
from allsharp.sparse.devices import side_by_side
from allsharp.tiles import Region

# These bound the cost of learning, whatever the size of the stack.
_FRAMES = 8
_REGION = 512
_REGIONS_A_FRAME = 4
_SIGNALS = 2048
_ITERATIONS = 6
_SPARSITY = 8


def learn_bands(
    stack: AlignedStack,
    wavelets: Wavelets,
    patches: Patches,
    start: Floats,
    *,
    error_bound: float,
    device: str,
) -> Floats:
    """(bands, atoms, size) dictionaries by K-SVD. A band with too few patches keeps `start`."""

    def learn(signals: Floats) -> Floats:
        if len(signals) < start.shape[1]:
            return start
        return ksvd(
            signals,
            start,
            iterations=_ITERATIONS,
            error_bound=error_bound,
            sparsity=_SPARSITY,
            device=device,
        )

    samples = _sample(stack, wavelets, patches, error_bound)
    with side_by_side(stack.workers, device, len(samples)) as pool:
        return np.stack(pool.map(learn, samples))


def _sample(
    stack: AlignedStack, wavelets: Wavelets, patches: Patches, error_bound: float
) -> list[Floats]:
    """For each coded band, non-overlapping patches above the bound, from all over the stack."""
    random = np.random.default_rng(0)
    apart = Patches(patches.size, patches.size, patches.centred)
    regions = list(Region(0, 0, *stack.shape).tiles(_REGION, _REGION))
    found: list[list[Floats]] = [[] for _ in range(max(1, 3 * wavelets.levels))]
    frames = min(len(stack), _FRAMES)
    for part in range(frames):
        frame = stack.frame((2 * part + 1) * len(stack) // (2 * frames))
        chosen = [regions[i] for i in random.permutation(len(regions))[:_REGIONS_A_FRAME]]
        for pixels in stack.workers.map(frame.read, chosen):
            for signals, band in zip(found, wavelets.split(pixels, stack), strict=False):
                block = apart.read(band[: stack.colours], apart.grid(band.shape[1:]))
                energies, means = apart.measure(block)
                signals.append(apart.cut(block, means, np.flatnonzero(energies > error_bound**2)))
    return [random.permutation(np.concatenate(signals))[:_SIGNALS] for signals in found]
