"""Seeded focus stacks and pairs with a known answer, as a lens and a sensor would give them.

photos = Photos("holiday/")                 # optional; load it once
stack = simulate("random", seed=1, size=128, photos=photos, grey=False)
stack.frames, stack.truth, stack.depth, stack.transforms, stack.gains

a, b, mask, truth = lens_pair(seed=1, size=128, photos=photos)
a, b, mask, truth = lens_pair(picture, object_mask, seed=1)
a, b, mask, truth = patn_pair(picture, object_mask, sigma=2.0)
"""

from allsharp.simulate.aperture import APERTURES
from allsharp.simulate.camera import Camera
from allsharp.simulate.kinds import KINDS
from allsharp.simulate.lens import Layer
from allsharp.simulate.pairs import Pair, lens_pair, patn_pair, random_mask
from allsharp.simulate.simulation import Simulation, simulate
from allsharp.simulate.textures import Photos
from allsharp.simulate.writing import write_scenes

__all__ = [
    "APERTURES",
    "KINDS",
    "Camera",
    "Layer",
    "Pair",
    "Photos",
    "Simulation",
    "lens_pair",
    "patn_pair",
    "random_mask",
    "simulate",
    "write_scenes",
]
