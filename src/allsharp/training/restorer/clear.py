"""Clear objects in transmitted light, whose contrast grows and turns over as they leave focus.

That is no veil, and the network is taught to leave such stacks as the pyramid fused them.
"""

import cv2
import numpy as np
from numpy.random import Generator

from allsharp.base.pixels import Pixels, quantise
from allsharp.simulate.fields import Size, log_uniform, outline, smooth_noise


def clear_frames(rng: Generator, side: int) -> Pixels:
    """(N, side, side, 1): weak objects at a few depths, by Fresnel propagation."""
    squared = np.add.outer(*[np.fft.fftfreq(side) ** 2] * 2)
    count, reach = int(rng.integers(4, 13)), log_uniform(rng, 60, 1200)
    softness, incoherence = log_uniform(rng, 0.6, 1.8), log_uniform(rng, 0.003, 0.02)
    layers = [
        (rng.normal(0, 0.1) * reach, np.fft.fft2(_object(rng, (side, side))))
        for _ in range(rng.integers(1, 4))
    ]
    frames = np.zeros((count, side, side))
    for frame, focus in zip(frames, np.linspace(-reach, reach, count), strict=True):
        for depth, spectrum in layers:
            blur = softness**2 + (incoherence * (focus - depth)) ** 2
            transfer = np.exp(-squared * (2 * np.pi**2 * blur + 1j * np.pi * (focus - depth)))
            frame += np.fft.ifft2(spectrum * transfer).real
    field = rng.uniform(90, 200)
    frames *= log_uniform(rng, 0.1, 0.6) / np.abs(frames).max()
    noise = rng.normal(0, log_uniform(rng, 0.4, 2.5), frames.shape)
    return quantise(field * np.exp(frames) + noise, np.uint8)[..., None]


def _object(rng: Generator, size: Size) -> Pixels:
    """A cell with grains in it. The imaginary part delays light, and the real part absorbs it."""
    body = cv2.GaussianBlur(outline(rng, size, rng.uniform(0.15, 0.45)), (0, 0), rng.uniform(1, 5))
    grains = sum(
        smooth_noise(rng, size, scale) * log_uniform(rng, 0.002, 0.015) * scale
        for scale in (3, 8, 24)
    )
    return np.asarray(body * (1 + grains) * (1j - rng.uniform(0, 0.08)))
