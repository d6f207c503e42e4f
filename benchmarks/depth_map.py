"""How often the depth map names a wrong frame, at spots of real stacks with a clear focus peak.

python benchmarks/depth_map.py STACK_FOLDER...

A frame's detail is the root mean square of its smoothed Laplacian over 25 x 25 pixels. A peak is
clear if it is twice the median frame's, and three times the noise's. A frame is wrong if it has
under half the best one's detail.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

import allsharp

SPOTS = np.s_[12:-12:10, 12:-12:10]


def detail(picture):
    grey = np.atleast_3d(picture).mean(axis=2, dtype=np.float32)
    bends = cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), 1), -1)
    return np.sqrt(np.maximum(cv2.blur(bends * bends, (25, 25))[SPOTS], 0))


def wrong_share(folder):
    result = allsharp.stack(folder)
    details = np.array([detail(result.sources.frame(n)) for n in range(len(result.sources))])
    best = details.max(axis=0)
    clear = (best > 2 * np.median(details, axis=0)) & (best > 3 * np.quantile(details, 0.1))
    named = np.take_along_axis(details, np.rint(result.position[SPOTS]).astype(int)[None], 0)[0]
    return 100 * np.mean(named[clear] < best[clear] / 2) if clear.sum() > 50 else np.nan


if __name__ == "__main__":
    shares = {Path(folder).name: wrong_share(folder) for folder in sys.argv[1:]}
    for name, share in (*shares.items(), ("mean", np.nanmean(list(shares.values())))):
        print(f"| {name} | {share:.1f}% |")
