"""Judges for the ablations: a model straight from training, and one without any network."""

import cv2
import numpy as np
import torch
from torch import nn

from allsharp.base.pixels import Floats
from allsharp.fusion.methods.patn.decision import Judge
from allsharp.networks.manifest import Manifest

# Chosen on simulated pairs from held-out photographs.
ENERGY_SIGMA, ENERGY_GAIN = 4.0, 4.0


def model_judge(model: nn.Module, manifest: Manifest) -> Judge:
    """Runs in PyTorch, which spares each short run an export."""
    model.cpu().eval()

    def run(planes: Floats) -> Floats:
        with torch.inference_mode():
            return np.asarray(model(torch.from_numpy(planes)[None])[0])

    return Judge(run, manifest)


def energy_judge(manifest: Manifest) -> Judge:
    """Takes the source whose planes of detail, the same that the network gets, are higher."""

    def run(planes: Floats) -> Floats:
        first, second = np.split(planes, 2)
        lead = (first[1:] - second[1:]).mean(axis=0)
        return np.asarray(ENERGY_GAIN * cv2.GaussianBlur(lead, (0, 0), ENERGY_SIGMA))[None]

    return Judge(run, manifest)
