"""Bi-RRNN (Ji 2020): the proposer's two encoders, and a relational caption decoder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from earsight_models.data.features.store import Recording
from earsight_models.proposer.memory import CELLS
from earsight_models.proposer.network import Encoder, Proposer, ProposerSettings
from earsight_server.inference.proposer import HISTORY

from .network import HIDDEN, PAPER_SEARCH, Batch, Captioner, CaptionerSettings


@dataclass(frozen=True)
class BirrnnSettings(CaptionerSettings):
    dropout: float = 0.15  # The relational cell learns more slowly than an LSTM.
    slots: int = 2  # The decoder's. They share its units.
    proposer: ProposerSettings = field(default_factory=ProposerSettings)
    bidirectional: bool = True
    # As printed, a context is from the end at which its direction has not yet read the span.
    ends: Literal["printed", "read"] = "read"
    attended: Literal["appearance", "motion"] = "appearance"

    @property
    def roles(self) -> tuple[str, ...]:
        return (*["glance"] * self.proposer.changes, *sorted({"motion", self.attended}))

    @property
    def reads_motion(self) -> bool:
        return self.attended == "motion"

    @property
    def contexts(self) -> tuple[str, ...]:
        """The encoders' states that make c."""
        both = ("ahead_last", "back_first") if self.ends == "read" else ("ahead_first", "back_last")
        return both[: 1 + self.bidirectional]


PAPER = BirrnnSettings(
    frames=128,
    embedding=512,
    units=512,
    dropout=0.5,
    feature_dropout=0,
    components=0,
    search=PAPER_SEARCH,
    proposer=ProposerSettings(anchor_count=128, motion_components=500, width=256, changes=False),
    ends="printed",
    attended="motion",
)


class Reading(NamedTuple):
    """One direction's, over padded streams: (batch, steps, ...), in the streams' own order."""

    states: Tensor
    ages: Tensor
    spans: Tensor


class Birrnn(Captioner[BirrnnSettings]):
    kind = "birrnn"
    settings_type = BirrnnSettings

    def __init__(self, settings: BirrnnSettings) -> None:
        super().__init__(settings)
        own, units = settings.proposer, settings.units
        self.proposer = Proposer(own)
        context = len(settings.contexts) * own.slots * own.width
        v = self.frame_units if settings.attended == "appearance" else own.motion_components
        self.w_v, self.w_c = nn.Linear(v, units), nn.Linear(context, units, bias=False)
        self.w_h, self.reduce = nn.Linear(units, units, bias=False), nn.Linear(units, 1, bias=False)
        inputs = settings.embedding + v + context
        self.core = CELLS[own.cell](inputs, settings.slots, units // settings.slots)

    def read_roles(self) -> list[str]:
        return [self.settings.attended]

    def shapes(self) -> dict[str, tuple[int, ...]]:
        state = self.proposer.ahead.core.state_shape
        return super().shapes() | dict.fromkeys(self.settings.contexts, state)

    def encoders(self) -> dict[str, Encoder]:
        both = {"ahead": self.proposer.ahead, "back": self.proposer.back}
        return both if self.settings.bidirectional else {"ahead": both["ahead"]}

    def scan(self, streams: Sequence[Recording]) -> dict[str, Reading]:
        def padded(role: str) -> Tensor:
            rows = [torch.from_numpy(stream.rows[role]) for stream in streams]
            return nn.utils.rnn.pad_sequence(rows, batch_first=True).to(self.device)

        motion, gram = padded("motion"), None
        if self.settings.proposer.changes:
            appearance = nn.functional.normalize(padded("glance"), dim=2)
            gram = appearance @ appearance.transpose(1, 2)
        each = torch.arange(len(streams), device=self.device)[:, None]
        steps = torch.arange(motion.shape[1], device=self.device)
        last = torch.tensor([[len(stream) - 1] for stream in streams], device=self.device)
        earlier = (steps[:, None] - torch.arange(HISTORY, device=self.device)).clamp(min=0)
        readings = {}
        for name, encoder in self.encoders().items():
            order = steps.minimum(last) if name == "ahead" else (last - steps).clamp(min=0)
            back = order[:, earlier]  # (batch, steps, HISTORY)
            similarity = None
            if gram is not None:
                similarity = gram[each[..., None, None], back[..., None], back[..., None, :]]
            components = encoder.components(motion)[each[..., None], back[..., :2]]
            states = encoder.states(similarity, components)[each, order]
            readings[name] = Reading(states, *encoder.logits(states))
        return readings

    def spanned(
        self, readings: dict[str, Reading], spans: Sequence[tuple[int, range]]
    ) -> dict[str, Tensor]:
        """The contexts of spans, each given as its stream's number and its steps."""
        streams = [stream for stream, _ in spans]
        at = {"first": [s[0] for _, s in spans], "last": [s[-1] for _, s in spans]}
        names = (name.split("_") for name in self.settings.contexts)
        return {f"{way}_{end}": readings[way].states[streams, at[end]] for way, end in names}

    def begin(self, clip: Batch) -> tuple[Tensor, Batch]:
        if self.settings.attended == "appearance":
            v = self.frames(clip)
        else:
            v = self.feature_dropout(self.proposer.ahead.components(clip["motion"]))
        hidden = [clip[name][:, 1].flatten(1) for name in self.settings.contexts]
        c = self.dropout(torch.cat(hidden, 1))[:, None]
        memory = {
            "v": v,
            "c": c,
            "fixed": (self.w_v(v) + self.w_c(c))[:, None],  # (batch, 1, frames, units)
            "padding": ((1 - clip["mask"]) * HIDDEN)[:, None],
        }
        return v.new_zeros(v.shape[0], 2 * self.settings.units), memory

    def step(self, word: Tensor, state: Tensor, memory: Batch) -> tuple[Tensor, Tensor]:
        h = state.chunk(2, 2)[1]
        scores = self.reduce((memory["fixed"] + self.w_h(h)[:, :, None]).tanh())[..., 0]
        fused = (scores + memory["padding"]).softmax(2) @ memory["v"]
        x = torch.cat([word, fused, memory["c"].expand(-1, word.shape[1], -1)], 2)
        state = self.core(x.flatten(0, 1), state.view(-1, *self.core.state_shape)).view_as(state)
        return state.chunk(2, 2)[1], state
