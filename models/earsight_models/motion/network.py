"""C3D (Tran et al. 2015), at any width."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from earsight_models.checkpoint import Network

# Each layer's name, its channels at full width, and the pool that follows it.
LAYERS = (
    ("conv1", 64, (1, 2, 2)),
    ("conv2", 128, (2, 2, 2)),
    ("conv3a", 256, None),
    ("conv3b", 256, (2, 2, 2)),
    ("conv4a", 512, None),
    ("conv4b", 512, (2, 2, 2)),
    ("conv5a", 512, None),
    ("conv5b", 512, (2, 2, 2)),
)
FULL_UNITS = 4096
SPORTS1M_MEAN_BGR = (90.0, 98.0, 102.0)


@dataclass(frozen=True)
class C3dSettings:
    width: float = 1 / 8
    size: int = 64
    frames_per_step: int = 4
    # True is the published network: raw BGR frames and no batch norm. A network trained on minutes
    # of video needs the norm, and learns motion far sooner from the change between frames.
    sports1m: bool = False
    components: int = 0  # Of a PCA that follows fc7, if there is one.


PAPER = C3dSettings(width=1, size=112, frames_per_step=16, sports1m=True)


class C3d(Network[C3dSettings]):
    kind = "c3d"
    settings_type = C3dSettings

    def __init__(self, settings: C3dSettings) -> None:
        super().__init__(settings)
        self.layers = nn.Sequential()
        channels, side = 3, settings.size
        for name, full, pool in LAYERS:
            wider = round(full * settings.width)
            self.layers.add_module(name, nn.Conv3d(channels, wider, 3, padding=1))
            if pool:
                pad = int(name == "conv5b" and settings.sports1m)
                self.layers.add_module(f"{name}_pool", nn.MaxPool3d(pool, padding=(0, pad, pad)))
                side = side // 2 + pad
            if not settings.sports1m:
                self.layers.add_module(f"{name}_norm", nn.BatchNorm3d(wider))
            self.layers.add_module(f"{name}_relu", nn.ReLU())
            channels = wider
        self.units = round(FULL_UNITS * settings.width)
        self.layers.add_module("flatten", nn.Flatten())
        for name, inputs in (("fc6", channels * side * side), ("fc7", self.units)):
            self.layers.add_module(name, nn.Linear(inputs, self.units))
            self.layers.add_module(f"{name}_relu", nn.ReLU())
        if settings.components:
            self.layers.add_module("pca", nn.Linear(self.units, settings.components))
            self.units = settings.components

    def forward(self, pixels: Tensor) -> Tensor:
        """(batch, 16, size, size, 3) RGB from 0 to 255 -> (batch, units)."""
        x = pixels.float()
        x = x.flip(-1) - torch.tensor(SPORTS1M_MEAN_BGR) if self.settings.sports1m else _change(x)
        return self.layers(x.permute(0, 4, 1, 2, 3))


def _change(frames: Tensor) -> Tensor:
    """Three channels: how much each pixel changed, and its flow along x and y by the gradient."""
    gray = frames.mean(-1)
    gray = gray - gray.mean((2, 3), keepdim=True)  # Flicker is not motion.
    before = torch.cat([gray[:, :1], gray[:, :-1]], 1)
    dt, mid = gray - before, (gray + before) / 2
    dx = nn.functional.pad(mid[..., 2:] - mid[..., :-2], (1, 1)) / 2
    dy = nn.functional.pad(mid[..., 2:, :] - mid[..., :-2, :], (0, 0, 1, 1)) / 2
    flow = -dt / (dx * dx + dy * dy + 20)
    return torch.stack([dt.abs() / 16, flow * dx / 2, flow * dy / 2], -1).tanh()
