"""Metrics of how much of the sources' edges and fine detail reaches the fused picture."""

from functools import reduce

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels
from allsharp.metrics.case import Case, Undefined
from allsharp.metrics.filters import SOBEL, gradients
from allsharp.tiles import Region

_TINY = np.float32(1e-5)
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_DIRECTION_WEIGHTS = np.array([1, 1, 0.5**0.5, 0.5**0.5])


def edge_transfer(case: Case) -> dict[str, float]:
    """Xydeas and Petrovic's measure: one global ratio (q_abf), or a mean of local ones (q_xy)."""

    def sums(tile: Region) -> list[float]:
        fused_strength, fused_angle = _edges(case.fused, tile)
        weight, kept, kept_wrapped = np.zeros((3, *tile.shape), np.float32)
        for source in case.sources:
            strength, angle = _edges(source, tile)
            ratio = np.minimum(strength, fused_strength) / np.maximum(strength, fused_strength)
            agreement = 1 - np.abs(angle - fused_angle) * (2 / np.pi)
            weight += strength
            if "q_abf" in case.wanted:
                kept += strength / (_loss(ratio, 15, 0.5) * _loss(agreement, 22, 0.8))
            if "q_xy" in case.wanted:
                kept_wrapped += strength / (_loss(ratio, 10, 0.5) * _loss(abs(agreement), 20, 0.75))
        return [part.sum(dtype=np.float64) for part in (kept, weight, kept_wrapped / weight)]

    kept, weight, local = case.total(sums)
    return {"q_abf": 0.9994 * 0.9879 * kept / weight, "q_xy": local / case.fused.size}


def _edges(grey: Pixels, tile: Region) -> tuple[Floats, Floats]:
    across, down = gradients(grey, tile, SOBEL)
    strength = np.maximum(np.sqrt(across * across + down * down), _TINY)
    return strength, np.arctan(down / (across + _TINY * (across == 0)))


def _loss(values: Pixels, steepness: float, middle: float) -> Floats:
    """One over a sigmoid."""
    loss: Floats = 1 + np.exp(steepness * (middle - values))
    return loss


def spatial_frequency(case: Case) -> dict[str, float]:
    """Plain spatial frequency, and Zheng's error in it."""

    def energy(direction: tuple[int, int], *pictures: Pixels) -> float:
        steps = (_steps(picture, *direction) for picture in pictures)
        if min(case.fused.shape[axis] - abs(direction[axis]) for axis in (0, 1)) < 1:
            return 0.0
        return cv2.norm(reduce(np.maximum, steps), cv2.NORM_L2SQR)

    fused = np.array(case.workers.map(lambda way: energy(way, case.fused), _DIRECTIONS))
    values = {"sf": np.sqrt(fused[:2].sum() / case.fused.size)}
    if "q_z" in case.wanted:
        best = case.once(
            "largest steps",
            lambda: case.workers.map(lambda way: energy(way, *case.sources), _DIRECTIONS),
        )
        values["q_z"] = np.sqrt(fused @ _DIRECTION_WEIGHTS / (best @ _DIRECTION_WEIGHTS)) - 1
    return values


def _steps(grey: Pixels, down: int, right: int) -> Pixels:
    """The absolute difference of each pixel and its neighbour in one direction."""
    height, width = grey.shape
    left = max(-right, 0)
    first = Region(0, left, height - down, width - abs(right))
    return cv2.absdiff(grey[first.slices], grey[first.moved(down, right).slices])


def wavelet_edges(case: Case) -> dict[str, float]:
    """Wang and Liu's measure, over two levels of the Haar transform."""
    if min(case.fused.shape) < 4:
        raise Undefined("the picture is smaller than 4 x 4")

    def sums(tile: Region) -> Doubles:  # tiles start on multiples of 4, so no block is cut
        totals = np.zeros((2, 2))
        fused = _haar_details(case.fused[tile.slices])
        for source in case.sources:
            for level, details in enumerate(_haar_details(source[tile.slices])):
                weight = (details * details).sum(axis=0)
                kept = np.exp(-np.abs(details - fused[level])).sum(axis=0) * weight
                totals[level] += kept.sum(dtype=np.float64), weight.sum(dtype=np.float64)
        return totals

    kept, weight = case.total(sums).T
    finest, second = kept / weight
    return {"q_m": finest ** (2 / 3) * second ** (1 / 3)}


def _haar_details(grey: Pixels) -> list[Pixels]:
    """The three details, stacked, of each of two levels."""
    coarse: Pixels = grey.astype(np.float32)
    levels = []
    for _ in range(2):
        height, width = (side // 2 * 2 for side in coarse.shape)
        upper, lower = coarse[:height:2, :width] / 2, coarse[1:height:2, :width] / 2
        both, step = upper + lower, upper - lower
        coarse = both[:, ::2] + both[:, 1::2]
        across = both[:, ::2] - both[:, 1::2]
        levels.append(
            np.stack([step[:, ::2] + step[:, 1::2], across, step[:, ::2] - step[:, 1::2]])
        )
    return levels
