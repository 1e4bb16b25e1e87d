"""Runs a small graph that needs both cuDNN and cuBLAS. As a program, it prints why it could not."""

import numpy as np

from .device import Device
from .graph import Graph

SIDE = 8


def _message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """Protobuf's wire format, since a server has no `onnx` package."""

    def varint(value: int) -> bytes:
        return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value >> 7)

    def field(number: int, value: int | str | bytes) -> bytes:
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        content = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(content)) + content

    return b"".join(field(*each) for each in fields)


def _model() -> bytes:
    """product = MatMul(Conv(x, kernel), x), in floats. The numbers are those of onnx.proto."""

    def node(kind: str, first: str, second: str, output: str) -> bytes:
        return _message((1, first), (1, second), (2, output), (4, kind))

    def floats(name: str) -> bytes:
        return _message((1, name), (2, _message((1, _message((1, 1))))))

    graph = _message(
        (1, node("Conv", "x", "kernel", "filtered")),
        (1, node("MatMul", "filtered", "x", "product")),
        (2, "probe"),
        (11, floats("x")),
        (11, floats("kernel")),
        (12, floats("product")),
    )
    return _message((1, 10), (7, graph), (8, _message((2, 18))))  # IR version 10, opset 18.


def fault_on(device: Device) -> str:
    """Empty if the graph ran there, and gave the right result."""
    x, kernel = np.ones((1, 1, SIDE, SIDE), np.float32), np.full((1, 1, 1, 1), 2, np.float32)
    try:
        product = Graph(_model(), device)({"x": x, "kernel": kernel})["product"]
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        return " ".join(str(error).split())
    return "" if (product == 2 * SIDE).all() else "the graph gave a wrong result"


if __name__ == "__main__":
    raise SystemExit(fault_on(Device("cuda")) or 0)
