"""A small way to write ONNX graphs by hand."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

CONTRIB = "com.microsoft"
OPSET = 18  # CUDA kernels trail the newest operator versions.
Operand = str | np.ndarray | torch.Tensor | float | Sequence[int]


class Builder:
    """`op` adds a node and returns its output's name. Operands that are not names are constants,
    and those of them that are float32 take the graph's own type, `real`."""

    def __init__(self, half: bool) -> None:
        self.real = TensorProto.FLOAT16 if half else TensorProto.FLOAT
        self._model = helper.make_model(
            helper.make_graph([], "earsight", [], []),
            opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid(CONTRIB, 1)],
            ir_version=10,
        )
        self._graph = self._model.graph
        self._names = (f"t{number}" for number in itertools.count())

    def input(self, name: str, dtype: int, shape: Sequence[int | str]) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, dtype, shape))
        return name

    def output(self, name: str, dtype: int) -> str:
        self._graph.output.append(helper.make_tensor_value_info(name, dtype, None))
        return name

    def constant(self, value: Operand, dtype: int | None = None) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, torch.Tensor):
            value = value.detach().numpy()
        if not isinstance(value, np.ndarray):
            value = np.array(value, np.float32 if isinstance(value, float) else np.int64)
        if value.dtype == np.float32:
            value = value.astype(helper.tensor_dtype_to_np_dtype(dtype or self.real), copy=False)
        name = next(self._names)
        self._graph.initializer.append(numpy_helper.from_array(value, name))
        return name

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        return self.node(kind, operands, [None], attributes)[0]

    def split(self, x: str, sizes: Sequence[int]) -> list[str]:
        return self.node("Split", [x, sizes], [None] * len(sizes), {"axis": -1})

    def node(
        self,
        kind: str,
        operands: Sequence[Operand],
        outputs: Sequence[str | None],
        attributes: Mapping[str, Any],
    ) -> list[str]:
        """Outputs that have no name are given one."""
        inputs = [self.constant(operand) for operand in operands]
        names = [name or next(self._names) for name in outputs]
        self._graph.node.append(helper.make_node(kind, inputs, names, names[0], **attributes))
        return names

    def include(
        self, model: onnx.ModelProto, prefix: str, inputs: Mapping[str, str]
    ) -> dict[str, str]:
        """Adds another model's nodes, and returns the name that each of its outputs has here."""
        graph = onnx.compose.add_prefix_graph(model.graph, prefix)
        for name, value in inputs.items():
            self.node("Identity", [value], [prefix + name], {})
        self._graph.node.extend(graph.node)
        self._graph.initializer.extend(graph.initializer)
        return {output.name: prefix + output.name for output in model.graph.output}

    def save(self, path: Path, name: str, value: str, dtype: int) -> None:
        """Ends the graph with its main output."""
        self.node("Cast", [value], [self.output(name, dtype)], {"to": dtype})
        onnx.save(self._model, path)

    def save_rewritten(
        self, path: Path, model: onnx.ModelProto, rewrite: Callable[[onnx.NodeProto], str | None]
    ) -> None:
        """Saves another model, with a node's output replaced wherever `rewrite` builds one."""
        for node in model.graph.node:
            if value := rewrite(node):
                self.node("Identity", [value], node.output, {})
            else:
                self._graph.node.append(node)
        used = {name for node in self._graph.node for name in node.input}
        self._graph.initializer.extend(
            each for each in model.graph.initializer if each.name in used
        )
        self._graph.input.extend(model.graph.input)
        self._graph.output.extend(model.graph.output)
        onnx.save(self._model, path)
