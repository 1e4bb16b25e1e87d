"""The vision tower and connector: `pixels` (batch, size, size, 3) -> `image` (batch, 64, width).

It takes any whole number of patches up to the tower's own size. At a smaller size, the
positions are shrunk to fit and the features are stretched back, so the language model still gets
the 64 tokens that it knows.
"""

from pathlib import Path
from typing import Any

import torch
from onnx import TensorProto

from earsight_export.onnx.builder import Builder
from earsight_export.onnx.linear import Linears, Statistics
from earsight_export.onnx.transformer import normed, siglip_layers


def write_vision(model: Any, statistics: Statistics | None, path: Path) -> None:
    """In int8 given statistics, or else in fp16."""
    tower, connector = model.model.vision_model, model.model.connector
    config = tower.config
    patch, width = config.patch_size, config.hidden_size
    side, factor = config.image_size // patch, connector.scale_factor
    graph = Builder(half=statistics is None)
    op, linear = graph.op, Linears(graph, statistics, bits=7)

    pixels = graph.input("pixels", TensorProto.UINT8, ["batch", "size", "size", 3])
    count = op("Div", op("Shape", pixels, start=1, end=2), patch)

    def shape(*sizes: Any) -> str:
        return op("Concat", *sizes, axis=0)

    def tiles(x: str, across: Any, tile: int, depth: int) -> str:
        """A square of tiles -> (batch, across^2, all values of a tile)."""
        x = op("Reshape", x, shape([0], across, [tile], across, [tile * depth]))
        return op("Reshape", op("Transpose", x, perm=[0, 1, 3, 2, 4]), [0, -1, tile**2 * depth])

    def resized(x: str, old: Any, new: Any, mode: str) -> str:
        """A square of features, with its corners kept: the tower knows the picture's edges by their
        positions. Resize is slow on so many channels, so it only makes the weights."""
        eye = op("Slice", torch.eye(side), [0, 0], shape(old, old))
        corners = {"coordinate_transformation_mode": "align_corners"}
        weights = op("Resize", eye, "", "", shape(new, old), mode=mode, **corners)
        x = op("MatMul", weights, op("Reshape", x, shape([0], old, [-1])))
        x = op("MatMul", weights, op("Reshape", x, shape([0], new, old, [width])))
        return op("Reshape", x, [0, -1, width])

    x = tiles(op("Cast", pixels, to=graph.real), count, patch, 3)
    embed = tower.embeddings.patch_embedding
    kernel = embed.weight.permute(2, 3, 1, 0).reshape(-1, width)
    x = op("MatMul", op("Sub", op("Div", x, 127.5), 1.0), kernel)
    places = graph.constant(tower.embeddings.position_embedding.weight[None] + embed.bias)
    x = op("Add", x, resized(places, [side], count, "cubic"))

    x = normed(graph, siglip_layers(linear, tower.encoder, x), tower.post_layernorm)
    x = tiles(resized(x, count, [side], "linear"), [side // factor], factor, width)
    x = op("MatMul", x, connector.modality_projection.proj.weight.T)
    graph.save(path, "image", x, graph.real)
