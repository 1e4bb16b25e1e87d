"""Convolutions in float, or in int8 with scales that are fixed at export."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .builder import CONTRIB, Builder

WEIGHT_LEVELS = 64  # Without VNNI, full 8-bit weights saturate.


class Maps(NamedTuple):
    """Feature maps in a graph. In int8 they come with their values on the calibration pictures."""

    name: str
    seen: Tensor | None = None
    scale: float = 1.0
    zero: int = 0

    @property
    def levels(self) -> tuple[float, np.ndarray]:
        return self.scale, np.array(self.zero, np.uint8)


def _ranged(seen: Tensor) -> Maps:
    """The mean of the pictures' extremes, so that one odd picture does not coarsen every step."""
    low = min(float(seen.flatten(1).amin(1).mean()), 0)
    scale = (float(seen.flatten(1).amax(1).mean()) - low) / 255
    return Maps("", seen, scale, round(-low / scale))


class Convolutions:
    """A ReLU needs no node in int8, where nothing lies below a zero point of 0."""

    def __init__(self, graph: Builder) -> None:
        self._op = graph.op

    def begin(self, x: str, calibration: Tensor | None) -> Maps:
        """In int8 given the input's values on some pictures, or else in float."""
        if calibration is None:
            return Maps(x)
        y = _ranged(calibration)
        return y._replace(name=self._op("QuantizeLinear", x, *y.levels))

    def end(self, x: Maps) -> str:
        return x.name if x.seen is None else self._op("DequantizeLinear", x.name, *x.levels)

    def convolve(self, x: Maps, layer: Any, norm: Any, relu: bool) -> Maps:
        """With the batch norm that follows it."""
        gain = norm.weight * (norm.running_var + 1e-5).rsqrt()
        weight, bias = layer.weight * gain.view(-1, 1, 1, 1), norm.bias - norm.running_mean * gain
        shape = {"strides": layer.stride, "pads": layer.padding * 2}
        if x.seen is None:
            return self._float(self._op("Conv", x.name, weight, bias, **shape), relu)
        seen = nn.functional.conv2d(x.seen, weight, bias, layer.stride, layer.padding)
        y = _ranged(seen.relu_() if relu else seen)
        # A channel with almost no weights keeps a step at which its bias fits 32 bits.
        least = (bias.abs() / x.scale / 2**30).clamp(min=1e-12)
        step = torch.maximum(weight.abs().amax((1, 2, 3)) / WEIGHT_LEVELS, least)
        levels = (weight / step.view(-1, 1, 1, 1)).round()
        # Inputs are not centred, so rounding the weights shifts each output's mean.
        bias = bias + (weight - levels * step.view(-1, 1, 1, 1)).sum((2, 3)) @ x.seen.mean(
            (0, 2, 3)
        )
        stored = levels.to(torch.int8), step, np.zeros(len(step), np.int8)
        offset = (bias / step / x.scale).round().to(torch.int32)
        name = self._op("QLinearConv", x.name, *x.levels, *stored, *y.levels, offset, **shape)
        return y._replace(name=name)

    def add_and_relu(self, a: Maps, b: Maps) -> Maps:
        if a.seen is None or b.seen is None:
            return self._float(self._op("Add", a.name, b.name), relu=True)
        y = _ranged((a.seen + b.seen).relu_())
        operands = a.name, *a.levels, b.name, *b.levels, *y.levels
        return y._replace(name=self._op("QLinearAdd", *operands, domain=CONTRIB))

    def pool(self, x: Maps, layer: Any) -> Maps:
        name = self._op(
            "MaxPool",
            x.name,
            kernel_shape=[layer.kernel_size] * 2,
            strides=[layer.stride] * 2,
            pads=[layer.padding] * 4,
        )
        return x._replace(name=name, seen=None if x.seen is None else layer(x.seen))

    def _float(self, name: str, relu: bool) -> Maps:
        return Maps(self._op("Relu", name) if relu else name)
