"""Low-rank updates (LoRA, Hu et al. 2022) of the captioner's connector and language model."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from earsight_models.checkpoint import Network
from earsight_server.errors import BadSetup

from .stock import SOURCE, StockVlm

QUESTION = ""  # The adapter is the instruction, so the prompt needs no words.


@dataclass(frozen=True)
class AdapterSettings:
    source: str = SOURCE
    size: int = 416  # Of the vision tower's frames: slower than 320, but less often wrong.
    rank: int = 8
    connector_rank: int = 32
    strength: float = 0.65  # At which it is served. At 1, too many captions are alike.
    shapes: tuple[
        tuple[int, int], ...
    ] = ()  # The inputs and outputs of each layer that it updates.


class LowRank(nn.Module):
    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(inputs, rank) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(rank, outputs))

    def forward(self, x: Tensor, y: Tensor, strength: float) -> Tensor:
        """Adds the update for the input `x` to the output `y`."""
        narrow = x.flatten(0, -2) @ self.down
        return torch.addmm(y.flatten(0, -2), narrow, self.up, alpha=strength).view_as(y)


def adapted_layers(stock: StockVlm) -> list[nn.Linear]:
    layers = stock.model.model.text_model.layers.modules()
    return [layer for layer in layers if isinstance(layer, nn.Linear)]


class Adapter(Network[AdapterSettings]):
    kind = "adapter"
    settings_type = AdapterSettings

    def __init__(self, settings: AdapterSettings) -> None:
        super().__init__(settings)
        if settings.source != SOURCE:
            raise BadSetup(f"the adapter was trained for {settings.source}, not for {SOURCE}")
        width = settings.shapes[0][0]
        # Applied to the connector's output, so that this can be cached.
        self.connector = LowRank(width, width, settings.connector_rank)
        self.layers = nn.ModuleList(LowRank(*shape, settings.rank) for shape in settings.shapes)

    def updates(self, stock: StockVlm) -> dict[nn.Module, nn.Module]:
        return dict(zip(adapted_layers(stock), self.layers, strict=True))

    def image(self, tokens: Tensor) -> Tensor:
        return self.connector(tokens, tokens, self.settings.strength)

    @contextmanager
    def applied(self, stock: StockVlm) -> Iterator[None]:
        updates = self.updates(stock)

        def update(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
            return updates[layer](inputs[0], output, self.settings.strength)

        with ExitStack() as hooks:
            for layer in updates:
                hooks.enter_context(layer.register_forward_hook(update))
            yield
