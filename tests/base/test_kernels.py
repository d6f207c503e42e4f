"""The two sharp tools: a cache that uses numba's internals, and loads that check no bounds."""

import os
import subprocess
import sys
from pathlib import Path

PROBE = """
import sys
import numpy as np
from allsharp.base.jit import kernel
from allsharp.base.lanes import load, total

@kernel
def summed(values, start):
    return total(load(values, (start,)))

print(summed(np.ones(20, np.float32), int(sys.argv[1])), len(summed.stats.cache_hits))
"""

ODD_SIZES = """
import numpy as np
import allsharp
from scenes import motion, sweep, texture

motions = [motion(2.3 * n, -1.4 * n, 1 + n / 70, n / 3) for n in (-1, 0, 1)]
for shape in (1, 1), (2, 35), (33, 17), (97, 257), (191, 273), (209, 511):
    frames = sweep(texture((224, 528)), 3, motions=motions, gains=[1.1, 1, 0.9])
    frames = frames[:, : shape[0], : shape[1]]
    result = allsharp.stack(frames, crop=False, local="on")
    assert result.image.shape[:2] == result.height.shape == shape
"""


def python(*arguments, **settings):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])} | settings
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_kernel_is_compiled_once_and_its_bounds_are_checked_on_request(tmp_path):
    (probe := tmp_path / "probe.py").write_text(PROBE)
    assert [python(probe, 4).stdout.split() for _ in range(2)] == [["16.0", "0"], ["16.0", "1"]]
    assert "IndexError" in python(probe, 5, NUMBA_BOUNDSCHECK="1").stderr


def test_no_kernel_leaves_its_arrays_at_odd_sizes():
    outcome = python("-c", ODD_SIZES, NUMBA_BOUNDSCHECK="1")
    assert outcome.returncode == 0, outcome.stderr
