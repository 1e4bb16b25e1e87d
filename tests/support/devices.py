"""The devices that a test can run on, and a graph that can exhaust any of them."""

from dataclasses import replace

import pytest
from onnx import TensorProto

from earsight_export.onnx.builder import Builder
from earsight_server.runtime.device import Device, usable_cores
from earsight_server.runtime.graph import Graph, cuda_fault

needs_gpu = pytest.mark.skipif(bool(cuda_fault()), reason="needs a GPU and onnxruntime-gpu")
on_each_device = pytest.mark.parametrize("name", ["cpu", pytest.param("cuda", marks=needs_gpu)])


def with_buckets(name, *buckets):
    return replace(Device.named(name, usable_cores()), buckets=buckets)


def greedy_graph(folder, device):
    """It asks for as many floats as its batch's sizes multiply to."""
    graph = Builder(half=False)
    sizes = graph.input("sizes", TensorProto.INT64, ["batch"])
    spread = graph.op("Add", graph.op("ConstantOfShape", sizes), 1.0)
    total = graph.op("Expand", graph.op("ReduceSum", spread, keepdims=0), graph.op("Shape", sizes))
    graph.save(folder / "greedy.onnx", "total", total, TensorProto.FLOAT)
    return Graph(folder / "greedy.onnx", device)
