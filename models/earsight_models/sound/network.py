"""The SED network: log-mel bands, causal convolutions with max pooling, and a classifier."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import torch
from librosa.filters import mel as mel_filters
from torch import Tensor, nn

from earsight_server.pipeline.audio import SAMPLE_RATE

from ..checkpoint import Network

POWER_FLOOR = 1e-7
URGENT_SAMPLES = 0.64 * SAMPLE_RATE
URGENT_SHARE = 0.75  # At 1, a passage of music can pass for a siren.


@dataclass(frozen=True)
class Layer:
    """Sizes are (bands, frames)."""

    channels: int
    kernel: tuple[int, int]
    pool: tuple[int, int]
    stride: tuple[int, int] = (1, 1)


@dataclass(frozen=True)
class SedSettings:
    labels: tuple[str, ...] = ()
    bands: int = 48
    window: int = 400  # samples
    hop: int = 160  # samples
    frames: int = 256  # in a patch
    layers: tuple[Layer, ...] = (
        Layer(24, (5, 8), (2, 1), stride=(1, 4)),
        Layer(40, (3, 3), (2, 2)),
        Layer(64, (3, 3), (2, 2)),
        Layer(64, (3, 3), (2, 1)),
    )
    hidden: int = 128

    @property
    def samples(self) -> int:
        """The length of a patch."""
        return (self.frames - 1) * self.hop + self.window

    @property
    def frames_per_output(self) -> int:
        return math.prod(layer.stride[1] * layer.pool[1] for layer in self.layers)


class MelPower(nn.Module):
    """(batch, samples) -> (batch, bands, frames). The DFT is a convolution, which exports."""

    basis: Tensor
    filters: Tensor

    def __init__(self, settings: SedSettings) -> None:
        super().__init__()
        size, self.hop = settings.window, settings.hop
        waves = torch.fft.rfft(torch.diag(torch.hamming_window(size))).T / math.sqrt(size)
        mel = mel_filters(
            sr=SAMPLE_RATE, n_fft=size, n_mels=settings.bands, fmin=40, fmax=7600, norm=None
        )
        self.register_buffer("basis", torch.cat([waves.real, waves.imag])[:, None], False)
        self.register_buffer("filters", torch.from_numpy(mel).repeat(1, 2), False)

    def forward(self, samples: Tensor) -> Tensor:
        parts = nn.functional.conv1d(samples[:, None], self.basis, stride=self.hop)
        return self.filters @ (parts * parts)


class Sed(Network[SedSettings]):
    kind = "sed"
    settings_type = SedSettings

    def __init__(self, settings: SedSettings) -> None:
        super().__init__(settings)
        self.mel = MelPower(settings)
        blocks: list[nn.Module] = []
        channels, bands, hidden = 1, settings.bands, settings.hidden
        for layer in settings.layers:
            height, width = layer.kernel
            blocks += [
                nn.ZeroPad2d((width - layer.stride[1], 0, 0, 0)),
                nn.Conv2d(
                    channels,
                    layer.channels,
                    layer.kernel,
                    layer.stride,
                    (height // 2, 0),
                    bias=False,
                ),
                nn.MaxPool2d(layer.pool),
                nn.BatchNorm2d(layer.channels),
                nn.ReLU(),
            ]
            channels, bands = layer.channels, bands // layer.pool[0]
        self.convolutions = nn.Sequential(*blocks)
        self.embed = nn.Sequential(
            nn.Conv1d(channels * bands, hidden, 1, bias=False), nn.BatchNorm1d(hidden), nn.ReLU()
        )
        self.classify = nn.Sequential(
            nn.Dropout(0.15),
            nn.Conv1d(3 * hidden, hidden, 1),
            nn.ReLU(),
            nn.Conv1d(hidden, len(settings.labels), 1),
        )

    def embedded(self, power: Tensor) -> Tensor:
        """(batch, bands, frames) -> (batch, hidden, outputs). An output hears only its past."""
        level = (torch.log(power + POWER_FLOOR) + 7) / 4
        image = level[:, None].contiguous(memory_format=torch.channels_last)
        return self.embed(self.convolutions(image).flatten(1, 2))

    def logits(self, power: Tensor) -> Tensor:
        """(batch, bands, frames) -> (batch, labels, outputs)"""
        now = self.embedded(power)
        outputs = self.settings.frames // self.settings.frames_per_output
        past = torch.ones(outputs, outputs).triu()
        mean = now @ (past / past.sum(0))
        peak = nn.functional.max_pool1d(nn.functional.pad(now, (outputs - 1, 0)), outputs, 1)
        return self.classify(torch.cat([now, mean, peak], 1))

    def forward(self, samples: Tensor) -> Tensor:
        """(batch, samples) -> (batch, labels): how likely each sound is at the patch's end."""
        return self.logits(self.mel(samples))[..., -1].sigmoid()


class StreamingSed(nn.Module):
    """Scores a patch from only its newest samples, by keeping the patch's mel power.

    The `urgent` labels are judged mostly by the patch's end. Over all of it, a siren is averaged
    with the quiet before it, and is told most of a second later."""

    def __init__(self, network: Sed, urgent: Collection[str]) -> None:
        super().__init__()
        self.network, settings = network, network.settings
        self._haste = torch.tensor([URGENT_SHARE * (name in urgent) for name in settings.labels])
        self._recent = round(URGENT_SAMPLES / settings.hop / settings.frames_per_output)

    def forward(self, samples: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        new = self.network.mel(samples)
        power = torch.cat([state[..., new.shape[2] :], new], 2)
        whole = self.network.embedded(power)
        recent = whole[..., -self._recent :]
        pooled = [torch.cat([x[..., -1], x.mean(2), x.amax(2)], 1) for x in (whole, recent)]
        slow, quick = self.network.classify(torch.stack(pooled, 2)).unbind(2)
        return (slow + self._haste * (quick - slow)).sigmoid(), power
