"""Inputs for `features.py`: a simulated hand-held stack, at any size and in any format.

python benchmarks/feature_inputs.py FORMAT WIDTH HEIGHT FRAMES PATH
"""

import sys
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import tifffile

from allsharp import io
from allsharp.base.workers import Workers
from allsharp.simulate import simulate

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import io_samples

SEED = 4177  # used for nothing else


@cache
def sweep():
    return simulate("hairs", seed=SEED, size=(400, 600), frames=16, blur=1.3).frames


@cache
def shading(size):
    """Patches of light and shade, or every repeat would be as good a match as any other."""
    patches = np.random.default_rng(SEED).integers(120, 256, (24, 36), np.uint8)
    return cv2.merge([cv2.resize(patches, size)] * 3)


def frame(size, count, index, *, still=False):
    """The small sweep mirrored out to any size, so that it is sharp at one pixel throughout."""
    place = index * (len(sweep()) - 1) / (count - 1)
    before, share = int(place), place % 1
    after = min(before + 1, len(sweep()) - 1)
    small = cv2.addWeighted(sweep()[before], 1 - share, sweep()[after], share, 0)
    x, y, turn = np.random.default_rng(index).normal(size=3)
    matrix = cv2.getRotationMatrix2D(np.divide(size, 2), 0.03 * turn, 1 + 0.02 * index / count)
    matrix[:, 2] += 2 * x, 2 * y
    matrix = np.eye(2, 3) if still else matrix
    below, right = size[1] - small.shape[0], size[0] - small.shape[1]
    tiled = cv2.copyMakeBorder(small, 0, below, 0, right, cv2.BORDER_REFLECT)
    tiled = cv2.multiply(tiled, shading(size), scale=1 / 255)
    return cv2.warpAffine(tiled, matrix, size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)


def write(kind, size, count, path):
    def as_files(suffix, save, folder=path, *, still=False):
        folder.mkdir(parents=True)
        make = partial(frame, size, count, still=still)
        with Workers() as workers:
            workers.map(lambda i: save(folder / f"{i:04}.{suffix}", make(i)), range(count))

    def deep(pixels):
        return pixels.astype(np.uint16) * 257

    def volume():
        """(T, Z, C, Y, X), as a microscope gives it."""
        planes = [frame(size, count, i, still=True).transpose(2, 0, 1) for i in range(count)]
        return deep(np.array([planes]))

    sweep()
    match kind:
        case "jpg" | "png":
            as_files(kind, io.write_picture)
        case "bmp":
            as_files(kind, lambda file, pixels: cv2.imwrite(file, pixels[..., ::-1]))
        case "tif":
            as_files(kind, lambda file, pixels: tifffile.imwrite(file, deep(pixels)))
        case "lzw":
            save = partial(tifffile.imwrite, compression="lzw", predictor=True)
            as_files("tif", lambda file, pixels: save(file, deep(pixels)))
        case "dng":
            as_files(kind, io_samples.write_dng)
        case "mp4":
            io_samples.write_video(path, [frame(size, count, i) for i in range(count)])
        case "ome.tif":
            tifffile.imwrite(path, volume(), photometric="minisblack", metadata={"axes": "TZCYX"})
        case "ome.zarr":
            io_samples.write_ome_zarr(path, volume(), "abc", 3, chunks=(1, 1, 1, 1024, 1024))
        case "czi":
            io_samples.write_czi(path, volume(), "abc")
        case "still":
            as_files("jpg", io.write_picture, still=True)
        case "pairs":
            path.mkdir()
            for scene in range(4):
                for letter, index in zip("AB", (scene, count - 1 - scene), strict=True):
                    pixels = frame(size, count, index, still=True)
                    io.write_picture(path / f"{scene}-{letter}.jpg", pixels)
        case "tree":
            for stack in range(4):
                as_files("jpg", io.write_picture, path / str(stack))


if __name__ == "__main__":
    width, height, frames = map(int, sys.argv[2:5])
    write(sys.argv[1], (width, height), frames, Path(sys.argv[5]))
