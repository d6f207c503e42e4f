"""The error of the fused picture against a known sharp one."""

import numpy as np

from allsharp.base.pixels import LUMA, Doubles
from allsharp.metrics.case import Case, Picture
from allsharp.tiles import Region


def peak_ratio(case: Case) -> dict[str, float]:
    """PSNR in dB over the colour channels, unrounded. If either picture is grey, over luma."""
    assert case.truth
    pictures = case.picture, case.truth
    channels = min(picture.colours.shape[2] for picture in pictures)

    def shares(picture: Picture, tile: Region) -> Doubles:
        black, white = picture.span
        values = (picture.colours[tile.slices].astype(np.float64) - black) / (white - black)
        values = values.clip(0, 1)
        return values if values.shape[2] == channels else values @ np.array(LUMA)[:, None]

    def squared_error(tile: Region) -> float:
        fused, truth = (shares(picture, tile) for picture in pictures)
        return float(np.square(fused - truth).sum())

    return {"psnr": float(-10 * np.log10(case.total(squared_error) / (case.fused.size * channels)))}
