"""Traces a torch module into an ONNX graph, and measures the graph against the module."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from earsight_server.pipeline.device import Device, usable_cores
from earsight_server.pipeline.graph import Graph, Tensors

from .builder import OPSET
from .parity import FLOAT_TOLERANCE, relative_error, require_close


def trace(module: nn.Module, inputs: Tensors, outputs: Sequence[str], path: Path) -> None:
    """The first axis of every input is the batch, and must be longer than 1 in `inputs`."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            tuple(torch.tensor(value) for value in inputs.values()),
            path,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=[{0: "batch"} for _ in inputs],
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
) -> None:
    trace(module, inputs, outputs, path)
    require_close(path.stem, stray(module, inputs, path), tolerance)


@torch.no_grad()
def stray(module: nn.Module, inputs: Tensors, path: Path) -> float:
    """The largest relative error among the graph's outputs."""
    expected = module(*(torch.tensor(value) for value in inputs.values()))
    actual = Graph(path, Device(threads=usable_cores()))(inputs).values()
    pairs = zip(actual, expected if isinstance(expected, tuple) else [expected], strict=True)
    return float(torch.tensor([relative_error(a, e.numpy()) for a, e in pairs]).max())
