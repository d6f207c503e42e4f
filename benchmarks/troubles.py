"""The validation set: simulated shoots with the troubles of real ones. Settings are chosen here.

python benchmarks/troubles.py ../shared/data/photos [KIND...] [--seeds 3] [--keep FOLDER]
    [--figure FILE]

The textures are the photographs that training holds out. Each scene is fused at the defaults and
by `pyramid`, without cropping, and scored beside its best single frame.
"""

import argparse
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import allsharp
from allsharp import io
from allsharp.simulate import Camera, Photos, scenes
from allsharp.simulate.fields import outline
from allsharp.simulate.shoot import Shoot, Troubles
from allsharp.simulate.simulation import stream
from allsharp.simulate.textures import texture
from allsharp.training import subjects
from allsharp.training.pictures import find_pictures

SIZE, MARGIN = (384, 512), 20


def flat(count, share=0.2, grain=1.0, ground=None, tint=1.0):
    """Flat cut-outs, each in a plane of its own, before a textured or an even ground."""

    def build(rng, size, photos):
        layers = []
        for depth in np.sort(rng.uniform(0, 0.8, count)):
            even = tint * rng.uniform(0.1, 0.9, 3).astype(np.float32)
            colour = even + grain * (tint * texture(rng, size, photos) - even)
            cover = outline(rng, size, share * rng.uniform(0.5, 1))
            layers.append(scenes.surface(colour, np.full(size, depth, np.float32), cover))
        behind = texture(rng, size, photos)
        if ground is not None:
            behind[...] = ground
        if ground is not None and ground < 0.5:
            subjects.speckle(rng, behind)
        return [*layers, scenes.surface(behind, np.ones(size, np.float32))]

    return build


KINDS = {
    "still": (scenes.hairs, {"frames": 13, "blur": 1.3}, {}),
    "wind": (flat(4, 0.15), {"frames": 11, "blur": 1.2}, {"sway": 10}),
    "breeze": (flat(3, 0.2), {"frames": 9, "blur": 1.5}, {"sway": 3}),
    "parallax": (flat(4), {"frames": 11, "blur": 1.3}, {"parallax": 14}),
    "veil": (flat(3, grain=0.15, ground=0.03), {"frames": 13, "blur": 5}, {}),
    "lightbox": (flat(3, ground=1.6, tint=0.3), {"frames": 13, "blur": 1.5}, {}),
    "plain": (flat(3, grain=0, ground=1.6, tint=0.3), {"frames": 13, "blur": 1.5}, {}),
    "shaken": (flat(3, grain=0, ground=1.6, tint=0.3), {"frames": 13, "blur": 1.5, "shake": 2}, {}),
    "few": (flat(2, 0.4), {"frames": 3, "blur": 3}, {}),
    "flash": (flat(4), {"frames": 11, "blur": 1.3}, {"uneven_light": 0.2}),
    "flicker": (flat(3), {"frames": 9, "blur": 1.5, "flicker": 0.2}, {}),
    "backdrop": (scenes.occluders, {"frames": 7, "blur": 3}, {"sweep": (0, 0.5)}),
    "soft": (scenes.hairs, {"frames": 11, "blur": 4, "magnification": 3}, {}),
    "glints": (scenes.glints, {"frames": 13, "blur": 1.2}, {}),
}


def render(kind, seed, photos):
    """The frames, and the truth in the framing and exposure of the middle one."""
    build, camera, troubles = KINDS[kind]
    camera = Camera(**camera, tolerance=0.5 * camera["blur"], softness=0.4, jpeg=95)
    shoot = Shoot(
        lambda rng, size: build(rng, size, photos),
        camera,
        Troubles(**troubles),
        size=SIZE,
        seed=int(stream(seed, list(KINDS).index(kind)).integers(2**32)),
    )
    middle = len(shoot) // 2
    shoot.transforms[middle], shoot.gains[middle] = np.eye(2, 3), np.median(shoot.gains)
    shoot.gains /= np.median(shoot.gains)
    return shoot.frames, shoot.truth


def scene(kind, seed, photos, keep):
    path = keep and keep / f"{kind}-{seed}.npz"
    if path and path.exists():
        return tuple(np.load(path).values())
    rendered = render(kind, seed, photos())
    if path:
        np.savez(path, *rendered)
    return rendered


def psnr(picture, truth):
    errors = (picture.astype(float) - truth)[MARGIN:-MARGIN, MARGIN:-MARGIN]
    return 10 * np.log10(255**2 / np.mean(errors**2))


def worst_crop(pictures, truth, side=110):
    """The pictures and the truth, twice as large, where the first is furthest from it."""
    errors = np.square(pictures[0].astype(np.float32) - truth).sum(axis=2)
    sums = cv2.blur(errors, (side, side), anchor=(0, 0))[MARGIN : -side - MARGIN, : -side - MARGIN]
    y, x = np.unravel_index(sums.argmax(), sums.shape)
    crops = [each[y + MARGIN :, x:][:side, :side] for each in (*pictures, truth)]
    return np.vstack([np.pad(c.repeat(2, 0).repeat(2, 1), ((2, 2), (2, 2), (0, 0))) for c in crops])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder in which rendered scenes are kept")
    parser.add_argument("--figure", type=Path, help="draw pyramid, the default and the truth")
    arguments = parser.parse_args()
    photos = cache(lambda: Photos(p.path for p in find_pictures(arguments.photos).validation))
    print("| Trouble | Default | `pyramid` | Best frame | Least lead |\n|---|--:|--:|--:|--:|")
    crops = []
    for kind in arguments.kinds:
        scores = []
        for seed in range(arguments.seeds):
            frames, truth = scene(kind, seed, photos, arguments.keep)
            fused = [
                allsharp.stack(frames, method=m, crop=False).image for m in ("auto", "pyramid")
            ]
            scores.append([*(psnr(f, truth) for f in fused), max(psnr(f, truth) for f in frames)])
            crops += [worst_crop(fused[::-1], truth)] * (seed == 0)
        lead = min(own - max(others) for own, *others in scores)
        means = " | ".join(f"{mean:.1f}" for mean in np.mean(scores, axis=0))
        print(f"| {kind} | {means} | {lead:+.1f} |", flush=True)
    if arguments.figure:
        io.write_picture(arguments.figure, np.hstack(crops))


if __name__ == "__main__":
    main()
