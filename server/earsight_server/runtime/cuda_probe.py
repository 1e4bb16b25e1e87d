"""Runs a small graph that needs both cuDNN and cuBLAS. As a program, it prints why it could not."""

import numpy as np

from .device import Device
from .graph import Graph
from .probe_graphs import FLOAT, probe_graph

SIDE = 8


def fault_on(device: Device) -> str:
    """Empty if the graph ran there, and gave the right result."""
    x, kernel = np.ones((1, 1, SIDE, SIDE), np.float32), np.full((1, 1, 1, 1), 2, np.float32)
    nodes = [("Conv", "x", "kernel", "filtered"), ("MatMul", "filtered", "x", "product")]
    model = probe_graph({"x": FLOAT, "kernel": FLOAT}, nodes, FLOAT)
    try:
        product = Graph(model, device)({"x": x, "kernel": kernel})["product"]
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        return " ".join(str(error).split())
    return "" if (product == 2 * SIDE).all() else "the graph gave a wrong result"


if __name__ == "__main__":
    raise SystemExit(fault_on(Device("cuda")) or 0)
