"""Products and pools in int8, on CPUs with and without VNNI."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import TensorProto

from earsight_export.onnx.builder import Builder
from earsight_export.onnx.int8 import product
from earsight_export.onnx.pooling import pool_in_float
from earsight_server.runtime import graph as runtime


@pytest.mark.parametrize("saturates", {runtime.int8_saturates(), True})
def test_the_largest_weights_and_inputs_give_the_exact_sum(saturates, monkeypatch, tmp_path):
    monkeypatch.setattr(runtime, "int8_saturates", lambda: saturates)
    graph, weight = Builder(half=False), torch.ones(64, 32) * torch.arange(-16, 16)
    x = graph.input("x", TensorProto.FLOAT, ["batch", 64])
    y = product(graph, product(graph, x, weight, bits=8), torch.eye(32), bits=8)
    graph.save(path := tmp_path / "product.onnx", "y", y, TensorProto.FLOAT)
    result = runtime.Graph(path)({"x": np.ones((8, 64), np.float32)})["y"]
    assert result == pytest.approx(np.tile(weight.sum(0), (8, 1)), abs=1024 / 254 + 0.01)


def test_a_pool_in_float_gives_the_same_levels_without_the_slow_kernel(tmp_path):
    graph, path, steps = Builder(half=False), tmp_path / "pool.onnx", (0.1, np.array(0, np.uint8))
    x = graph.op("DequantizeLinear", graph.input("x", TensorProto.UINT8, [1, 16, 9, 9]), *steps)
    x = graph.op("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4)
    graph.save(path, "y", graph.op("QuantizeLinear", x, *steps), TensorProto.UINT8)
    pixels = {"x": np.random.default_rng(0).integers(0, 256, (1, 16, 9, 9), np.uint8)}

    def run():
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = str(optimised := tmp_path / "optimised.onnx")
        options.log_severity_level = 3
        [y] = onnxruntime.InferenceSession(path, options).run(None, pixels)
        return y.astype(int), {node.op_type for node in onnx.load(optimised).graph.node}

    before, fused = run()
    pool_in_float(path)
    after, apart = run()
    assert "QLinearAveragePool" in fused - apart
    assert np.abs(after - before).max() <= 1
