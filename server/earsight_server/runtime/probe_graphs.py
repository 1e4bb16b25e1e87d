"""Writes the few-node graphs that try a machine out, since a server has no `onnx` package."""

from collections.abc import Mapping

FLOAT, UINT8, INT8, INT32 = 1, 2, 3, 6  # These and the fields' numbers are those of onnx.proto.


def probe_graph(
    inputs: Mapping[str, int], nodes: list[tuple[str, str, str, str]], output_type: int
) -> bytes:
    """A node is its kind, two inputs and an output. The last one's output is the graph's."""

    def value(name: str, dtype: int) -> bytes:
        return _message((1, name), (2, _message((1, _message((1, dtype))))))

    graph = _message(
        *((1, _message((1, a), (1, b), (2, output), (4, kind))) for kind, a, b, output in nodes),
        (2, "probe"),
        *((11, value(*each)) for each in inputs.items()),
        (12, value(nodes[-1][-1], output_type)),
    )
    return _message((1, 10), (7, graph), (8, _message((2, 18))))  # IR version 10, opset 18.


def _message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """Protobuf's wire format."""

    def varint(value: int) -> bytes:
        return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value >> 7)

    def field(number: int, value: int | str | bytes) -> bytes:
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        content = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(content)) + content

    return b"".join(field(*each) for each in fields)
