"""Traces a torch module into an ONNX graph, and measures the graph against the module."""

import gc
import logging
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from earsight_server.runtime.device import Device, usable_cores
from earsight_server.runtime.graph import Graph, Tensors

from .builder import OPSET
from .parity import FLOAT_TOLERANCE, relative_error, require_close


class _Listed(nn.Module):
    """The exporter then needs no knowledge of how the module names its arguments."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, inputs: list[Tensor]) -> Any:
        return self.module(*inputs)


@contextmanager
def _without_collections() -> Iterator[None]:
    """Tracing makes so many objects that looking for dead ones takes up to a quarter of it."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def trace(
    module: nn.Module,
    inputs: Tensors,
    outputs: Sequence[str],
    path: Path,
    with_beams: Collection[str] = (),
) -> None:
    """The first axis of every input is the batch, and the second of some is the beams. Both must
    be longer than 1 in `inputs`."""
    axes = [{0: "batch", 1: "beams"} if name in with_beams else {0: "batch"} for name in inputs]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), _without_collections():
        torch.onnx.export(
            _Listed(module).eval(),
            ([torch.tensor(value) for value in inputs.values()],),
            path,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=[axes],
            opset_version=OPSET,
            external_data=False,
            verbose=False,
        )


def trace_checked(
    module: nn.Module,
    inputs: Tensors,
    outputs: Sequence[str],
    path: Path,
    tolerance: float = FLOAT_TOLERANCE,
    with_beams: Collection[str] = (),
) -> None:
    trace(module, inputs, outputs, path, with_beams)
    require_close(path.stem, stray(module, inputs, path), tolerance)


@torch.no_grad()
def stray(module: nn.Module, inputs: Tensors, path: Path) -> float:
    """The largest relative error among the graph's outputs."""
    expected = module(*(torch.tensor(value) for value in inputs.values()))
    actual = Graph(path, Device(threads=usable_cores()))(inputs).values()
    pairs = zip(actual, expected if isinstance(expected, tuple) else [expected], strict=True)
    return float(torch.tensor([relative_error(a, e.numpy()) for a, e in pairs]).max())
