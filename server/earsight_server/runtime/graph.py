"""The one ONNX Runtime session wrapper."""

import io
import logging
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnxruntime import OrtValue

from earsight_server.errors import BadSetup, OutOfMemory

from .device import Device
from .probe_graphs import INT8, INT32, UINT8, probe_graph

log = logging.getLogger(__name__)
CUDA = "CUDAExecutionProvider"
CPU = "CPUExecutionProvider"
# A thread spins for about the gap between two nodes. Sleeping at once slows a lone caption by a
# sixth; spinning for longer takes the cores from other graphs whenever several are running.
SPIN_US = 80
# ONNX Runtime has no error class for this. The texts are its arena's, CUDA's and cuBLAS's.
NO_MEMORY = re.compile(
    r"Failed to allocate|Available memory of|out of memory|ALLOC_FAILED|bad_alloc"
)
FLOATS = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
# Flash (1), memory-efficient (2) and unfused (16) attention. On an H100 the default is cuDNN's,
# which builds a plan for each new shape and thread, and so would do that during live captions.
ATTENTION_KERNELS = 1 | 2 | 16
PROBE_SECONDS = 120  # A driver may first have to compile the kernels for a new card.
NO_PROVIDER = "this ONNX Runtime has no CUDA provider: install earsight[gpu]"
CUDA_NEEDS = (
    "it needs a card of compute capability 7.5 or later, a driver for CUDA 13, and the libraries "
    "that earsight[gpu] installs"
)

Tensors = Mapping[str, np.ndarray]
Infer = Callable[[Tensors], Tensors]


def has_cuda_provider() -> bool:
    return CUDA in onnxruntime.get_available_providers()


@cache
def cuda_fault() -> str:
    """Why CUDA cannot be used, or "" if a small session really ran on it.

    The session has a process of its own, because cuDNN aborts one that lacks a part of it, and
    because a CUDA context keeps its memory until its process ends.
    """
    if not has_cuda_provider():
        return NO_PROVIDER
    try:
        probe = subprocess.run(
            [sys.executable, "-P", "-m", f"{__package__}.cuda_probe"],
            stdin=subprocess.DEVNULL,  # It may be the user's media.
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=PROBE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"CUDA did not run a small graph within {PROBE_SECONDS} s: check the driver"
    if probe.returncode == 0:
        return ""
    said = (probe.stderr.strip() or probe.stdout.strip()).splitlines()
    cause = said[-1] if said else f"status {probe.returncode}"
    return f"CUDA does not run here ({cause}): {CUDA_NEEDS}"


@cache
def int8_saturates() -> bool:
    """Whether this CPU's kernel for signed weights clips its sums, as those without VNNI do."""
    model = probe_graph({"x": UINT8, "w": INT8}, [("MatMulInteger", "x", "w", "y")], INT32)
    options, side = onnxruntime.SessionOptions(), 16
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=[(CPU, {})])
    x, w = np.full((side, side), 255, np.uint8), np.full((side, side), 127, np.int8)
    return bool((session.run(None, {"x": x, "w": w})[0] != side * 255 * 127).any())


@cache
def _load_cuda_libraries() -> None:
    # ONNX Runtime prints its remarks, and standard output is for what other programs read.
    with redirect_stdout(io.StringIO()) as remarks:
        onnxruntime.preload_dlls()
    for line in remarks.getvalue().splitlines():
        log.debug("%s", line)


@contextmanager
def _allocating() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if NO_MEMORY.search(str(error)):
            raise OutOfMemory("the device is out of memory") from error
        raise


def _stacked(rows: list[np.ndarray]) -> np.ndarray:
    """np.stack gives up the GIL for each row, and must then queue for it behind every stream."""
    first = np.asarray(rows[0])
    joined = b"".join(np.asarray(row, first.dtype).tobytes() for row in rows)
    return np.frombuffer(joined, first.dtype).reshape(len(rows), *first.shape)


class Graph:
    """An ONNX graph, loaded on a device."""

    def __init__(self, model: Path | bytes, device: Device = Device()) -> None:  # noqa: B008
        self.device = device
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = device.threads
        options.log_severity_level = 4  # Errors are raised, and need no second telling.
        options.add_session_config_entry("session.intra_op.spin_duration_us", str(SPIN_US))
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if device.name == "cpu" and int8_saturates():
            # Weights of over 7 bits are made unsigned. That is slower on any CPU, so not always.
            options.add_session_config_entry("session.x64quantprecision", "1")
        provider, settings = CPU, {}
        if device.name == "cuda":
            if not has_cuda_provider():
                raise BadSetup(NO_PROVIDER)
            options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
            _load_cuda_libraries()
            provider = CUDA
            settings = {
                "gpu_mem_limit": str(int(device.memory)),
                "arena_extend_strategy": "kSameAsRequested",
                "cudnn_conv_algo_search": "HEURISTIC",  # A full search would outgrow the cap.
                "cudnn_conv_use_max_workspace": "0",
                "sdpa_kernel": str(ATTENTION_KERNELS),
            }
        try:
            self.session = onnxruntime.InferenceSession(
                model, options, providers=[(provider, settings)], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            name = model if isinstance(model, Path) else "a graph"
            full = device.name == "cuda" and NO_MEMORY.search(str(error))
            cause = "free some of the GPU's memory, or raise `gpu_memory`" if full else error
            raise BadSetup(f"{name} cannot be loaded on {device.name}: {cause}") from error
        # When CUDA's libraries are missing, ONNX Runtime only logs that, and takes the CPU.
        if provider not in self.session.get_providers():
            raise BadSetup("ONNX Runtime found no GPU, or could not load CUDA or cuDNN")
        inputs = self.session.get_inputs()
        self.shapes = {item.name: item.shape for item in inputs}
        self.floats = {item.name: FLOATS[item.type] for item in inputs if item.type in FLOATS}
        self.outputs = [item.name for item in self.session.get_outputs()]

    def __call__(self, inputs: Tensors) -> dict[str, np.ndarray]:
        with _allocating():
            return dict(zip(self.outputs, self.session.run(self.outputs, inputs), strict=True))

    def blank(self) -> Tensors:
        """An item of zeros."""
        return {
            name: np.zeros(shape[1:], self.floats.get(name, np.uint8))
            for name, shape in self.shapes.items()
        }

    def one(self, item: Tensors) -> Tensors:
        return self.batch([item])[0]

    def stacked(self, items: list[Tensors]) -> dict[str, np.ndarray]:
        """Runs items that lack the batch axis, as one batch."""
        rows = [items[row] for row in self.device.padded(len(items))]
        return self({name: _stacked([row[name] for row in rows]) for name in self.shapes})

    def batch(self, items: list[Tensors]) -> list[Tensors]:
        outputs = self.stacked(items)
        return [{name: each[i] for name, each in outputs.items()} for i in range(len(items))]


class Binding:
    """A graph's inputs and outputs, held on its device from one run to the next."""

    def __init__(self, graph: Graph, output: str, output_device: str) -> None:
        self._graph, self._output, self._output_device = graph, output, output_device
        self._io = graph.session.io_binding()
        self._io.bind_output(output, output_device)
        self._kept: list[OrtValue] = []

    def keep(self, name: str, next_name: str, value: np.ndarray | OrtValue) -> OrtValue:
        """Gives an input and an output the same memory, so that the graph updates it in place.
        Another binding can be given that memory too."""
        if not isinstance(value, OrtValue):
            with _allocating():
                value = OrtValue.ortvalue_from_numpy(value, self._graph.device.name)
        self._kept.append(value)
        self._io.bind_ortvalue_input(name, value)
        self._io.bind_ortvalue_output(next_name, value)
        return value

    def run(self, inputs: Mapping[str, Any]) -> OrtValue:
        """Inputs are arrays, or outputs of other runs. One that is left out keeps its value."""
        with _allocating():
            for name, value in inputs.items():
                if isinstance(value, OrtValue):
                    self._io.bind_ortvalue_input(name, value)
                else:
                    self._io.bind_cpu_input(name, value)
            self._io.bind_output(self._output, self._output_device)
            self._io.synchronize_inputs()
            self._graph.session.run_with_iobinding(self._io)
        return OrtValue(self._io.get_outputs_as_ortvaluevector()[0])
