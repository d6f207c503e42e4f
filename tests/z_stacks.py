"""Small z-stack files with two channels that are sharp in opposite planes."""

import numpy as np
import tifffile
from scenes import sweep, texture

COUNT = 5


def volume(shape=(96, 160), seed=0):
    """(Z, 2, H, W) uint16. Channel 0 comes into focus from left to right, channel 1 backwards."""
    first, second = (sweep(texture(shape, seed + c), COUNT)[..., 0] for c in (0, 1))
    return np.stack([first, second[::-1]], axis=1).astype(np.uint16) * 16


def bands(width=160):
    """The columns in the middle of each band, in the order in which channel 0 has them sharp."""
    return np.s_[:, width // (2 * COUNT) :: width // COUNT]


def write(path, values, axes="ZCYX", z=None, **notes):
    notes = {"axes": axes, "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, **notes}
    if "C" in axes:
        notes["Channel"] = {"Name": ["DAPI", "GFP"]}
    if z is not None:
        notes["Plane"] = {"PositionZ": list(z), "PositionZUnit": ["\u00b5m"] * len(z)}
    tifffile.imwrite(path, values, photometric="minisblack", metadata=notes)
    return path


def picked(values, index):
    """(C, H, W) from (Z, C, H, W), by an (H, W) or (H, W, C) index."""
    index = np.moveaxis(np.atleast_3d(index), 2, 0)
    return np.take_along_axis(values, index[None].astype(int), axis=0)[0]
