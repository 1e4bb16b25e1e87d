"""Writes YAMNet's own int8 weights as an ONNX graph that streams and batches."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from onnx import TensorProto

from earsight_export.onnx.builder import Builder
from earsight_server.media.audio import HOP_SAMPLES

FRAME, FRAME_HOP, FFT, FRAMES = 400, 160, 512, 96
BLOCK = 80  # Frames are made of whole blocks, which are cheaper to gather than samples.
PATCH = (FRAMES - 1) * FRAME_HOP + FRAME
WINDOW = HOP_SAMPLES + FRAME - FRAME_HOP
OPERATORS = schema.BuiltinOperator
DTYPES = {schema.TensorType.FLOAT32: "<f4", schema.TensorType.INT32: "<i4"}


class Operator(NamedTuple):
    code: int
    inputs: list[Any]
    output: Any
    options: Any


class Source:
    """The operators of a TFLite file."""

    def __init__(self, content: bytes) -> None:
        self._model = model = schema.ModelT.InitFromPackedBuf(content, 0)
        [graph] = model.subgraphs
        codes = [max(each.builtinCode, each.deprecatedBuiltinCode) for each in model.operatorCodes]
        self._operators = [
            Operator(
                codes[each.opcodeIndex],
                [graph.tensors[i] for i in each.inputs],
                graph.tensors[each.outputs[0]],
                each.builtinOptions,
            )
            for each in graph.operators
        ]

    def all(self, *codes: int) -> Iterator[Operator]:
        return (each for each in self._operators if each.code in codes)

    def values(self, tensor: Any) -> np.ndarray:
        data = self._model.buffers[tensor.buffer].data
        return np.frombuffer(data, DTYPES.get(tensor.type, "i1")).reshape(tensor.shape)


def _steps(tensor: Any) -> tuple[float, np.ndarray]:
    """An activation's scale and zero point, as uint8, for which the kernels are fastest."""
    steps = tensor.quantization
    return float(steps.scale[0]), np.array(steps.zeroPoint[0] + 128, np.uint8)


def write_graph(source: Source, path: Path) -> None:
    """(batch, WINDOW) `samples` and the `state` of earlier frames -> `scores` and `embedding`."""
    graph = Builder(half=False)
    x = _log_mel(graph, source)
    for operator in source.all(OPERATORS.CONV_2D, OPERATORS.DEPTHWISE_CONV_2D):
        x = _convolution(graph, source, operator, x)

    [mean], (_, dense) = source.all(OPERATORS.MEAN), source.all(OPERATORS.FULLY_CONNECTED)
    steps = _steps(mean.inputs[0]) + _steps(mean.output)
    x = graph.op("QLinearGlobalAveragePool", x, *steps, domain="com.microsoft", channels_last=0)
    x = graph.op("Flatten", x)
    embedding = graph.output("embedding", TensorProto.FLOAT)
    graph.node("DequantizeLinear", [x, *_steps(mean.output)], [embedding], {})

    # The logits stay unrounded: the file's own steps, 0.35 apart, make thresholds coarse.
    _, weights, bias = dense.inputs
    sums = graph.op("MatMulInteger", x, source.values(weights).T.copy(), _steps(mean.output)[1])
    sums = graph.op("Cast", graph.op("Add", sums, source.values(bias)), to=TensorProto.FLOAT)
    logits = graph.op("Mul", sums, float(bias.quantization.scale[0]))
    graph.save(path, "scores", graph.op("Sigmoid", logits), TensorProto.FLOAT)


def _log_mel(graph: Builder, source: Source) -> str:
    """Only the newest frames are computed. A state of zeros stands for silence."""
    [taper], [quantise] = source.all(OPERATORS.MUL), source.all(OPERATORS.QUANTIZE)
    filters, floor = map(source.values, next(source.all(OPERATORS.FULLY_CONNECTED)).inputs[1:])
    used = filters.any(0)
    waves = np.fft.rfft(np.diag(source.values(taper.inputs[1])), FFT)[:, used]
    new = HOP_SAMPLES // FRAME_HOP
    blocks = np.arange(new)[:, None] * (FRAME_HOP // BLOCK) + np.arange(FRAME // BLOCK)

    samples = graph.input("samples", TensorProto.FLOAT, ["batch", WINDOW])
    state = graph.input("state", TensorProto.UINT8, ["batch", FRAMES - new, len(filters)])
    frames = graph.op("Gather", graph.op("Reshape", samples, [0, -1, BLOCK]), blocks, axis=1)
    frames = graph.op("Reshape", frames, [0, new, FRAME])
    parts = [graph.op("MatMul", frames, part.astype("f4")) for part in (waves.real, waves.imag)]
    magnitude = graph.op("Sqrt", graph.op("Add", *(graph.op("Mul", x, x) for x in parts)))
    bands = graph.op("Add", graph.op("MatMul", magnitude, filters[:, used].T.copy()), floor)
    levels = graph.op("QuantizeLinear", graph.op("Log", bands), *_steps(quantise.output))
    patch = graph.op("Concat", state, levels, axis=1)
    next_state = graph.output("next_state", TensorProto.UINT8)
    graph.node("Slice", [patch, [new], [FRAMES], [1]], [next_state], {})
    return graph.op("Unsqueeze", patch, [1])


def _convolution(graph: Builder, source: Source, operator: Operator, x: str) -> str:
    """ReLU6 needs no node: each output's range is 0 to at most 6."""
    given, kernel, bias = operator.inputs
    depthwise = operator.code == OPERATORS.DEPTHWISE_CONV_2D
    weights = source.values(kernel).transpose((3, 0, 1, 2) if depthwise else (0, 3, 1, 2))
    zero = np.zeros(len(weights), np.int8)
    if _steps(given)[1]:
        # Without VNNI, signed weights saturate on inputs that are often large, as the first are.
        weights, zero = ((each.astype(int) + 128).astype(np.uint8) for each in (weights, zero))
    stride = operator.options.strideH
    padding = weights.shape[2] - stride
    return graph.op(
        "QLinearConv",
        x,
        *_steps(given),
        np.ascontiguousarray(weights),
        np.asarray(kernel.quantization.scale),
        zero,
        *_steps(operator.output),
        source.values(bias),
        strides=[stride] * 2,
        pads=[padding // 2] * 2 + [padding - padding // 2] * 2,
        group=len(weights) if depthwise else 1,
    )
