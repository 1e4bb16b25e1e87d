"""ADL (Ji 2020): an attention decoder, and a reconstructor that it is trained with."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from earsight_models.training.loop import has_bf16

from .network import HIDDEN, PAPER_SEARCH, Batch, Captioner, CaptionerSettings, lstm_step


@dataclass(frozen=True)
class AdlSettings(CaptionerSettings):
    heads: int = 4
    masked: bool = True  # If not, the zeros that pad a short clip are attended to like frames.
    reconstructor_units: int = 256

    @property
    def roles(self) -> tuple[str, ...]:
        return ("appearance",)


PAPER = AdlSettings(
    frames=28,
    embedding=468,
    units=512,
    dropout=0.5,
    feature_dropout=0,
    components=0,
    search=PAPER_SEARCH,
    heads=8,
    reconstructor_units=1536,
)


class Attention(nn.Module):
    """Multi-head scaled dot-product attention. Keys and values are computed once for a clip."""

    def __init__(self, queries: int, sources: int, units: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.out = nn.Linear(queries, units), nn.Linear(units, units)
        self.key, self.value = nn.Linear(sources, units), nn.Linear(sources, units)

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(2, (self.heads, -1)).transpose(1, 2)  # (batch, heads, rows, size)

    def memory(self, sources: Tensor, mask: Tensor) -> Batch:
        keys, values = self._split(self.key(sources)), self._split(self.value(sources))
        return {
            "keys": (keys.transpose(2, 3) * keys.shape[3] ** -0.5).contiguous(),
            "values": values.contiguous(),
            "padding": ((1 - mask) * HIDDEN)[:, None, None],
        }

    def forward(self, h: Tensor, memory: Batch) -> Tensor:
        weights = (self._split(self.query(h)) @ memory["keys"] + memory["padding"]).softmax(3)
        return self.out((weights @ memory["values"]).transpose(1, 2).flatten(2))


class Adl(Captioner[AdlSettings]):
    kind = "adl"
    settings_type = AdlSettings

    def __init__(self, settings: AdlSettings) -> None:
        super().__init__(settings)
        units = settings.units
        self.attention = Attention(units, self.frame_units, units, settings.heads)
        self.lstm = nn.LSTMCell(settings.embedding + units, units)

    def begin(self, clip: Batch) -> tuple[Tensor, Batch]:
        frames, mask = self.frames(clip), clip["mask"]
        memory = self.attention.memory(frames, mask if self.settings.masked else mask * 0 + 1)
        return frames.new_zeros(frames.shape[0], 2 * self.settings.units), memory

    def step(self, word: Tensor, state: Tensor, memory: Batch) -> tuple[Tensor, Tensor]:
        context = self.attention(state.chunk(2, 2)[0], memory)
        return lstm_step(self.lstm, torch.cat([word, context], 2), state)


class Reconstructor(nn.Module):
    """Emits one vector z_j for each frame v_j, from the decoder's hidden states."""

    def __init__(self, settings: AdlSettings) -> None:
        super().__init__()
        units, features = settings.reconstructor_units, settings.features.units("appearance")
        self.attention = Attention(units, settings.units, settings.units, settings.heads)
        self.lstm = nn.LSTMCell(settings.units, units)
        self.widen = nn.Identity() if units == features else nn.Linear(units, features)

    @torch.autocast("cpu", enabled=has_bf16())
    def forward(self, hidden: Tensor, frames: Tensor, mask: Tensor) -> Tensor:
        """L_rec = mean_j ||z_j - v_j||, from hidden (batch, words, units), zero past the end."""
        memory = self.attention.memory(hidden, hidden.any(2).float())
        state, emitted = hidden.new_zeros(len(hidden), 1, 2 * self.lstm.hidden_size), []
        for _ in range(frames.shape[1]):
            h, state = lstm_step(self.lstm, self.attention(state.chunk(2, 2)[0], memory), state)
            emitted.append(h)
        distances = (self.widen(torch.cat(emitted, 1)) - frames).norm(dim=2)
        return ((distances * mask).sum(1) / mask.sum(1)).mean()
