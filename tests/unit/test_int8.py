"""Products in int8, on CPUs with and without VNNI."""

import numpy as np
import pytest
import torch
from onnx import TensorProto

from earsight_export.onnx.builder import Builder
from earsight_export.onnx.int8 import product
from earsight_server.runtime import graph as runtime


@pytest.mark.parametrize("saturates", {runtime.int8_saturates(), True})
def test_the_largest_weights_and_inputs_give_the_exact_sum(saturates, monkeypatch, tmp_path):
    monkeypatch.setattr(runtime, "int8_saturates", lambda: saturates)
    graph, weight = Builder(half=False), torch.ones(64, 32) * torch.arange(-16, 16)
    x = graph.input("x", TensorProto.FLOAT, ["batch", 64])
    y = product(graph, product(graph, x, weight, signed=False), torch.eye(32), signed=False)
    graph.save(path := tmp_path / "product.onnx", "y", y, TensorProto.FLOAT)
    result = runtime.Graph(path)({"x": np.ones((8, 64), np.float32)})["y"]
    assert result == pytest.approx(np.tile(weight.sum(0), (8, 1)), abs=1024 / 254 + 0.01)
