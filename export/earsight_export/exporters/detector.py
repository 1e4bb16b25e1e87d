"""Exports DETR (Carion et al. 2020): `pixels` (batch, height, width, 3) -> `boxes` (batch, 100, 4)
and `chances` (batch, 100, labels)."""

import math
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor

from earsight_export.onnx.builder import Builder
from earsight_export.onnx.convolutions import Convolutions
from earsight_export.onnx.linear import Linears, observed
from earsight_export.onnx.parity import require_close
from earsight_export.onnx.photos import CALIBRATION, CHECK, photos
from earsight_export.onnx.transformer import attended, normed
from earsight_protos.bundle_pb2 import DetectorModel, Manifest
from earsight_server.runtime.device import Device, usable_cores
from earsight_server.runtime.graph import Graph

from .pretrained import load_model

SOURCE = "facebook/detr-resnet-50"
AREA = 512 * 384  # At 384 x 288 it takes 60% of the time, and miscounts people twice as often.
CALIBRATION_SIZE = 384
MEAN, DEVIATION = 255 * torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
# Outputs that COCO has a name for and no example of, so that they never fire.
UNTRAINED = {0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83}
# From a centre and a size to left, top, right and bottom.
CORNERS = torch.tensor([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])
SURE = 0.9
INT8_TOLERANCE, HALF_TOLERANCE = 0.1, 0.01


def export_detector(folder: Path, quantise: bool) -> Manifest:
    network = load_model("DetrForObjectDetection", SOURCE)
    names = {n: name for n, name in sorted(network.config.id2label.items()) if n not in UNTRAINED}
    model = DetectorModel(source=SOURCE, graph="detector.onnx", labels=names.values(), area=AREA)
    _write(network, [*names], quantise, folder / model.graph)
    error = _stray(network, [*names], folder / model.graph)
    require_close("detector", error, INT8_TOLERANCE if quantise else HALF_TOLERANCE)
    return Manifest(detector=model)


def _scaled(pixels: np.ndarray) -> Tensor:
    return ((torch.tensor(pixels) - MEAN) / DEVIATION).permute(0, 3, 1, 2)


def _write(network: Any, labels: list[int], quantise: bool, path: Path) -> None:
    seen = _scaled(photos(CALIBRATION, CALIBRATION_SIZE)) if quantise else None
    with observed(network) if quantise else nullcontext() as statistics:
        if quantise:
            network(seen)
    graph, body = Builder(half=not quantise), network.model
    op, linear, exact = graph.op, Linears(graph, statistics, bits=7), Linears(graph, None, bits=7)

    pixels = graph.input("pixels", TensorProto.UINT8, ["batch", "height", "width", 3])
    x = op("Div", op("Sub", op("Cast", pixels, to=graph.real), MEAN), DEVIATION)
    maps = _resnet(graph, body.backbone.model, op("Transpose", x, perm=[0, 3, 1, 2]), seen)
    places = _places(graph, maps, network.config.d_model)
    x = op("Transpose", op("Reshape", maps, [0, 0, -1]), perm=[0, 2, 1])
    projection = body.input_projection
    x = op("Add", op("MatMul", x, projection.weight.flatten(1).T), projection.bias)
    x = _decoded(linear, body, _encoded(linear, body.encoder, x, places), places)

    chances = op(
        "Softmax",
        op("Cast", exact(x, network.class_labels_classifier), to=TensorProto.FLOAT),
        axis=-1,
    )
    graph.node(
        "Gather", [chances, labels], [graph.output("chances", TensorProto.FLOAT)], {"axis": 2}
    )
    *hidden, last = network.bbox_predictor.layers
    for layer in hidden:
        x = op("Relu", exact(x, layer))
    boxes = op("Clip", op("MatMul", op("Sigmoid", exact(x, last)), CORNERS), 0.0, 1.0)
    graph.save(path, "boxes", boxes, TensorProto.FLOAT)


def _resnet(graph: Builder, net: Any, pixels: str, seen: Tensor | None) -> str:
    """-> (batch, 2048, height / 32, width / 32)"""
    layers = Convolutions(graph)
    x = layers.convolve(layers.begin(pixels, seen), net.conv1, net.bn1, relu=True)
    x = layers.pool(x, net.maxpool)
    for block in (*net.layer1, *net.layer2, *net.layer3, *net.layer4):
        y = layers.convolve(x, block.conv1, block.bn1, relu=True)
        y = layers.convolve(y, block.conv2, block.bn2, relu=True)
        y = layers.convolve(y, block.conv3, block.bn3, relu=False)
        if block.downsample:
            x = layers.convolve(x, block.downsample[0], block.downsample[1], relu=False)
        x = layers.add_and_relu(x, y)
    return layers.end(x)


def _places(graph: Builder, maps: str, width: int) -> str:
    """(cells, width): waves of each cell's row, and then of its column."""
    op, half = graph.op, width // 2
    rates = 2 * math.pi / 10000 ** (torch.arange(half) // 2 * 2 / half)
    phases = torch.arange(half) % 2 * math.pi / 2  # Sines and cosines take turns.
    grid, waves = op("Concat", op("Shape", maps, start=2), [half], axis=0), []
    for axis, shape in ((2, [-1, 1, 1]), (3, [1, -1, 1])):
        count = op("Squeeze", op("Shape", maps, start=axis, end=axis + 1))
        steps = op("Cast", op("Range", 1, op("Add", count, 1), 1), to=graph.real)
        shares = op("Reshape", op("Div", steps, op("Cast", count, to=graph.real)), shape)
        waves.append(op("Expand", op("Sin", op("Add", op("Mul", shares, rates), phases)), grid))
    return op("Reshape", op("Concat", *waves, axis=2), [-1, width])


def _attention(linear: Linears, layer: Any, norm: Any, x: str, *inputs: str) -> str:
    """The inputs are those of the queries, the keys and the values."""
    graph, heads = linear.graph, layer.q_proj.out_features // layer.head_dim
    projected = map(linear, inputs, (layer.q_proj, layer.k_proj, layer.v_proj))
    mixed = linear(attended(graph, heads, *projected), layer.o_proj)
    return normed(graph, graph.op("Add", x, mixed), norm)


def _mlp(linear: Linears, layer: Any, x: str) -> str:
    op = linear.graph.op
    y = linear(op("Relu", linear(x, layer.mlp.fc1)), layer.mlp.fc2, centre=False)
    return normed(linear.graph, op("Add", x, y), layer.final_layer_norm)


def _encoded(linear: Linears, encoder: Any, x: str, places: str) -> str:
    for layer in encoder.layers:
        placed = linear.graph.op("Add", x, places)
        x = _attention(linear, layer.self_attn, layer.self_attn_layer_norm, x, placed, placed, x)
        x = _mlp(linear, layer, x)
    return x


def _decoded(linear: Linears, body: Any, cells: str, places: str) -> str:
    graph, op, first = linear.graph, linear.graph.op, body.decoder.layers[0]
    learnt = body.query_position_embeddings.weight[None]
    queries, keys = graph.constant(learnt), op("Add", cells, places)
    # The first self-attention reads only zeros, so its result is the same for every picture.
    start, _ = first.self_attn(torch.zeros_like(learnt), position_embeddings=learnt)
    batch = op("Concat", op("Shape", cells, end=1), [1, 1], axis=0)
    x = op("Expand", first.self_attn_layer_norm(start), batch)
    for layer in body.decoder.layers:
        if layer is not first:
            own = op("Add", x, queries)
            x = _attention(linear, layer.self_attn, layer.self_attn_layer_norm, x, own, own, x)
        inputs = op("Add", x, queries), keys, cells
        x = _attention(linear, layer.encoder_attn, layer.encoder_attn_layer_norm, x, *inputs)
        x = _mlp(linear, layer, x)
    return normed(graph, x, body.decoder.layernorm)


def _stray(network: Any, labels: list[int], path: Path) -> float:
    """For each object that torch is sure of, the nearest of the graph's, by the largest difference
    in a side or a chance; and the mean of those. Rounding can hand an object to another query."""
    graph, errors = Graph(path, Device(threads=usable_cores())), []
    for pixels in photos((*CHECK, "coffee", "astronaut"), 448)[:, None, 32:-32]:
        result, actual = network(_scaled(pixels)), graph({"pixels": pixels})
        chances = result.logits[0].softmax(1)[:, labels]
        expected = torch.cat([(result.pred_boxes[0] @ CORNERS).clamp(0, 1), chances], 1)
        found = torch.tensor(np.concatenate([actual["boxes"][0], actual["chances"][0]], 1))
        sure = expected[chances.amax(1) > SURE]
        errors.append((sure[:, None] - found).abs().amax(2).amin(1))  # cdist would hide a NaN.
    return float(torch.cat(errors).mean())
