"""Matrix products in int8. Each row has its own scale, so none changes another's result."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor

from .builder import CONTRIB, Builder

MIN_WEIGHTS = 50_000  # A smaller product is over before its rows are quantised.


def product(graph: Builder, x: str, weight: Tensor, bits: int) -> str:
    """Without VNNI the fast kernel saturates on weights of over 7 bits, so there `Graph` runs
    those on a slower one. With VNNI, all 8 cost nothing."""
    op, middle = graph.op, np.array(128, np.uint8)
    scale = weight.abs().amax(0).clamp(min=1e-8) / {7: 64, 8: 127}[bits]
    levels = (weight / scale).round().to(torch.int8)
    peak = op("Add", op("ReduceMax", op("Abs", x), [-1]), 1e-12)
    rows = op("QuantizeLinear", op("Div", x, peak), 1 / 127, middle)
    y = op("MatMulIntegerToFloat", rows, levels, 1 / 127, scale, middle, domain=CONTRIB)
    return op("Mul", y, peak)


def quantise_linears(source: Path, target: Path) -> None:
    """Rewrites the large linear layers of a graph that torch has exported."""
    model = onnx.load(source)
    constants = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    graph = Builder(half=False)

    def rewrite(node: onnx.NodeProto) -> str | None:
        if node.op_type not in ("MatMul", "Gemm"):
            return None
        x, name, *bias = node.input
        if name not in constants or constants[name].size < MIN_WEIGHTS:
            return None
        weight = torch.tensor(constants[name])
        transposed = any(
            a.name == "transB" and helper.get_attribute_value(a) for a in node.attribute
        )
        y = product(graph, x, weight.T.contiguous() if transposed else weight, bits=7)
        return graph.op("Add", y, *bias) if bias else y

    graph.save_rewritten(target, model, rewrite)
