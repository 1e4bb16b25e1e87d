"""The language model: `tokens`, `image` and a KV cache -> the next `logits` and a longer cache."""

from pathlib import Path
from typing import Any

import torch
from onnx import TensorProto

from .builder import CONTRIB, Builder
from .linear import Linears, Statistics

MAX_POSITIONS = 256


def write_decoder(model: Any, statistics: Statistics | None, path: Path) -> None:
    text = model.model.text_model
    config = text.config
    heads, groups, depth = config.num_attention_heads, config.num_key_value_heads, config.head_dim
    graph = Builder()
    op, linear = graph.op, Linears(graph, statistics, signed=False)
    outputs = {}

    x = _embed(graph, text, model.config.image_token_id)  # (1, new, width)
    before = op("Shape", "past_key_0", start=1, end=2)
    after = op("Add", before, op("Shape", "tokens"))
    positions = op("Range", op("Squeeze", before), op("Squeeze", after), 1)
    future = torch.full((MAX_POSITIONS, MAX_POSITIONS), -1e9).triu(1)
    mask = op("Gather", op("Slice", future, [0], after, [1]), positions)
    mask = op("Tile", mask, [heads // groups, 1])
    angles = text.rotary_emb(torch.zeros(1), torch.arange(MAX_POSITIONS)[None])
    rotary = [graph.constant(table[0, :, : depth // 2]) for table in angles]
    rotary.append(op("Unsqueeze", positions, [0]))

    def norm(x: str, layer: Any) -> str:
        return op("RMSNormalization", x, layer.weight, epsilon=layer.variance_epsilon)

    def by_head(x: str, count: int) -> str:
        return op("Transpose", op("Reshape", x, [-1, count, depth]), perm=[1, 0, 2])

    def cached(name: str, new: str) -> str:
        past = graph.input(name, TensorProto.FLOAT, [groups, "past", depth])
        outputs[f"next_{name}"] = op("Concat", past, by_head(new, groups), axis=1)
        return outputs[f"next_{name}"]

    for number, layer in enumerate(text.layers):
        attention, mlp = layer.self_attn, layer.mlp
        projections = (attention.q_proj, attention.k_proj, attention.v_proj)
        qkv = linear(norm(x, layer.input_layernorm), *projections)
        qk, value = graph.split(qkv, [(heads + groups) * depth, groups * depth])
        qk = op("RotaryEmbedding", qk, *rotary, num_heads=heads + groups)
        query, key = graph.split(qk, [heads * depth, groups * depth])
        # The heads that share a key are stacked as further rows, so the cache is never copied out.
        query = op("Reshape", by_head(query, heads), [groups, -1, depth])
        keys, values = cached(f"past_key_{number}", key), cached(f"past_value_{number}", value)
        scores = op("FusedMatMul", query, keys, transB=1, alpha=depth**-0.5, domain=CONTRIB)
        mixed = op("MatMul", op("Softmax", op("Add", scores, mask)), values)
        mixed = op("Transpose", op("Reshape", mixed, [heads, -1, depth]), perm=[1, 0, 2])
        x = op("Add", x, linear(op("Reshape", mixed, [1, -1, heads * depth]), attention.o_proj))

        both = linear(norm(x, layer.post_attention_layernorm), mlp.gate_proj, mlp.up_proj)
        gate, up = graph.split(both, [config.intermediate_size] * 2)
        hidden = op("Mul", op("QuickGelu", gate, alpha=1.0, domain=CONTRIB), up)
        x = op("Add", x, linear(hidden, mlp.down_proj, centre=False))

    last = norm(op("Gather", x, -1, axis=1), text.norm)
    graph.save(path, {"logits": op("Squeeze", linear(last, model.lm_head), [0]), **outputs})


def _embed(graph: Builder, text: Any, image_token: int) -> str:
    """Looks the tokens up, and puts the image's rows in place of its placeholders."""
    op = graph.op
    tokens = graph.input("tokens", TensorProto.INT64, ["new"])
    image = graph.input("image", TensorProto.FLOAT, ["patches", text.config.hidden_size])
    words = op("Cast", op("Gather", text.embed_tokens.weight.half(), tokens), to=TensorProto.FLOAT)
    is_image = op("Equal", tokens, image_token)
    row = op("Sub", op("CumSum", op("Cast", is_image, to=TensorProto.INT64), 0), 1)
    rows = op("Where", op("Unsqueeze", is_image, [1]), op("Gather", image, row), words)
    return op("Unsqueeze", rows, [0])
