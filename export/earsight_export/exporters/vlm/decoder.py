"""The language model: `tokens`, `image` and a KV cache -> the next token's `chances`.

`length` counts the tokens that have been read, these included, and `last` holds length - 1 for
each row. Each `next_` cache may be its `past_` cache's own memory. `adapter` scales every low-rank
update, so one graph is both the stock model and the adapted one.
"""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from onnx import TensorProto
from torch import nn

from earsight_export.onnx.builder import CONTRIB, Builder
from earsight_export.onnx.linear import Linears, Statistics
from earsight_models.vlm.adapter import Adapter
from earsight_models.vlm.stock import StockVlm

MAX_POSITIONS = 2048


@torch.no_grad()
def _merged(layer: nn.Linear, update: Any, strength: float) -> nn.Linear:
    merged = deepcopy(layer)
    merged.weight.addmm_(update.up.T, update.down.T, alpha=strength)
    return merged


def write_decoder(
    stock: StockVlm,
    adapter: Adapter | None,
    statistics: Statistics | None,
    path: Path,
    merged: bool = False,
) -> None:
    """In int8 given statistics, or else in fp16. In fp16 the layers' updates can be `merged`
    into their weights. The graph is then good only for the adapter's own strength."""
    text = stock.model.model.text_model
    config = text.config
    heads, groups, depth = config.num_attention_heads, config.num_key_value_heads, config.head_dim
    graph = Builder(half=statistics is None)
    op, stock_linear = graph.op, Linears(graph, statistics, bits=8)
    strength = graph.input("adapter", graph.real, [1])
    updates = adapter.updates(stock) if adapter else {}

    def updated(x: str, y: str, *parts: Any) -> str:
        narrow = op("Mul", op("MatMul", x, torch.cat([part.down for part in parts], 1)), strength)
        return op("Add", y, op("MatMul", narrow, torch.block_diag(*(part.up for part in parts))))

    def linear(x: str, *layers: Any, centre: bool = True) -> str:
        if adapter and merged:
            own = (_merged(each, updates[each], adapter.settings.strength) for each in layers)
            return stock_linear(x, *own)
        y = stock_linear(x, *layers, centre=centre)
        return updated(x, y, *(updates[layer] for layer in layers)) if adapter else y

    def norm(x: str, layer: Any) -> str:
        return op("SimplifiedLayerNormalization", x, layer.weight, epsilon=layer.variance_epsilon)

    tokens = graph.input("tokens", TensorProto.INT64, ["batch", "new"])
    image = graph.input("image", graph.real, ["batch", "patches", config.hidden_size])
    table = graph.constant(text.embed_tokens.weight, TensorProto.FLOAT16)
    words = op("Cast", op("Gather", table, tokens), to=graph.real)
    is_image = op("Equal", op("Gather", tokens, 0), stock.model.config.image_token_id)
    row = op("Sub", op("CumSum", op("Cast", is_image, to=TensorProto.INT64), 0), 1)
    seen = op("Gather", image, row, axis=1)
    seen = updated(seen, seen, adapter.connector) if adapter else seen
    x = op("Where", op("Unsqueeze", is_image, [1]), seen, words)  # (batch, new, width)

    angles = text.rotary_emb(torch.zeros(1), torch.arange(MAX_POSITIONS)[None])
    places = [
        graph.input("last", TensorProto.INT32, ["batch"]),
        graph.input("length", TensorProto.INT32, [1]),
        *(graph.constant(table[0, :, : depth // 2]) for table in angles),
    ]
    for number, layer in enumerate(text.layers):
        attention, mlp = layer.self_attn, layer.mlp
        projections = (attention.q_proj, attention.k_proj, attention.v_proj)
        qkv = linear(norm(x, layer.input_layernorm), *projections)
        names = [f"past_key_{number}", f"past_value_{number}"]
        cache = [graph.input(name, graph.real, ["batch", groups, "room", depth]) for name in names]
        mixed, *_ = graph.node(
            "GroupQueryAttention",
            [qkv, "", "", *cache, *places],
            [None, *(graph.output(f"next_{name}", graph.real) for name in names)],
            {"num_heads": heads, "kv_num_heads": groups, "do_rotary": 1, "domain": CONTRIB},
        )
        x = op("Add", x, linear(mixed, attention.o_proj))

        both = linear(norm(x, layer.post_attention_layernorm), mlp.gate_proj, mlp.up_proj)
        gate, up = graph.split(both, [config.intermediate_size] * 2)
        hidden = op("Mul", op("QuickGelu", gate, alpha=1.0, domain=CONTRIB), up)
        x = op("Add", x, linear(hidden, mlp.down_proj, centre=False))

    logits = stock_linear(norm(op("Gather", x, -1, axis=1), text.norm), stock.model.lm_head)
    chances = op("Softmax", op("Cast", logits, to=TensorProto.FLOAT))
    graph.save(path, "chances", chances, TensorProto.FLOAT)
