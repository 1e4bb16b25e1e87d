"""Keeps the average pools of an int8 graph in float. ONNX Runtime's int8 kernel for them is so
slow that it takes a third of Inception-V4's time."""

from pathlib import Path

import onnx
from onnx import helper


def pool_in_float(path: Path) -> None:
    """ONNX Runtime fuses a pool with the quantising that follows it, unless a node stands between
    them. It would remove an Identity, but not the maximum of one input."""
    model = onnx.load(path)
    nodes = []
    for node in model.graph.node:
        nodes.append(node)
        if node.op_type == "AveragePool":
            output, node.output[0] = node.output[0], f"{node.output[0]}_float"
            nodes.append(helper.make_node("Max", node.output, [output]))
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    onnx.save(model, path)
