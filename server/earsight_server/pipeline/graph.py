"""The one ONNX Runtime session wrapper."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnxruntime

from .errors import BadSetup

CUDA = "CUDAExecutionProvider"
CPU = "CPUExecutionProvider"

Tensors = Mapping[str, np.ndarray]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_cuda_provider() -> bool:
    return CUDA in onnxruntime.get_available_providers()


class Graph:
    def __init__(self, path: Path, device: str = "cpu", threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Spin within a run, where it pays, but leave the cores to other graphs between runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if device == "cuda":
            if not has_cuda_provider():
                raise BadSetup("this ONNX Runtime has no CUDA provider: install earsight[gpu]")
            onnxruntime.preload_dlls()
        provider = CUDA if device == "cuda" else CPU
        try:
            self._session = onnxruntime.InferenceSession(
                path, options, providers=[provider], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise BadSetup(f"{path} cannot be loaded on {device}: {error}") from error
        # When CUDA's libraries are missing, ONNX Runtime only logs that, and takes the CPU.
        if provider not in self._session.get_providers():
            raise BadSetup("ONNX Runtime could not load the CUDA or cuDNN libraries")
        self.shapes = {item.name: item.shape for item in self._session.get_inputs()}
        self._outputs = [item.name for item in self._session.get_outputs()]

    def __call__(self, inputs: Tensors) -> dict[str, np.ndarray]:
        return dict(zip(self._outputs, self._session.run(self._outputs, inputs), strict=True))

    def batch(self, items: list[Tensors]) -> list[Tensors]:
        """Runs items that lack the batch axis, as one batch."""
        outputs = self({name: np.stack([item[name] for item in items]) for name in self.shapes})
        return [{name: rows[i] for name, rows in outputs.items()} for i in range(len(items))]
