"""SCN (Gan et al. 2017), with the audio vector of Wang et al."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from .network import PAPER_SEARCH, Batch, Captioner, CaptionerSettings, lstm_update

Scaling = Literal["none", "unscaled", "unit", "symmetric"]
GATES = 4
MIN_RANGE = 0.1  # A sound that was never heard in training is not scaled up without end.


@dataclass(frozen=True)
class ScnSettings(CaptionerSettings):
    tags: int = 300
    factors: int = 128
    motion: bool = False
    audio: Scaling = "symmetric"

    @property
    def roles(self) -> tuple[str, ...]:
        return ("appearance", *["motion"] * self.motion, *["audio"] * (self.audio != "none"))


PAPER = ScnSettings(
    frames=64,
    embedding=300,
    units=512,
    dropout=0.5,
    feature_dropout=0,
    components=0,
    search=PAPER_SEARCH,
    factors=512,
    motion=True,
)


class Factored(nn.Module):
    """W_a diag(W_b s) W_c x, for each of the four gates."""

    def __init__(self, inputs: int, settings: ScnSettings) -> None:
        super().__init__()
        factors = settings.factors
        self.a = nn.Parameter(torch.randn(GATES, factors, settings.units) * factors**-0.5)
        self.b = nn.Linear(settings.tags, GATES * factors, bias=False)
        self.c = nn.Linear(inputs, GATES * factors, bias=False)

    def forward(self, x: Tensor, diagonal: Tensor) -> Tensor:
        """x is (batch, beams, inputs), and the diagonal W_b s is (batch, 1, 4 factors)."""
        parts = (self.c(x) * diagonal).chunk(GATES, 2)
        return torch.cat([part @ a for part, a in zip(parts, self.a.unbind(), strict=True)], 2)


class Scn(Captioner[ScnSettings]):
    kind = "scn"
    settings_type = ScnSettings
    audio_low: Tensor
    audio_range: Tensor

    def __init__(self, settings: ScnSettings) -> None:
        super().__init__(settings)
        image = self.frame_units
        audio = settings.features.units("audio")
        self.tagger = nn.Linear(image, settings.tags).requires_grad_(False)  # Fitted as an SVM.
        self.start = nn.Linear(image + audio, 2 * settings.units)
        self.from_word = Factored(settings.embedding, settings)
        self.from_hidden = Factored(settings.units, settings)
        self.bias = nn.Parameter(torch.zeros(GATES * settings.units))
        self.register_buffer("audio_low", torch.zeros(audio))
        self.register_buffer("audio_range", torch.ones(audio))

    def shapes(self) -> dict[str, tuple[int, ...]]:
        audio = {"audio": (len(self.audio_low),)} if len(self.audio_low) else {}
        return super().shapes() | audio

    def fit_audio(self, vectors: Tensor) -> None:
        self.audio_low.copy_(vectors.amin(0))
        self.audio_range.copy_((vectors.amax(0) - vectors.amin(0)).clamp(min=MIN_RANGE))

    def image(self, clip: Batch) -> Tensor:
        """The mean of the frames."""
        mask = clip["mask"][..., None]
        return (self.frames(clip) * mask).sum(1) / mask.sum(1).clamp(min=1)

    def scaled(self, audio: Tensor) -> Tensor:
        if self.settings.audio == "unscaled":
            return audio
        unit = ((audio - self.audio_low) / self.audio_range).clamp(0, 1)
        return unit if self.settings.audio == "unit" else 2 * unit - 1

    def begin(self, clip: Batch) -> tuple[Tensor, Batch]:
        """Training gives `tags` from an SVM that has not seen the clip."""
        joined = image = self.image(clip)
        tags = (clip["tags"] if "tags" in clip else self.tagger(image).sigmoid())[:, None]
        if self.settings.audio != "none":
            joined = torch.cat([image, self.scaled(clip["audio"])], 1)
        diagonals = {"for_word": self.from_word.b(tags), "for_hidden": self.from_hidden.b(tags)}
        return self.start(joined).tanh(), diagonals

    def step(self, word: Tensor, state: Tensor, memory: Batch) -> tuple[Tensor, Tensor]:
        h, c = state.chunk(2, 2)
        gates = self.from_word(word, memory["for_word"]) + self.from_hidden(h, memory["for_hidden"])
        return lstm_update(gates + self.bias, c)
