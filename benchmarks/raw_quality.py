"""How good a DNG result is, on simulated Bayer stacks, and how editors take it.

    python benchmarks/raw_quality.py [--size 384x256] [--kinds relief glints]

The editors need darktable-cli, rawtherapee-cli and exiftool.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import rawpy

import allsharp
from allsharp import io
from allsharp.simulate import simulate

BALANCES = {"camera": {"use_camera_wb": True}, "tungsten": {"user_wb": [1.1, 1, 2.9, 1]}}
REAL = Path(__file__).resolve().parents[2] / "shared/data/formats/raw/colorchart.dng"
LEGEND = """PSNR of the DNG as LibRaw develops it, and of fusing frames that it developed first.
The true scene's RAW has (A) all three colours at each pixel, or is a mosaic, which is demosaiced
(B) by LibRaw or (C) by allsharp. B and C each share their faults with one of the two routes.
"""
EDGE = 12  # pixels, where every demosaicing guesses


def developed(path, balance):
    with rawpy.imread(str(path)) as raw:
        alike = {"no_auto_bright": True, "adjust_maximum_thr": 0}
        return raw.postprocess(gamma=(2.4, 12.92), output_bps=16, **alike, **BALANCES[balance])


def psnr(picture, truth):
    error = (picture.astype(float) - truth)[EDGE:-EDGE, EDGE:-EDGE]
    return 10 * np.log10(65535**2 / np.mean(error**2))


def fidelity(folder, kind, size):
    scene = simulate(kind, size=size, seed=1, frames=10, shake=0, breathing=0, sharpening=0)
    frames = [folder / f"{kind}{index:02}.dng" for index in range(len(scene))]
    for index, path in enumerate(frames):
        path.write_bytes(scene.raw_frame(index))
    (folder / "colours.dng").write_bytes(scene.raw_truth())
    (folder / "mosaic.dng").write_bytes(scene.raw_truth(mosaic=True))
    fixed = {"align": "none", "threads": 1}
    result = allsharp.stack(frames, **fixed)
    result.save(folder / "result.dng", overwrite=True)
    allsharp.fuse([folder / "mosaic.dng"]).save(folder / "demosaiced.dng", overwrite=True)
    for balance in BALANCES:
        ours = developed(folder / "result.dng", balance)
        theirs = allsharp.stack([developed(path, balance) for path in frames], **fixed).image
        truths = [developed(folder / f"{name}.dng", balance) for name in ("colours", "mosaic")]
        cells = (f"{psnr(picture, truth):.2f}" for truth in truths for picture in (ours, theirs))
        alike = psnr(ours, developed(folder / "demosaiced.dng", balance))
        print(f"| {kind} | {balance} | {' | '.join(cells)} | {alike:.2f} |", flush=True)


def rendered(editor, path, folder):
    out = folder / "rendered.tif"
    out.unlink(missing_ok=True)
    commands = {
        "darktable-cli": [path, out, "--core", "--configdir", folder / "darktable", "--conf",
                          "plugins/darkroom/workflow=none", "--conf",
                          "plugins/imageio/format/tiff/bpp=8"],
        "rawtherapee-cli": ["-o", out, "-t", "-b8", "-Y", "-c", path],
    }  # fmt: skip
    subprocess.run([editor, *commands[editor]], check=True, capture_output=True)
    return io.read_picture(out).astype(float)


def difference(first, second):
    """Editors trim a border from a mosaic, so the smaller is laid on the middle of the larger."""
    shape = np.minimum(first.shape, second.shape)[:2]
    middles = []
    for picture in (first, second):
        top, left = (picture.shape[:2] - shape) // 2
        middles.append(picture[top : top + shape[0], left : left + shape[1]])
    return np.abs(middles[0] - middles[1]).mean()


def editors(folder, name, frame):
    copies = [shutil.copyfile(frame, folder / f"same{index}.dng") for index in range(3)]
    for compression in ("none", "deflate"):
        path = folder / f"result-{compression}.dng"
        allsharp.stack(copies, threads=1).save(path, compression=compression, overwrite=True)
        cells = [
            f"{difference(rendered(editor, path, folder), rendered(editor, copies[0], folder)):.2f}"
            for editor in ("darktable-cli", "rawtherapee-cli")
        ]
        check = ["exiftool", "-validate", "-warning", "-a", "-s3", path]
        verdict = subprocess.run(check, capture_output=True, text=True).stdout.split("\n")
        print(f"| {name} | {compression} | {' | '.join(cells)} | {' '.join(verdict)}|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="384x256")
    parser.add_argument(
        "--kinds", nargs="*", default=["relief", "occluders", "hairs", "dim", "glints", "beetle"]
    )
    parser.add_argument("--no-editors", action="store_true")
    arguments = parser.parse_args()
    size = tuple(map(int, arguments.size.split("x")))[::-1]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print(LEGEND)
        print("| Scene | White balance | DNG, A | First, A | DNG, B | First, B | DNG, C |")
        print("|---|---|--:|--:|--:|--:|--:|")
        for kind in arguments.kinds:
            fidelity(folder, kind, size)
        if arguments.no_editors:
            return
        print("\nMean difference, of 255, between a frame and the DNG of three copies of it\n")
        print("| Frame | Compression | darktable | RawTherapee | exiftool -validate |")
        print("|---|---|--:|--:|---|")
        frame = folder / "frame.dng"
        frame.write_bytes(simulate("beetle", size=size, seed=1).raw_frame(8))
        editors(folder, "simulated", frame)
        if REAL.exists():
            editors(folder, REAL.name, REAL)


if __name__ == "__main__":
    main()
