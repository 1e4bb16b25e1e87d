"""Matrix products in int8. Each row has its own scale, so none changes another's result."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor

from .builder import CONTRIB, Builder

MIN_WEIGHTS = 50_000  # A smaller product is over before its rows are quantised.


def product(graph: Builder, x: str, weight: Tensor, signed: bool) -> str:
    """Without VNNI the fast signed kernel saturates on 8-bit weights, so it gets 7. The unsigned
    kernel takes all 8, and is a third slower."""
    op, middle = graph.op, np.array(128, np.uint8)
    scale = weight.abs().amax(0).clamp(min=1e-8) / (64 if signed else 127)
    levels = (weight / scale).round()
    stored = levels.to(torch.int8) if signed else (levels + 128).to(torch.uint8)
    peak = op("Add", op("ReduceMax", op("Abs", x), [-1]), 1e-12)
    rows = op("QuantizeLinear", op("Div", x, peak), 1 / 127, middle)
    zeros = [middle] if signed else [middle, middle]
    y = op("MatMulIntegerToFloat", rows, stored, 1 / 127, scale, *zeros, domain=CONTRIB)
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
        y = product(graph, x, weight.T.contiguous() if transposed else weight, signed=True)
        return graph.op("Add", y, *bias) if bias else y

    graph.save_rewritten(target, model, rewrite)
