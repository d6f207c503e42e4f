"""What `features.py` times: each feature as a command, and as the same call of the API."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import allsharp


class Size(NamedTuple):
    width: int
    height: int
    frames: int


SIZES = {
    "small": Size(640, 480, 8),
    "medium": Size(2000, 1500, 10),
    "usual": Size(4000, 3000, 16),
    "camera": Size(8192, 5464, 12),
    "wide": Size(12240, 8160, 16),
    "long": Size(1600, 1200, 1000),
}
SAMPLES = {
    "heic": "heic/RGB_10__128x128.heif",
    "lif": "lif/PR2729_frameOrderCombinedScanTypes.lif",
    "nd2": "nd2/cluster.nd2",
}
"""Formats that no library here writes. They are read from `../shared`, at the size they have."""


class Feature(NamedTuple):
    name: str
    kind: str
    """Of input: one that `feature_inputs.write` knows, or one of `SAMPLES`."""
    sizes: tuple[str, ...]
    command: Callable
    """Given the input's path and size, the command's arguments."""
    call: Callable | None
    """Given the same, it does the work. Both write into the current folder."""


def stacking(name, sizes, kind="jpg", output="out.jpg", **options):
    flags = [part for option, value in options.items() for part in (f"--{option}", value)]
    return Feature(
        name,
        kind,
        sizes,
        lambda path, _: ["stack", path, "-o", output, *flags],
        lambda path, _: allsharp.stack_to(path, output, **options),
    )


def _score_command(path, _):
    return ["score", *(path / f"{name}.jpg" for name in ("1-A", "0-A", "0-B"))]


def _score(path, size):
    from allsharp.metrics import score

    fused, *sources = _score_command(path, size)[1:]
    score(fused, sources)


def _evaluate(path, _):
    from pathlib import Path

    from allsharp.evaluate import evaluate
    from allsharp.reports.comparison import Report

    report = Report(Path("out"))
    report.write(evaluate(path, ["pyramid"], on_scene=report.add_scene))


def _simulate_command(_, size):
    return ["simulate", "-o", "out", "--size", f"{size.width}x{size.height}", "--frames", size[2]]


def _simulate(_, size):
    from allsharp.simulate import simulate, write_scenes

    scene = partial(simulate, "occluders", size=(size.height, size.width), frames=size.frames)
    write_scenes("out", lambda seed: scene(seed=seed))


BRIEF, USUAL = ("small", "medium"), ("small", "usual")
FEATURES = [
    stacking("default", tuple(SIZES)),
    stacking("default, one thread", ("usual",), threads=1),
    *(stacking(f"method {name}", USUAL, method=name) for name in ("pyramid", "depth")),
    *(stacking(f"method {name}", BRIEF, method=name) for name in ("patn", "dwt")),
    *(stacking(f"method {name}", ("small",), method=name) for name in ("dwt-sr", "sr")),
    stacking("align none", BRIEF, "still", align="none"),
    *(
        stacking(f"align {model}", ("medium",), align=model)
        for model in ("translation", "similarity", "affine", "homography")
    ),
    *(stacking(f"read {kind}", ("medium", "usual"), kind) for kind in ("tif", "lzw", "dng")),
    *(stacking(f"read {kind}", ("medium",), kind) for kind in ("png", "bmp", "mp4")),
    *(stacking(f"read {k}", BRIEF, k, "out.ome.tif") for k in ("ome.tif", "ome.zarr", "czi")),
    stacking("read heic", ("sample",), "heic"),
    *(stacking(f"read {kind}", ("sample",), kind, "out.ome.tif") for kind in ("lif", "nd2")),
    *(
        stacking(f"write {suffix}", ("medium",), "tif", f"out.{suffix}")
        for suffix in ("png", "tif", "ome.tif", "ome.zarr")
    ),
    stacking("write depth", ("medium",), depth="depth.tif"),
    stacking("write report", ("medium",), report="report.html"),
    stacking("write 3D", ("medium",), mesh="mesh.glb", stereo="stereo.jpg", rocking="rocking.webp"),
    Feature("score, a pair", "pairs", USUAL, _score_command, _score),
    Feature(
        "evaluate, 4 pairs",
        "pairs",
        ("small",),
        lambda path, _: ["evaluate", path, "--method", "pyramid", "-o", "out"],
        _evaluate,
    ),
    Feature("simulate", "png", BRIEF, _simulate_command, _simulate),
    Feature(
        "batch, 4 stacks",
        "tree",
        BRIEF,
        lambda path, _: ["batch", path, "-o", "out"],
        lambda path, _: allsharp.run_batch(path, "out"),
    ),
    Feature("view, to the result", "jpg", USUAL, lambda path, _: ["view", path], None),
]
