"""Loading a network from an ONNX file, with its manifest checked."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from allsharp.base.pixels import Floats, Pixels
from allsharp.errors import InputError, UnavailableError, is_out_of_memory
from allsharp.networks.manifest import KEY, Manifest
from allsharp.options import DEVICES, check_choice

SHIPPED = Path(__file__).parent / "weights"
MAX_BYTES = 2**30
GPU_BUILD = Path(sys.prefix) / "onnxruntime-gpu"
"""Both builds are the one module, so among the other packages each would overwrite the other."""

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_FATAL_ONLY = 4
_NO_START = "onnxruntime could not start CUDA; check the driver and cuDNN, or use --device cpu"


class Network:
    """A network of one `kind`. It starts no threads, and several threads may run it at once."""

    def __init__(self, path: str | Path, *, kind: str, device: str = "cpu") -> None:
        self.path, self.on_cpu = Path(path), device == "cpu"
        runtime = _runtime()
        provider = _provider(runtime, device)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        options.enable_mem_pattern = False  # it would keep one more block for every tile shape
        model = self._read()
        try:
            self._session = runtime.InferenceSession(
                model, options, providers=[provider], enable_fallback=0
            )
        except Exception as error:  # onnxruntime's errors have no common base
            if is_out_of_memory(error):
                raise MemoryError from error
            if "CUDA" in str(error):
                raise UnavailableError(_NO_START) from error
            raise self.refusal("the file is not a whole ONNX model") from error
        if provider not in self._session.get_providers():
            raise UnavailableError(_NO_START)
        try:
            text = self._session.get_modelmeta().custom_metadata_map[KEY]
            self.manifest = Manifest.from_json(text, model)
        except (KeyError, TypeError) as error:
            raise self.refusal("allsharp did not make them") from error
        except ValueError as error:
            raise self.refusal(str(error)) from error
        if self.manifest.kind != kind:
            raise self.refusal(f"they are for {self.manifest.kind!r}, not for {kind!r}")

    def run(self, planes: Floats, **others: Pixels) -> Floats:
        """(channels, H, W) to (outputs, H, W), in one piece. `others` are further inputs."""
        batch = np.ascontiguousarray(planes[None], np.float32)
        output: Floats = self._session.run(None, {"input": batch, **others})[0][0]
        if not np.isfinite(output).all():
            raise self.refusal("they give values that are not numbers")
        return output

    def refusal(self, reason: str) -> InputError:
        return InputError(
            f"cannot use the weights {self.path}: {reason}; "
            "give the .onnx file that allsharp train wrote"
        )

    def _read(self) -> bytes:
        try:
            if not self.path.is_file():
                raise self.refusal("there is no such file")
            if self.path.stat().st_size > MAX_BYTES:
                raise self.refusal(f"the file is larger than {MAX_BYTES >> 30} GiB")
            return self.path.read_bytes()
        except OSError as error:
            raise self.refusal(str(error.strerror)) from error


def _runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
    sys.path.insert(0, str(GPU_BUILD))
    try:
        import onnxruntime
    finally:
        sys.path.remove(str(GPU_BUILD))  # it has copies of other packages too
    onnxruntime.disable_telemetry_events()  # in case the caller imported it first
    return onnxruntime


def _provider(runtime: Any, device: str) -> str:
    check_choice("device", device, DEVICES)
    if _PROVIDERS[device] not in runtime.get_available_providers():
        raise UnavailableError(
            "this onnxruntime has no CUDA support; use --device cpu, or run pip install "
            f'--upgrade --target "{GPU_BUILD}" "onnxruntime-gpu[cuda,cudnn]"'
        )
    if device == "cuda":
        runtime.set_default_logger_severity(_FATAL_ONLY)
        with redirect_stdout(None):  # it lists each library that it misses
            runtime.preload_dlls()  # those from pip are not where the system looks
    return _PROVIDERS[device]
