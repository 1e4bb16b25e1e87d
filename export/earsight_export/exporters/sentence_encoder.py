"""Exports all-MiniLM-L6-v2, a small BERT: `tokens` (batch, length) -> the unit `vector` of their
mean."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from onnx import TensorProto

from earsight_export.onnx.builder import CONTRIB, Builder
from earsight_export.onnx.linear import Linears, Statistics, observed
from earsight_export.onnx.parity import relative_error, require_close
from earsight_export.onnx.texts import CALIBRATION_TEXTS, CHECK_TEXTS
from earsight_export.onnx.transformer import attended, looked_up, normed, unit
from earsight_protos.bundle_pb2 import Manifest, SentenceModel
from earsight_server.inference.texts import tokenised
from earsight_server.runtime.graph import Graph

from .pretrained import load_model, load_tokenizer

SOURCE = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 128  # As in its training.
INT8_TOLERANCE, HALF_TOLERANCE = 0.15, 0.03  # The distance between unit vectors.


def export_sentence_encoder(folder: Path, quantise: bool) -> Manifest:
    network, tokenizer = load_model("BertModel", SOURCE), load_tokenizer(SOURCE)
    model = SentenceModel(source=SOURCE, graph="sentence.onnx", tokenizer="sentence-tokenizer.json")
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.enable_padding()  # To the longest of a batch.
    tokenizer.save(str(folder / model.tokenizer), pretty=False)

    def original(texts: Sequence[str]) -> torch.Tensor:
        """One at a time, so that it has no padding."""
        states = (network(torch.tensor(tokenised(tokenizer, [text])))[0] for text in texts)
        return torch.nn.functional.normalize(torch.cat([each.mean(1) for each in states]))

    with observed(network) if quantise else nullcontext() as statistics:
        if quantise:
            original(CALIBRATION_TEXTS)
    _write(network, statistics, folder / model.graph)
    actual = Graph(folder / model.graph)({"tokens": tokenised(tokenizer, CHECK_TEXTS)})["vector"]
    error = relative_error(actual, original(CHECK_TEXTS).numpy())
    require_close("sentence encoder", error, INT8_TOLERANCE if quantise else HALF_TOLERANCE)
    return Manifest(sentence_encoder=model)


def _write(network: Any, statistics: Statistics | None, path: Path) -> None:
    graph, config, embeddings = Builder(half=statistics is None), network.config, network.embeddings
    op, linear = graph.op, Linears(graph, statistics, bits=8)
    tokens = graph.input("tokens", TensorProto.INT64, ["batch", "length"])
    mask = op("Cast", op("Greater", tokens, 0), to=TensorProto.INT32)
    places = embeddings.position_embeddings.weight + embeddings.token_type_embeddings.weight[0]
    places = op("Slice", places[:MAX_TOKENS], [0], op("Shape", tokens, start=1))
    x = op("Add", looked_up(graph, embeddings.word_embeddings, tokens), places)
    x = normed(graph, x, embeddings.LayerNorm)
    for layer in network.encoder.layer:
        heads, after = layer.attention.self, layer.attention.output
        q, k, v = graph.split(
            linear(x, heads.query, heads.key, heads.value), [config.hidden_size] * 3
        )
        mixed = attended(graph, config.num_attention_heads, q, k, v, mask)
        x = normed(graph, op("Add", x, linear(mixed, after.dense)), after.LayerNorm)
        hidden = op("Gelu", linear(x, layer.intermediate.dense), domain=CONTRIB)
        y = linear(hidden, layer.output.dense, centre=False)
        x = normed(graph, op("Add", x, y), layer.output.LayerNorm)
    total = op("MatMul", op("Unsqueeze", op("Cast", mask, to=graph.real), [1]), x)
    graph.save(path, "vector", unit(graph, op("Squeeze", total, [1])), TensorProto.FLOAT)
