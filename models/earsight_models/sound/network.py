"""The SED network: log-mel bands, causal convolutions with max pooling, and a classifier."""

import math
from dataclasses import dataclass
from itertools import repeat

import torch
from librosa.filters import mel as mel_filters
from torch import Tensor, nn

from earsight_models.checkpoint import Network
from earsight_server.media.audio import SAMPLE_RATE

POWER_FLOOR = 1e-7
RECENT_SAMPLES = 0.75 * SAMPLE_RATE  # The end of a patch, which its embedding sums up.
MOVING = 0.005  # A held tone's movement is under a tenth of this, and a siren's ten times it.


@dataclass(frozen=True)
class Layer:
    """Sizes are (bands, frames)."""

    channels: int
    kernel: tuple[int, int]
    pool: tuple[int, int]
    stride: tuple[int, int] = (1, 1)

    def bands_from(self, bands: int) -> int:
        return math.ceil(bands / self.stride[0]) // self.pool[0]


@dataclass(frozen=True)
class Telling:
    """When a label's scores make an event."""

    threshold: float
    seconds: float  # For which it must be heard,
    certain: float = 0.0  # unless one window has this score.


@dataclass(frozen=True)
class SedSettings:
    """The defaults are the first release's, whose checkpoints do not state every setting."""

    labels: tuple[str, ...] = ()
    bands: int = 48
    window: int = 500  # samples
    hop: int = 250  # samples
    frames: int = 160  # in a patch
    layers: tuple[Layer, ...] = (
        Layer(24, (5, 4), (2, 1), stride=(1, 2)),
        Layer(40, (3, 3), (2, 2)),
        Layer(64, (3, 3), (2, 2)),
        Layer(64, (3, 3), (2, 1)),
    )
    hidden: int = 128
    floor: float = POWER_FLOOR
    telling: tuple[Telling, ...] = ()  # For each label.
    thresholds: tuple[tuple[str, float], ...] = ()  # Of some labels, where there is no `telling`.

    @property
    def doubts_sirens(self) -> bool:
        """A network from the first release's training takes melodies and held tones for sirens."""
        return not self.telling and {"Music", "Siren"} <= set(self.labels)

    @property
    def samples(self) -> int:
        """The length of a patch."""
        return (self.frames - 1) * self.hop + self.window

    @property
    def frames_per_output(self) -> int:
        return math.prod(layer.stride[1] * layer.pool[1] for layer in self.layers)

    @property
    def outputs(self) -> int:
        return self.frames // self.frames_per_output

    @property
    def recent(self) -> int:
        """In outputs."""
        return round(RECENT_SAMPLES / (self.hop * self.frames_per_output))


HOUSEHOLD = SedSettings(
    bands=64,
    layers=(
        Layer(32, (5, 4), (1, 1), stride=(2, 2)),
        Layer(48, (3, 4), (2, 1), stride=(1, 2)),
        Layer(64, (3, 3), (2, 2)),
        Layer(96, (3, 3), (1, 2)),
        Layer(64, (3, 3), (1, 1)),
    ),
    hidden=192,
    floor=2e-9,
)
PAPER = SedSettings(
    bands=40,
    window=640,
    hop=640,
    frames=25,
    layers=(Layer(32, (5, 7), (2, 1)), Layer(64, (5, 7), (4, 5))),
)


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


def _image(power: Tensor, floor: float) -> Tensor:
    # The exporter would drop a floor as small as 1e-9, if it were added.
    return (torch.log(power[:, None] / floor + 1) + (math.log(floor) + 7)) / 4


def _movement(spectra: Tensor) -> Tensor:
    """(batch, 1): 0 if the spectra differ only in level, from about 400 to 2400 Hz."""
    bands = spectra.shape[1]
    own = spectra[:, bands // 6 : bands * 7 // 12]
    own = own / (own.sum((1, 2), keepdim=True) + POWER_FLOOR)
    # The exporter drops a term as small as 1e-9, and silence would then give 0 / 0.
    return 1 - own.sum(2).norm(dim=1, keepdim=True) / (own.norm(dim=1).sum(1, keepdim=True) + 1e-6)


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
                nn.MaxPool2d(layer.pool) if layer.pool != (1, 1) else nn.Identity(),
                nn.BatchNorm2d(layer.channels),
                nn.ReLU(),
            ]
            channels, bands = layer.channels, layer.bands_from(bands)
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
        image = _image(power, self.settings.floor).contiguous(memory_format=torch.channels_last)
        return self.embed(self.convolutions(image).flatten(1, 2))

    def logits(self, power: Tensor) -> Tensor:
        """(batch, bands, frames) -> (batch, labels, outputs)"""
        now, outputs = self.embedded(power), self.settings.outputs
        past = torch.ones(outputs, outputs).triu()
        mean = now @ (past / past.sum(0))
        peak = nn.functional.max_pool1d(nn.functional.pad(now, (outputs - 1, 0)), outputs, 1)
        return self.classify(torch.cat([now, mean, peak], 1))

    def final_logits(self, heard: Tensor) -> Tensor:
        """(batch, hidden, outputs) -> (batch, labels), at the last output."""
        pooled = torch.cat([heard[..., -1], heard.mean(2), heard.amax(2)], 1)
        return self.classify(pooled[..., None])[..., 0]

    def spectra(self, power: Tensor) -> Tensor:
        """(batch, bands, frames) -> (batch, bands, outputs)"""
        return nn.functional.avg_pool1d(power, self.settings.frames_per_output)

    def judged(self, heard: Tensor, spectra: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, hidden, outputs) -> how likely each sound is at the end, and an embedding."""
        recent = heard[..., -self.settings.recent :]
        embedding = torch.cat([recent.mean(2), recent.amax(2)], 1)
        scores, labels = self.final_logits(heard).sigmoid(), self.settings.labels
        if not self.settings.doubts_sirens:
            return scores, embedding
        # A real one moves, and is not like music.
        music = scores[:, labels.index("Music"), None]
        moves = (_movement(spectra[..., -self.settings.recent :]) / MOVING).clamp(0, 1)
        doubt = 1 - moves * (1 - music * music)
        siren = torch.tensor([float(label == "Siren") for label in labels])
        return scores * (1 - siren * doubt), embedding

    def forward(self, samples: Tensor) -> tuple[Tensor, ...]:
        power = self.mel(samples)
        return self.judged(self.embedded(power), self.spectra(power))


class StreamingSed(nn.Module):
    """Hears only the newest samples, which must make whole outputs. Its state holds, in place of
    each convolution's padding, the end of that one's last input; then its outputs and spectra."""

    def __init__(self, network: Sed) -> None:
        super().__init__()
        self.network, settings = network, network.settings
        self._shapes: list[tuple[int, ...]] = []
        channels, bands = 1, settings.bands
        for layer in settings.layers:
            self._shapes.append((channels, bands, layer.kernel[1] - layer.stride[1]))
            channels, bands = layer.channels, layer.bands_from(bands)
        self._shapes += [(settings.hidden, settings.outputs), (settings.bands, settings.recent)]
        self.sizes = [math.prod(shape) for shape in self._shapes]

    def forward(self, samples: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        pasts = map(Tensor.unflatten, state.split(self.sizes, 1), repeat(1), self._shapes)
        kept = []

        def continued(x: Tensor) -> Tensor:
            x = torch.cat([past := next(pasts), x], -1)
            kept.append(x[..., -past.shape[-1] :])
            return x

        power = self.network.mel(samples)
        x = _image(power, self.network.settings.floor)
        for block in self.network.convolutions:
            x = continued(x) if isinstance(block, nn.ZeroPad2d) else block(x)
        continued(self.network.embed(x.flatten(1, 2)))
        continued(self.network.spectra(power))
        return *self.network.judged(*kept[-2:]), torch.cat([each.flatten(1) for each in kept], 1)
