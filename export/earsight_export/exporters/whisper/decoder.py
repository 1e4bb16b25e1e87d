"""Whisper's decoder: `tokens`, the encoder's outputs and a KV cache -> `next`.

`next` holds the log chance of each token to come next, and then the attention that the alignment
heads pay to each place, which shows where that token is heard. `bias` is as in the encoder, and
`length`, `last` and the caches are as in the VLM's decoder.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from onnx import TensorProto

from earsight_export.onnx.builder import CONTRIB, Builder
from earsight_export.onnx.linear import Linears, Statistics
from earsight_export.onnx.transformer import looked_up

from .encoder import fed_forward


def write_decoder(network: Any, statistics: Statistics | None, path: Path) -> None:
    """In int8 given statistics, or else in fp16."""
    decoder, heads = network.model.decoder, network.config.decoder_attention_heads
    depth = network.config.d_model // heads
    graph = Builder(half=statistics is None)
    op, linear = graph.op, Linears(graph, statistics, bits=8)
    tokens = graph.input("tokens", TensorProto.INT64, [1, "new"])
    last, length = (graph.input(name, TensorProto.INT32, [1]) for name in ("last", "length"))
    bias = graph.input("bias", graph.real, ["places"])

    end = op("Cast", length, to=TensorProto.INT64)
    start = op("Sub", end, op("Shape", tokens, start=1))
    positions = op("Slice", decoder.embed_positions.weight, start, end)
    x = op("Add", looked_up(graph, decoder.embed_tokens, tokens), positions)
    aligned = []
    for number, layer in enumerate(decoder.layers):
        own, cross = layer.self_attn, layer.encoder_attn
        qkv = linear(x, own.q_proj, own.k_proj, own.v_proj, norm=layer.self_attn_layer_norm)
        names = [f"past_key_{number}", f"past_value_{number}"]
        cache = [graph.input(name, graph.real, [1, heads, "room", depth]) for name in names]
        mixed, *_ = graph.node(
            "GroupQueryAttention",
            [qkv, "", "", *cache, last, length],
            [None, *(graph.output(f"next_{name}", graph.real) for name in names)],
            {"num_heads": heads, "kv_num_heads": heads, "domain": CONTRIB},
        )
        x = op("Add", x, linear(mixed, own.out_proj))

        keys = graph.input(f"keys_{number}", graph.real, [heads, depth, "places"])
        values = graph.input(f"values_{number}", graph.real, [heads, "places", depth])
        query = op("Mul", linear(x, cross.q_proj, norm=layer.encoder_attn_layer_norm), depth**-0.5)
        query = op("Transpose", op("Reshape", query, [-1, heads, depth]), perm=[1, 0, 2])
        weights = op("Softmax", op("Add", op("MatMul", query, keys), bias))  # (heads, new, places)
        mixed = op("Transpose", op("MatMul", weights, values), perm=[1, 0, 2])
        x = op("Add", x, linear(op("Reshape", mixed, [1, -1, heads * depth]), cross.out_proj))
        x = fed_forward(linear, x, layer)
        if chosen := _heads_of(network.generation_config.alignment_heads, number):
            aligned.append(op("Gather", op("Gather", weights, -1, axis=1), chosen))

    logits = linear(op("Gather", x, -1, axis=1), network.proj_out, norm=decoder.layer_norm)
    chances = op("LogSoftmax", op("Cast", logits, to=TensorProto.FLOAT))
    attention = op(
        "Cast", op("ReduceMean", op("Concat", *aligned, axis=0), [0]), to=TensorProto.FLOAT
    )
    graph.save(path, "next", op("Concat", chances, attention, axis=1), TensorProto.FLOAT)


def _heads_of(pairs: Sequence[Sequence[int]], layer: int) -> list[int]:
    return [head for number, head in pairs if number == layer]
