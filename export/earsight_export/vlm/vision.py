"""The vision tower and connector: `pixels` (size, size, 3) -> `image` (tokens, width)."""

from pathlib import Path
from typing import Any

from onnx import TensorProto

from .builder import CONTRIB, Builder
from .linear import Linears, Statistics


def write_vision(model: Any, statistics: Statistics | None, path: Path) -> None:
    tower, connector = model.model.vision_model, model.model.connector
    config = tower.config
    size, patch, width = config.image_size, config.patch_size, config.hidden_size
    side = size // patch
    graph = Builder()
    op, linear = graph.op, Linears(graph, statistics, signed=True)

    def norm(x: str, layer: Any) -> str:
        return op("LayerNormalization", x, layer.weight, layer.bias, epsilon=layer.eps)

    def tiles(x: str, count: int, tile: int) -> str:
        """A square of count x count tiles -> (1, count^2, all values of a tile)."""
        x = op("Transpose", op("Reshape", x, [count, tile, count, -1]), perm=[0, 2, 1, 3])
        return op("Reshape", x, [1, count * count, -1])

    x = tiles(graph.input("pixels", TensorProto.UINT8, [size, size, 3]), side, patch)
    x = op("Sub", op("Div", op("Cast", x, to=TensorProto.FLOAT), 127.5), 1.0)
    embed = tower.embeddings.patch_embedding
    x = op("MatMul", x, embed.weight.permute(2, 3, 1, 0).reshape(-1, width))
    x = op("Add", x, tower.embeddings.position_embedding.weight + embed.bias)

    for layer in tower.encoder.layers:
        heads, mlp = layer.self_attn, layer.mlp
        qkv = linear(norm(x, layer.layer_norm1), heads.q_proj, heads.k_proj, heads.v_proj)
        mixed = op(
            "MultiHeadAttention",
            *graph.split(qkv, [width] * 3),
            num_heads=config.num_attention_heads,
            domain=CONTRIB,
        )
        x = op("Add", x, linear(mixed, heads.out_proj))
        hidden = op("FastGelu", linear(norm(x, layer.layer_norm2), mlp.fc1), domain=CONTRIB)
        x = op("Add", x, linear(hidden, mlp.fc2, centre=False))

    factor = connector.scale_factor
    x = tiles(norm(x, tower.post_layernorm), side // factor, factor)
    x = op("MatMul", x, connector.modality_projection.proj.weight.T)
    graph.save(path, {"image": op("Squeeze", x, [0])})
