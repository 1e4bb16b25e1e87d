"""A small way to write ONNX graphs by hand."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

CONTRIB = "com.microsoft"
Operand = str | np.ndarray | torch.Tensor | float | Sequence[int]


class Builder:
    """`op` adds a node and returns its output's name. Operands that are not names are constants."""

    def __init__(self) -> None:
        self._model = helper.make_model(
            helper.make_graph([], "earsight", [], []),
            opset_imports=[helper.make_opsetid("", 23), helper.make_opsetid(CONTRIB, 1)],
            ir_version=11,
        )
        self._graph = self._model.graph
        self._names = (f"t{number}" for number in itertools.count())

    def input(self, name: str, dtype: int, shape: Sequence[int | str]) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, dtype, shape))
        return name

    def constant(self, value: Operand) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, torch.Tensor):
            value = value.detach().numpy()
        if not isinstance(value, np.ndarray):
            value = np.array(value, np.float32 if isinstance(value, float) else np.int64)
        name = next(self._names)
        self._graph.initializer.append(numpy_helper.from_array(value, name))
        return name

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        return self._node(kind, operands, 1, attributes)[0]

    def split(self, x: str, sizes: Sequence[int]) -> list[str]:
        return self._node("Split", [x, sizes], len(sizes), {"axis": -1})

    def save(self, path: Path, outputs: Mapping[str, str]) -> None:
        for name, value in outputs.items():
            self._graph.node.append(helper.make_node("Identity", [value], [name]))
            self._graph.output.append(
                helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            )
        onnx.save(self._model, path)

    def _node(
        self, kind: str, operands: Sequence[Operand], count: int, attributes: Mapping[str, Any]
    ) -> list[str]:
        inputs = [self.constant(operand) for operand in operands]
        outputs = [next(self._names) for _ in range(count)]
        self._graph.node.append(helper.make_node(kind, inputs, outputs, outputs[0], **attributes))
        return outputs
