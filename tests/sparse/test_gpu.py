"""numba settles whether CUDA is simulated when it is imported, so each test is a process."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from allsharp.errors import UnavailableError
from allsharp.sparse import Coder

needs_numba_cuda = pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the cuda extra")

AGAINST_THE_CPU = """
import numpy as np
from allsharp.sparse import Coder, gpu, ksvd

launches = []
pursue_on_gpu = gpu.pursue_on_gpu
gpu.pursue_on_gpu = lambda *job: launches.append(job[2].tobytes()) or pursue_on_gpu(*job)
gpu._SCRATCH_BYTES = 20_000  # fewer threads than signals

random = np.random.default_rng(0)
dictionary = random.normal(size=(40, 16))
dictionary /= np.linalg.norm(dictionary, axis=1, keepdims=True)
signals = random.normal(size=(40, 16)) * random.random((40, 1))
cpu, cuda = (Coder(dictionary, error_bound=1, device=d).code(signals) for d in ("cpu", "cuda"))
assert cpu.counts.min() == 0 and cpu.counts.max() > 5 and len(launches) == 1
np.testing.assert_array_equal(cuda.atoms, cpu.atoms)
np.testing.assert_allclose(cuda.coefficients, cpu.coefficients, atol=1e-4)

cpu, cuda = (ksvd(signals, dictionary, iterations=2, sparsity=2, device=d) for d in ("cpu", "cuda"))
assert len(launches) == 3
np.testing.assert_allclose(cuda, cpu, atol=1e-4)

from allsharp.fusion.methods.dwt_sr.method import DwtSr
from allsharp.fusion.aligned import as_they_are
from allsharp.sparse import Dictionaries
from allsharp.base.workers import Workers

atoms = random.normal(size=(9, 16, 4, 4))
atoms /= np.linalg.norm(atoms, axis=(2, 3), keepdims=True)
frames = np.full((2, 128, 128, 1), 100, np.uint8)
frames[:, 40:60, 40:60] = random.integers(0, 255, (2, 20, 20, 1))
settings = dict(wavelet="haar", patch=4, stride=4, error_bound=40)
launches.clear()
with Workers(2) as workers:
    stack = as_they_are(frames, workers)
    methods = [
        DwtSr(**settings, dictionaries=Dictionaries(atoms, "haar"), device=device)
        for device in ("cpu", "cuda")
    ]
    cpu, cuda = (method.plan(stack).fuse(stack) for method in methods)
assert len(set(launches)) == 9
np.testing.assert_allclose(cuda.image.astype(int), cpu.image.astype(int), atol=1)
"""

FOR_A_REAL_CARD = """
from types import SimpleNamespace
from numba import cuda
from numba.cuda import dispatcher, float32, int16, int32
from allsharp.sparse import gpu

# A device function is compiled for the current card, which is all that it is asked about.
dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(8, 0))
matrix = float32[:, ::1]
inputs = matrix, float32[::1], matrix, matrix, float32, float32[:, :, ::1]
signature = *inputs, int16[:, ::1], matrix, int32[::1]
ptx, _ = cuda.compile_ptx(gpu.code_signals, signature, cc=(8, 0))
assert ".target sm_80" in ptx and ".entry" in ptx and "sqrt.rn.f32" in ptx
assert ".f64" not in ptx, "most cards are slow in double precision"
"""

WITHOUT_A_CARD = """
import pytest
from allsharp.errors import UnavailableError
from allsharp.fusion.methods.dwt_sr.method import DwtSr

with pytest.raises(UnavailableError, match="no CUDA GPU"):
    DwtSr(device="cuda")
"""


def run(script, **environment):
    finished = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | environment, capture_output=True, text=True
    )
    assert finished.returncode == 0, finished.stderr


@needs_numba_cuda
def test_the_simulated_gpu_agrees_with_the_cpu():
    run(AGAINST_THE_CPU, NUMBA_ENABLE_CUDASIM="1")


@needs_numba_cuda
@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA card")
def test_a_real_gpu_agrees_with_the_cpu():
    run(AGAINST_THE_CPU, NUMBA_ENABLE_CUDASIM="0")


@needs_numba_cuda
def test_the_kernel_compiles_for_a_real_card():
    run(FOR_A_REAL_CARD, NUMBA_ENABLE_CUDASIM="0")


@needs_numba_cuda
def test_without_a_card_cuda_is_refused():
    run(WITHOUT_A_CARD, NUMBA_ENABLE_CUDASIM="0", CUDA_VISIBLE_DEVICES="")


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Linux")
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    with pytest.raises(UnavailableError, match=r"\[cuda\]"):
        Coder([[1.0]], device="cuda")


def test_macos_is_not_told_to_install_the_extra(monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    with pytest.raises(UnavailableError, match="macOS"):
        Coder([[1.0]], device="cuda")
