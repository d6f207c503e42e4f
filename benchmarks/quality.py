"""PSNR on the rendered scenes beside the peers', and the alignment error where frames move.

python benchmarks/quality.py ../shared/data/rendered [--method M]...
"""

import argparse
import csv
import json
import runpy
import tempfile
from pathlib import Path

import numpy as np

import allsharp
from allsharp.survey.align import geometry


def corner_error(alignment, scene):
    affine = np.array(json.loads((scene / "motion.json").read_text())["truth_to_frame"])
    true = np.array([np.vstack((matrix, (0, 0, 1))) for matrix in affine])
    true = true @ np.linalg.inv(true[alignment.reference])
    corners = geometry.corners(alignment.shape)
    pairs = zip(true, alignment.matrices, strict=True)
    return np.mean(
        [np.hypot(*(geometry.apply(a, corners) - geometry.apply(b, corners)).T) for a, b in pairs]
    )


def row(name, values, form="{:.2f}"):
    print(f"| {name} | " + " | ".join(form.format(v) for v in (*values, np.mean(values))) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("--method", action="append")
    arguments = parser.parse_args()
    psnr = runpy.run_path(str(arguments.rendered / "truth.py"))["psnr"]
    with (arguments.rendered / "peers.csv").open() as file:
        peers = {line.pop("peer"): line for line in csv.DictReader(file)}
    scenes = list(peers["focusweave"])
    best = np.array([max(float(peer[s] or 0) for peer in peers.values()) for s in scenes])
    print("| PSNR, dB | " + " | ".join(scenes) + " | mean |\n|---|" + "--:|" * (len(scenes) + 1))
    row("FocusWeave", [float(peers["focusweave"][scene]) for scene in scenes])
    row("Best peer", best)
    errors = {}
    for method in arguments.method or ["auto", "pyramid", "depth"]:
        scores = []
        for scene in (arguments.rendered / name for name in scenes):
            moving = (scene / "motion.json").exists()
            result = allsharp.stack(
                scene / "frames", method=method, align="auto" if moving else "none"
            )
            with tempfile.TemporaryDirectory() as scratch:
                result.save(Path(scratch, "fused.png"))
                scores.append(psnr(Path(scratch, "fused.png"), scene))
            if moving:
                errors[scene.name] = corner_error(result.alignment, scene)
        row(f"`{method}`", scores)
        if method == "auto":
            row("`auto` over the best peer", scores - best, "{:+.2f}")
    for name, error in errors.items():
        print(f"\nMean corner error on {name}: {error:.3f} px")


if __name__ == "__main__":
    main()
