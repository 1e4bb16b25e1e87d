"""Exports the appearance backbone, in static int8 for the CPU, or in fp16 for CUDA."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import timm
import torch
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16
from torch import Tensor, nn

from earsight_protos.bundle_pb2 import FeatureModel
from earsight_server.pipeline.graph import Tensors

from .parity import require_close
from .photos import CALIBRATION, CHECK, photos
from .tracing import stray, trace

SOURCE = "inception_v4.tf_in1k"
SIZE = 171  # The proposer needs only to see change, and this costs a third of the native 299.
NAME = f"{SOURCE}@{SIZE}"
INT8_TOLERANCE = 0.3
HALF_TOLERANCE = 0.02


class Backbone(nn.Module):
    """(batch, size, size, 3) uint8 RGB -> (batch, features)."""

    def __init__(self) -> None:
        super().__init__()
        self.network = timm.create_model(SOURCE, pretrained=True, num_classes=0)
        config = timm.data.resolve_model_data_config(self.network)
        self.mean, self.deviation = (torch.tensor(config[key]) * 255 for key in ("mean", "std"))

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network(((pixels.float() - self.mean) / self.deviation).permute(0, 3, 1, 2))


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self) -> None:
        self._batches = iter(np.split(photos(CALIBRATION, SIZE, crops=6), len(CALIBRATION)))

    def get_next(self) -> Tensors | None:
        return next(({"pixels": batch} for batch in self._batches), None)


def export_appearance(folder: Path, quantise: bool) -> FeatureModel:
    model = FeatureModel(name=NAME, graph="appearance.onnx", size=SIZE)
    backbone, path = Backbone(), folder / model.graph
    inputs = {"pixels": photos(CHECK, SIZE, crops=3)}
    trace(backbone, inputs, ["features"], path)
    if quantise:
        _quantise(path)
    else:
        with warnings.catch_warnings(action="ignore"):  # Of weights that round to zero.
            onnx.save(convert_float_to_float16(onnx.load(path), keep_io_types=True), path)
    tolerance = INT8_TOLERANCE if quantise else HALF_TOLERANCE
    require_close("appearance", stray(backbone, inputs, path), tolerance)
    return model


def _quantise(path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        prepared = Path(scratch) / "prepared.onnx"
        quantization.quant_pre_process(path, prepared, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            path,
            _Calibration(),
            quant_format=quantization.QuantFormat.QDQ,
            op_types_to_quantize=["Conv", "Relu", "MaxPool", "AveragePool", "Concat"],
            per_channel=True,
            reduce_range=True,  # Without VNNI, full 8-bit weights saturate.
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.3},
        )
