"""Linear layers in int8.

A transformer's activations have a few huge channels and a few huge tokens, and one scale for the
whole tensor would spend all its levels on those. So each channel is centred and evened out, with
the difference moved into the weights (after SmoothQuant, Xiao et al. 2023), and each token is
scaled by its own peak.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from .builder import Builder
from .int8 import product

SMOOTHING = 0.5

Statistics = dict[nn.Module, list[Tensor]]


@contextmanager
def observed(model: nn.Module) -> Iterator[Statistics]:
    """Collects the channel means and peaks of what each linear layer is fed."""
    statistics: Statistics = defaultdict(list)

    def observe(layer: nn.Module, inputs: tuple[Any, ...]) -> None:
        rows = inputs[0].flatten(0, -2)
        size = rows.norm(dim=1, keepdim=True)
        rows = rows * (2 * size.median() / size).clamp(max=1)  # Huge tokens get their own scale.
        statistics[layer].append(torch.stack([rows.mean(0), rows.amin(0), rows.amax(0)]))

    layers = [layer for layer in model.modules() if isinstance(layer, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(observe) for layer in layers]
    yield statistics
    for hook in hooks:
        hook.remove()


@dataclass(frozen=True)
class Linears:
    """Writes linear layers: in int8 given statistics, or else in float."""

    graph: Builder
    statistics: Statistics | None
    bits: Literal[7, 8]  # Of a weight.

    def __call__(
        self, x: str, *layers: nn.Linear, norm: nn.LayerNorm | None = None, centre: bool = True
    ) -> str:
        """Applies `norm`, then layers that share an input; their outputs are joined."""
        op = self.graph.op
        weight = torch.cat([layer.weight for layer in layers]).T  # (inputs, outputs)
        bias = torch.cat(
            [torch.zeros(each.out_features) if each.bias is None else each.bias for each in layers]
        )
        shift, even = torch.zeros(len(weight)), torch.ones(len(weight))
        if self.statistics is not None:
            mean, low, high = torch.stack(self.statistics[layers[0]]).unbind(1)
            shift = mean.mean(0) * centre
            reach = torch.maximum(high - shift, shift - low).square().mean(0).sqrt()
            reach = reach.clamp(min=reach[reach > 0].median() / 4)  # Most ReLUs may be at rest.
            pull = (weight / weight.abs().amax(0).clamp(min=1e-8)).square().mean(1).sqrt()
            even = reach**SMOOTHING / pull.clamp(min=pull.median() / 4) ** (1 - SMOOTHING)
        if norm is not None:
            scale, offset = norm.weight / even, (norm.bias - shift) / even
            x = op("LayerNormalization", x, scale, offset, epsilon=norm.eps)
        elif self.statistics is not None:
            x = op("Mul", op("Sub", x, shift) if centre else x, 1 / even)
        weight, bias = weight * even[:, None], bias + shift @ weight
        in_float = self.statistics is None
        y = op("MatMul", x, weight) if in_float else product(self.graph, x, weight, self.bits)
        return op("Add", y, bias) if bias.any() else y
