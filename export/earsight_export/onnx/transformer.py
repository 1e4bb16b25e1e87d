"""The parts that the transformers' graphs share."""

from typing import Any

import torch
from onnx import TensorProto
from torch import nn

from .builder import CONTRIB, Builder
from .linear import Linears

TABLE_ROWS = 8192  # Quantised at a time, since a whole table in floats can take a gigabyte.
TABLE_BLOCK = 32  # Values that share a scale. A few in each row are huge.


def normed(graph: Builder, x: str, norm: nn.LayerNorm) -> str:
    return graph.op("LayerNormalization", x, norm.weight, norm.bias, epsilon=norm.eps)


def attended(
    graph: Builder, heads: int, query: str, key: str, value: str, mask: str = "", bias: str = ""
) -> str:
    """The mask is int32 (batch, keys), and 0 where a key is padding. The bias is added to the
    scores, and is (1, 1, queries, keys)."""
    masking = ["", mask, bias] if mask or bias else []
    inputs = query, key, value, *masking
    return graph.op("MultiHeadAttention", *inputs, num_heads=heads, domain=CONTRIB)


def looked_up(graph: Builder, table: nn.Embedding, tokens: str) -> str:
    """The table is stored in int8 on any device: it is most of a text model's size."""
    op, pieces = graph.op, table.weight.unflatten(1, (-1, TABLE_BLOCK)).split(TABLE_ROWS)
    scales = [piece.abs().amax(2, keepdim=True).clamp(min=1e-8) / 127 for piece in pieces]
    levels = [(p / s).round().to(torch.int8) for p, s in zip(pieces, scales, strict=True)]
    blocks = op("Cast", op("Gather", torch.cat(levels), tokens), to=graph.real)
    return op("Reshape", op("Mul", blocks, op("Gather", torch.cat(scales), tokens)), [0, 0, -1])


def unit(graph: Builder, x: str) -> str:
    """Scales the last axis to a length of 1, in float32, where the squares cannot overflow."""
    x = graph.op("Cast", x, to=TensorProto.FLOAT)
    return graph.op("Div", x, graph.op("ReduceL2", x, [-1]))


def siglip_mlp(linear: Linears, x: str, norm: nn.LayerNorm, mlp: Any) -> str:
    op = linear.graph.op
    hidden = op("FastGelu", linear(x, mlp.fc1, norm=norm), domain=CONTRIB)
    return op("Add", x, linear(hidden, mlp.fc2, centre=False))


def siglip_layers(linear: Linears, encoder: Any, x: str) -> str:
    """SigLIP's encoder, which is also SmolVLM's vision tower."""
    graph, config = linear.graph, encoder.config
    for layer in encoder.layers:
        heads = layer.self_attn
        qkv = linear(x, heads.q_proj, heads.k_proj, heads.v_proj, norm=layer.layer_norm1)
        parts = graph.split(qkv, [config.hidden_size] * 3)
        mixed = attended(graph, config.num_attention_heads, *parts)
        x = graph.op("Add", x, linear(mixed, heads.out_proj))
        x = siglip_mlp(linear, x, layer.layer_norm2, layer.mlp)
    return x
