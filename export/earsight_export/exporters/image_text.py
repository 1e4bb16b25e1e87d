"""Exports SigLIP2's two towers (Tschannen et al. 2025), and the vectors of texts that are known."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnx import TensorProto

from earsight_export.onnx.builder import Builder
from earsight_export.onnx.linear import Linears, Statistics, observed
from earsight_export.onnx.parity import relative_error, require_close
from earsight_export.onnx.photos import CALIBRATION, CHECK, photos
from earsight_export.onnx.texts import CALIBRATION_TEXTS, CHECK_TEXTS
from earsight_export.onnx.transformer import (
    attended,
    looked_up,
    normed,
    siglip_layers,
    siglip_mlp,
    unit,
)
from earsight_protos.bundle_pb2 import ImageTextModel, Manifest
from earsight_server.inference.texts import tokenised
from earsight_server.pipeline.grounding.lexicon import known_texts
from earsight_server.runtime.device import Device, usable_cores
from earsight_server.runtime.graph import Graph

from .pretrained import load_model, load_tokenizer

SOURCE = "google/siglip2-base-patch16-224"
INT8_TOLERANCE, HALF_TOLERANCE = 0.25, 0.03  # The distance between unit vectors.


def export_image_text(folder: Path, quantise: bool) -> Manifest:
    network = load_model("SiglipModel", SOURCE)
    model = ImageTextModel(
        source=SOURCE,
        image_graph="image-text-image.onnx",
        text_graph="image-text-text.onnx",
        tokenizer="image-text-tokenizer.json",
        vocabulary="image-text-vocabulary.npz",
        size=network.config.vision_config.image_size,
        scale=float(network.logit_scale.exp()),
        bias=float(network.logit_bias),
    )
    _export_image_tower(network.vision_model, folder, model, quantise)
    _export_text_tower(network.text_model, folder, model, quantise)
    return Manifest(image_text=model)


def _export_image_tower(tower: Any, folder: Path, model: ImageTextModel, quantise: bool) -> None:
    def original(pixels: np.ndarray) -> torch.Tensor:
        return tower(torch.tensor(pixels).permute(0, 3, 1, 2) / 127.5 - 1).pooler_output

    with observed(tower) if quantise else nullcontext() as statistics:
        for photo in photos(CALIBRATION, model.size) if quantise else ():
            original(photo[None])
    _write_image_tower(tower, statistics, folder / model.image_graph)
    pixels = photos(CHECK, model.size)
    _checked(folder / model.image_graph, {"pixels": pixels}, original(pixels), quantise)


def _export_text_tower(tower: Any, folder: Path, model: ImageTextModel, quantise: bool) -> None:
    # It reads the last place, and has only ever found padding there.
    tokenizer, length = load_tokenizer(SOURCE), tower.config.max_position_embeddings
    tokenizer.enable_truncation(length - 1)
    tokenizer.enable_padding(length=length, pad_id=0, pad_token="<pad>")
    tokenizer.save(str(folder / model.tokenizer), pretty=False)

    def tokens(texts: Sequence[str]) -> np.ndarray:
        return tokenised(tokenizer, texts)

    with observed(tower) if quantise else nullcontext() as statistics:
        if quantise:
            tower(torch.tensor(tokens(CALIBRATION_TEXTS)))
    _write_text_tower(tower, statistics, folder / model.text_graph)
    expected = tower(torch.tensor(checked := tokens(CHECK_TEXTS))).pooler_output
    graph = _checked(folder / model.text_graph, {"tokens": checked}, expected, quantise)
    texts = known_texts()
    vectors = [graph.one({"tokens": row})["vector"] for row in tokens(texts)]
    np.savez(folder / model.vocabulary, texts=texts, vectors=vectors)


def _checked(
    path: Path, inputs: dict[str, np.ndarray], expected: torch.Tensor, quantise: bool
) -> Graph:
    graph = Graph(path, Device(threads=usable_cores()))
    error = relative_error(graph(inputs)["vector"], torch.nn.functional.normalize(expected).numpy())
    require_close(path.stem, error, INT8_TOLERANCE if quantise else HALF_TOLERANCE)
    return graph


def _write_image_tower(tower: Any, statistics: Statistics | None, path: Path) -> None:
    graph, config, head = Builder(half=statistics is None), tower.config, tower.head
    op, linear, exact = graph.op, Linears(graph, statistics, bits=7), Linears(graph, None, bits=7)
    size, patch, width = config.image_size, config.patch_size, config.hidden_size
    side, embed = size // patch, tower.embeddings.patch_embedding

    x = op(
        "Cast", graph.input("pixels", TensorProto.UINT8, ["batch", size, size, 3]), to=graph.real
    )
    x = op("Reshape", op("Sub", op("Div", x, 127.5), 1.0), [0, side, patch, side, patch * 3])
    x = op("Reshape", op("Transpose", x, perm=[0, 1, 3, 2, 4]), [0, side**2, -1])
    x = op("MatMul", x, embed.weight.permute(2, 3, 1, 0).reshape(-1, width))
    x = op("Add", x, tower.embeddings.position_embedding.weight + embed.bias)
    x = normed(graph, siglip_layers(linear, tower.encoder, x), tower.post_layernorm)

    # One learnt query pools the patches.
    weights, biases = head.attention.in_proj_weight.chunk(3), head.attention.in_proj_bias.chunk(3)
    batch = op("Concat", op("Shape", x, end=1), [1, 1], axis=0)
    query = op("Expand", head.probe @ weights[0].T + biases[0], batch)
    key, value = (op("Add", op("MatMul", x, weights[i].T), biases[i]) for i in (1, 2))
    x = exact(
        attended(graph, config.num_attention_heads, query, key, value), head.attention.out_proj
    )
    x = siglip_mlp(exact, x, head.layernorm, head.mlp)
    graph.save(path, "vector", unit(graph, op("Squeeze", x, [1])), TensorProto.FLOAT)


def _write_text_tower(tower: Any, statistics: Statistics | None, path: Path) -> None:
    graph, places = Builder(half=statistics is None), tower.embeddings.position_embedding.weight
    tokens = graph.input("tokens", TensorProto.INT64, ["batch", len(places)])
    x = graph.op("Add", looked_up(graph, tower.embeddings.token_embedding, tokens), places)
    x = siglip_layers(Linears(graph, statistics, bits=7), tower.encoder, x)
    last = graph.op("Gather", x, len(places) - 1, axis=1)
    x = Linears(graph, None, bits=7)(last, tower.head, norm=tower.final_layer_norm)
    graph.save(path, "vector", unit(graph, x), TensorProto.FLOAT)
