"""The limits that a container or a cluster sets, and running into them."""

import subprocess
import sys
from types import SimpleNamespace

import cv2
import numba
import numpy as np
import pytest
from click.testing import CliRunner

from allsharp.base import process
from allsharp.cli.main import main
from allsharp.errors import OUT_OF_MEMORY
from allsharp.io.guards import blaming


def test_a_quota_and_what_is_left_of_a_memory_limit_are_honoured(monkeypatch, request):
    monkeypatch.setattr("os.process_cpu_count", lambda: 64)
    monkeypatch.setattr("proclimits.get_cpu_limit", lambda: 2.5)
    monkeypatch.setattr("proclimits.get_memory_budget", lambda: SimpleNamespace(available=1000))
    process._quota.cache_clear()
    request.addfinalizer(process._quota.cache_clear)
    assert (process.available_cores(), process.available_memory()) == (3, 1000)


def in_opencv(*_):
    cv2.resize(np.zeros((1, 1, 4)), (2**27, 2**27))


def in_numba(*_):
    numba.njit(lambda: np.empty(2**58, np.uint8))()


def in_a_decoder(*_):
    with blaming("a.tif"):
        in_opencv()


@pytest.mark.parametrize("exhaust", [in_opencv, in_numba, in_a_decoder])
def test_running_out_of_memory_is_one_line(monkeypatch, exhaust):
    monkeypatch.setattr("allsharp.run.description.Run.stacks", exhaust)
    outcome = CliRunner().invoke(main, ["stack", "in", "-o", "out.png"], catch_exceptions=False)
    assert (outcome.exit_code, outcome.stderr) == (1, f"error: {OUT_OF_MEMORY}\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on addresses")
def test_onnxruntime_is_understood_when_it_runs_out():
    script = """
import resource, numpy, psutil
from allsharp.errors import is_out_of_memory
from allsharp.networks.session import SHIPPED, Network
network, planes = Network(SHIPPED / "patn.onnx", kind="patn"), numpy.zeros((8, 2240, 2240), "f4")
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 20_000_000,) * 2)
try:
    network.run(planes)
except Exception as error:
    print(type(error).__module__.partition(".")[0], is_out_of_memory(error))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True) == "onnxruntime True\n"
    )
