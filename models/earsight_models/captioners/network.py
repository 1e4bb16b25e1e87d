"""What the small captioners share: a clip gives a first state, and each word gives the next."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from earsight_models.checkpoint import Network
from earsight_models.data.features.kinds import FeatureKinds
from earsight_models.data.words import Vocabulary
from earsight_models.training.loop import has_bf16
from earsight_protos.bundle_pb2 import Search
from earsight_server.inference.small_captioners.beam_search import beam_search
from earsight_server.runtime.graph import Tensors

from .reduction import Reduction

Batch = dict[str, Tensor]
HIDDEN = -1e4  # Added to the attention scores of padding.


@dataclass(frozen=True)
class SearchSettings:
    beams: int = 5
    max_words: int = 16
    word_bonus: float = 0.5
    unrepeated: int = 3


PAPER_SEARCH = SearchSettings(max_words=30, word_bonus=0, unrepeated=0)


@dataclass(frozen=True)
class CaptionerSettings:
    frames: int = 2  # When it is served, each costs a pass of the backbone.
    embedding: int = 256
    units: int = 256
    dropout: float = 0.3
    feature_dropout: float = 0.3
    components: int = 128  # What a step's features are reduced to. Zero leaves them as they are.
    search: SearchSettings = SearchSettings()
    # Filled in by training:
    features: FeatureKinds = field(default_factory=FeatureKinds)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)

    @property
    def roles(self) -> tuple[str, ...]:
        """The features that it reads."""
        raise NotImplementedError

    @property
    def reads_motion(self) -> bool:
        """Whether its decoder does. A sentence has none."""
        return "motion" in self.roles

    def described_search(self) -> Search:
        words = self.vocabulary
        start, end = words.numbers[words.start], words.numbers[words.end]
        return Search(start=start, end=end, unsaid=words.unsaid, **asdict(self.search))


Settings = TypeVar("Settings", bound=CaptionerSettings)


class Captioner(Network[Settings]):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.embed = nn.Embedding(len(settings.vocabulary.words), settings.embedding)
        self.output = nn.Linear(settings.units, len(settings.vocabulary.words))
        self.dropout = nn.Dropout(settings.dropout)
        self.feature_dropout = nn.Dropout(settings.feature_dropout)
        units = sum(map(settings.features.units, self.read_roles()))
        self.reduction = Reduction(units, settings.components) if settings.components else None
        self.frame_units = settings.components or units

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def read_roles(self) -> list[str]:
        """The features of steps that the decoder reads."""
        return [role for role in self.settings.roles if role != "audio"]

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of a clip's inputs, without the batch axis."""
        frames, kinds = self.settings.frames, self.settings.features
        steps = {role: (frames, kinds.units(role)) for role in self.read_roles()}
        return {**steps, "mask": (frames,)}

    def begin(self, clip: Batch) -> tuple[Tensor, Batch]:
        """The first state (batch, size), and what every step looks back at (batch, ...)."""
        raise NotImplementedError

    def step(self, word: Tensor, state: Tensor, memory: Batch) -> tuple[Tensor, Tensor]:
        """From embedded words and states, both (batch, beams, ...): hidden units, and states."""
        raise NotImplementedError

    def frames(self, clip: Batch) -> Tensor:
        """(batch, frames, units). Dropout takes the same units from every frame."""
        x = torch.cat([clip[role] for role in self.read_roles()], 2)
        x = self.reduction(x) if self.reduction else x
        return x * self.feature_dropout(torch.ones_like(x[:, :1])) if self.training else x

    def next_words(self, words: Tensor, state: Tensor, memory: Batch) -> tuple[Tensor, Tensor]:
        hidden, state = self.step(self.embed(words), state, memory)
        return self.output(hidden).log_softmax(2), state

    @torch.autocast("cpu", enabled=has_bf16())
    def read(self, clip: Batch, captions: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """The mean NLL of a word, and the hidden units (batch, words, hidden), zero past the end.
        The captions must be in order of length, the longest first."""
        state, memory = self.begin(clip)
        state, hiddens = state[:, None], []
        given = _packed([caption[:-1] for caption in captions], self.device)
        embedded = self.dropout(self.embed(given.data))
        for words in embedded.split(given.batch_sizes.tolist()):
            if (alive := len(words)) < len(state):
                state, memory = state[:alive], {name: x[:alive] for name, x in memory.items()}
            hidden, state = self.step(words[:, None], state, memory)
            hiddens.append(hidden[:, 0])
        packed, wanted = torch.cat(hiddens), _packed([c[1:] for c in captions], self.device).data
        loss = nn.functional.cross_entropy(self.output(self.dropout(packed)), wanted)
        return loss, nn.utils.rnn.pad_sequence(hiddens).contiguous()

    @torch.no_grad()
    def write(self, clip: Batch) -> list[str]:
        first, memory = self.begin(clip)

        def next_words(
            words: np.ndarray, state: np.ndarray, memory: Mapping[str, Any]
        ) -> tuple[np.ndarray, np.ndarray]:
            last, before = (torch.from_numpy(each).to(self.device) for each in (words, state))
            scores, after = self.next_words(last, before, dict(memory))
            return scores.cpu().numpy(), after.cpu().numpy()

        search = self.settings.described_search()
        found = beam_search(next_words, first.cpu().numpy(), memory, search)
        return [self.settings.vocabulary.decode(words) for words in found]

    def stacked(self, clips: Sequence[Tensors]) -> Batch:
        return {
            name: torch.from_numpy(np.stack([clip[name] for clip in clips])).to(self.device)
            for name in clips[0]
        }

    @torch.no_grad()
    def adopt(self, other: "Captioner[Settings]", with_reduction: bool) -> None:
        """Takes another's weights, and its rows for the words that both know."""
        theirs, numbers = other.state_dict(), other.settings.vocabulary.numbers
        words = self.settings.vocabulary.words
        own, known = zip(
            *((i, numbers[w]) for i, w in enumerate(words) if w in numbers), strict=True
        )
        for name, value in self.state_dict().items():
            if name.startswith(("embed.", "output.")):
                value[list(own)] = theirs[name][list(known)].to(value)
            elif with_reduction or not name.startswith("reduction."):
                value.copy_(theirs[name])


def _packed(captions: Sequence[Sequence[int]], device: torch.device) -> nn.utils.rnn.PackedSequence:
    return nn.utils.rnn.pack_sequence([torch.tensor(each, device=device) for each in captions])


def lstm_step(cell: nn.LSTMCell, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """On (batch, beams, ...). The state is h, then c."""
    h, c = state.chunk(2, -1)
    gates = nn.functional.linear(x, cell.weight_ih, cell.bias_ih)
    return lstm_update(gates + nn.functional.linear(h, cell.weight_hh, cell.bias_hh), c)


def lstm_update(gates: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """The gates are in torch's order."""
    i, f, g, o = gates.chunk(4, -1)
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    h = o.sigmoid() * c.tanh()
    return h, torch.cat([h, c], -1)
