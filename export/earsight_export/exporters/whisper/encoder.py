"""Whisper's encoder: `samples` -> the `keys_` and `values_` that each layer of the decoder reads.

The samples are a whole number of places, and end in silence. Whisper pads them to 30 s, but this
graph computes only the `places` that it is given. `bias` is the log of how many each stands for.
With all of them, and no bias, it is the original.
"""

from pathlib import Path
from typing import Any

import torch
from onnx import TensorProto
from torch import nn

from earsight_export.onnx.builder import CONTRIB, Builder
from earsight_export.onnx.linear import Linears, Statistics
from earsight_export.onnx.transformer import attended
from earsight_server.inference.speech.padding import PLACES

LOG_RANGE = 8.0  # Powers of ten below the loudest bin, at which the spectrogram is cut off.
END = 2**31


def write_encoder(model: Any, extractor: Any, statistics: Statistics | None, path: Path) -> None:
    """In int8 given statistics, or else in fp16."""
    encoder, width, heads = model.encoder, model.config.d_model, model.config.num_attention_heads
    graph = Builder(half=statistics is None)
    op, linear = graph.op, Linears(graph, statistics, bits=7)
    samples = graph.input("samples", TensorProto.FLOAT, ["samples"])
    places = graph.input("places", TensorProto.INT64, ["places"])
    bias = graph.input("bias", graph.real, ["places"])

    x = op("Cast", _log_mel(graph, samples, extractor), to=graph.real)
    x = _convolved(graph, _convolved(graph, x, encoder.conv1), encoder.conv2)
    # Padding is all alike, apart from its last place, where the convolutions meet the edge.
    rows = op("Min", places, op("Sub", op("Shape", x, end=1), 2))
    rows = op("Add", rows, op("Div", places, PLACES - 1))
    x = op("Add", op("Gather", x, rows), op("Gather", encoder.embed_positions.weight, places))
    x = op("Unsqueeze", x, [0])
    bias = op("Expand", bias, op("Concat", [1, 1], op("Shape", places), [1], axis=0))

    for layer in encoder.layers:
        own = layer.self_attn
        qkv = linear(x, own.q_proj, own.k_proj, own.v_proj, norm=layer.self_attn_layer_norm)
        query, key, value = graph.split(qkv, [width] * 3)
        mixed = attended(graph, heads, query, key, value, bias=bias)
        x = fed_forward(linear, op("Add", x, linear(mixed, own.out_proj)), layer)

    readers = [layer.encoder_attn for layer in model.decoder.layers]
    projections = [each for reader in readers for each in (reader.k_proj, reader.v_proj)]
    parts = graph.split(
        linear(x, *projections, norm=encoder.layer_norm), [width] * len(projections)
    )
    outputs = {}
    for index, part in enumerate(parts):
        name, order = ("values", [1, 0, 2]) if index % 2 else ("keys", [1, 2, 0])
        part = op("Reshape", part, [-1, heads, width // heads])
        outputs[f"{name}_{index // 2}"] = op("Transpose", part, perm=order)
    last = outputs.popitem()
    for name, value in outputs.items():
        graph.node("Identity", [value], [graph.output(name, graph.real)], {})
    graph.save(path, *last, graph.real)


def fed_forward(linear: Linears, x: str, layer: Any) -> str:
    op = linear.graph.op
    hidden = op("Gelu", linear(x, layer.fc1, norm=layer.final_layer_norm), domain=CONTRIB)
    return op("Add", x, linear(hidden, layer.fc2, centre=False))


def _log_mel(graph: Builder, samples: str, extractor: Any) -> str:
    """(frames, bands), in float32 on any device, since powers span more than fp16 does."""
    op, size, hop = graph.op, extractor.n_fft, extractor.hop_length

    def exact(value: Any) -> str:
        return graph.constant(torch.as_tensor(value, dtype=torch.float32), TensorProto.FLOAT)

    hops = -(-size // hop)
    padded = op("Pad", samples, [size // 2, (hops - 1) * hop - size // 2], mode="reflect")
    frames = _neighbours(graph, op("Reshape", padded, [-1, hop]), hops, stride=1)
    basis = torch.fft.rfft(torch.hann_window(size).diag())
    basis = nn.functional.pad(torch.cat([basis.real, basis.imag], 1), (0, 0, 0, hops * hop - size))
    parts = op("MatMul", frames, exact(basis))
    mel = op(
        "MatMul", op("Mul", parts, parts), exact(torch.tensor(extractor.mel_filters).tile(2, 1))
    )
    logs = op("Div", op("Log", op("Max", mel, exact(1e-10))), exact(torch.tensor(10.0).log()))
    logs = op("Max", logs, op("Sub", op("ReduceMax", logs), exact(LOG_RANGE)))
    return op("Div", op("Add", logs, exact(4.0)), exact(4.0))


def _convolved(graph: Builder, x: str, layer: Any) -> str:
    """As a product, since cuDNN would plan a convolution anew for each length."""
    op, weight = graph.op, layer.weight.permute(2, 1, 0)
    rows = _neighbours(graph, op("Pad", x, [1, 0, 1, 0]), len(weight), layer.stride[0])
    y = op("Add", op("MatMul", rows, weight.flatten(0, 1)), layer.bias)
    return op("Gelu", y, domain=CONTRIB)


def _neighbours(graph: Builder, x: str, count: int, stride: int) -> str:
    """Joins each run of `count` rows into one."""
    ends = [*range(1 - count, 0), END]
    runs = [graph.op("Slice", x, [start], [end], [0], [stride]) for start, end in enumerate(ends)]
    return graph.op("Concat", *runs, axis=1)
