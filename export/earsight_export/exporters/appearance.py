"""Exports an appearance backbone: in static int8 for the CPU, in fp16 for CUDA, or in fp32."""

import warnings
from pathlib import Path

import numpy as np
import onnx
import timm
import torch
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16
from torch import Tensor, nn

from earsight_export.onnx.parity import FLOAT_TOLERANCE, require_close
from earsight_export.onnx.photos import CALIBRATION, CHECK, photos
from earsight_export.onnx.pooling import pool_in_float
from earsight_export.onnx.scratch import as_temporary_folder, scratch_in
from earsight_export.onnx.tracing import stray, trace
from earsight_models.data.features.kinds import GLANCE, SIGLIP, Appearance
from earsight_protos.bundle_pb2 import FeatureModel
from earsight_server.errors import BadSetup
from earsight_server.runtime.graph import Tensors

TOLERANCES = {"int8": 0.3, "fp16": 0.02, "fp32": FLOAT_TOLERANCE}
# Inception-V4's graph is the same at any size, and a bundle has it at two. Others' graphs may hold
# the size in their paddings or positions.
ANY_SIZE = {GLANCE.backbone}
_traced: dict[str, bytes] = {}


class Backbone(nn.Module):
    """(batch, size, size, 3) uint8 RGB -> (batch, features)."""

    def __init__(self, name: str) -> None:
        super().__init__()
        try:
            self.network = timm.create_model(name, pretrained=True, num_classes=0)
        except OSError as error:
            raise BadSetup(f"timm/{name} cannot be had from huggingface.co: {error}") from error
        config = timm.data.resolve_model_data_config(self.network)
        self.mean, self.deviation = (torch.tensor(config[key]) * 255 for key in ("mean", "std"))

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network(((pixels.float() - self.mean) / self.deviation).permute(0, 3, 1, 2))


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, size: int) -> None:
        self._batches = iter(np.split(photos(CALIBRATION, size, crops=6), len(CALIBRATION)))

    def get_next(self) -> Tensors | None:
        return next(({"pixels": batch} for batch in self._batches), None)


def export_appearance(folder: Path, wanted: Appearance) -> FeatureModel:
    """A graph that is in the folder already is kept. SigLIP2 needs none: a bundle has its own."""
    if wanted == SIGLIP:
        return FeatureModel(name=wanted.name, size=wanted.size)
    graph = f"{wanted.backbone}-{wanted.size}-{wanted.precision}.onnx"
    model = FeatureModel(
        name=wanted.name, graph=graph, size=wanted.size, precision=wanted.precision
    )
    if (path := folder / graph).exists():
        return model
    backbone = Backbone(wanted.backbone).eval()
    inputs = {"pixels": photos(CHECK, wanted.size, crops=3)}
    _trace(wanted, backbone, inputs, path)
    if wanted.precision == "int8":
        _quantise(path, wanted.size)
    elif wanted.precision == "fp16":
        with warnings.catch_warnings(action="ignore"):  # Of weights that round to zero.
            onnx.save(convert_float_to_float16(onnx.load(path), keep_io_types=True), path)
    require_close("appearance", stray(backbone, inputs, path), TOLERANCES[wanted.precision])
    return model


def _trace(wanted: Appearance, backbone: Backbone, inputs: Tensors, path: Path) -> None:
    if wanted.backbone in _traced:
        model = onnx.load_from_string(_traced[wanted.backbone])
        _, height, width, _ = model.graph.input[0].type.tensor_type.shape.dim
        height.dim_value = width.dim_value = wanted.size
        model.graph.ClearField("value_info")  # The inner shapes are the other size's.
        onnx.save(model, path)
        return
    trace(backbone, inputs, ["features"], path)
    if wanted.backbone in ANY_SIZE:
        _traced[wanted.backbone] = path.read_bytes()


def _quantise(path: Path, size: int) -> None:
    with scratch_in(path.parent) as scratch, as_temporary_folder(scratch):
        prepared = scratch / "prepared.onnx"
        quantization.quant_pre_process(path, prepared, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            path,
            _Calibration(size),
            quant_format=quantization.QuantFormat.QDQ,
            op_types_to_quantize=["Conv", "Relu", "MaxPool", "AveragePool", "Concat"],
            per_channel=True,
            reduce_range=True,  # Without VNNI, full 8-bit weights saturate.
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.3},
        )
    pool_in_float(path)
