"""What PATN is told about one source. Training and inference both come here."""

import cv2
import numpy as np

from allsharp.base.pixels import LUMA, Floats

KIND = "patn"
PLANES = {"grey": 1, "energy": 4}
"""Planes per source: the paper's grey picture, or that and three measures of local detail."""

_FAINTEST = (0.5 / 255) ** 2  # energy below this is rounding


def grey_of(colours: Floats) -> Floats:
    """(H, W, C) as (H, W): luma for three channels, else their mean."""
    count = colours.shape[2]
    weights = LUMA if count == 3 else (1 / count,) * count
    return colours @ np.array(weights, np.float32)


def source_planes(grey: Floats, inputs: str) -> Floats:
    """(P, H, W) from a grey picture that runs from 0 to 1."""
    if inputs == "grey":
        return grey[None]
    smooth = cv2.GaussianBlur(grey, (7, 7), 1.2)
    across, down = (cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx, scale=0.25) for dx in (1, 0))
    energies = (
        cv2.GaussianBlur(np.square(cv2.Laplacian(grey, cv2.CV_32F)), (7, 7), 1.2),
        cv2.GaussianBlur(np.square(across) + np.square(down), (5, 5), 0.8),
        cv2.GaussianBlur(np.square(cv2.Laplacian(smooth, cv2.CV_32F, scale=4)), (11, 11), 2.0),
    )
    # Each plane is brought to about zero mean and unit spread.
    logs = (np.log(energy + _FAINTEST) / 2.5 + 3 for energy in energies)
    return np.stack([4 * grey - 2, *logs], dtype=np.float32)
