"""The relational memory core (Santoro et al. 2018), gated as in Bi-RRNN."""

from typing import Literal

import torch
from torch import Tensor, nn


class RelationalMemory(nn.Module):
    """The state is (batch, 2, slots, width): the memory M, then the hidden rows H."""

    def __init__(self, inputs: int, slots: int, width: int, heads: int = 2) -> None:
        super().__init__()
        self.heads = heads
        self.state_shape = (2, slots, width)
        self.identity = nn.Parameter(torch.randn(slots, width) / 2)  # Tells empty slots apart.
        self.project = nn.Linear(inputs, width)
        self.qkv = nn.Linear(width, 3 * width)
        self.norm = nn.LayerNorm(width)
        self.g = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.gates_from_input = nn.Linear(inputs, 3 * width)
        self.gates_from_hidden = nn.Linear(width, 3 * width, bias=False)

    def forward(self, x: Tensor, state: Tensor) -> Tensor:
        memory, hidden = state.unbind(1)  # (batch, slots, width)
        rows = torch.cat([memory + self.identity, self.project(x)[:, None]], 1)
        # With so few rows, broadcasting beats a batch of matrix products.
        q, k, v = self.qkv(rows).unflatten(2, (3, self.heads, -1)).unbind(2)
        scores = (q[:, :-1, None] * k[:, None]).sum(4, True)  # (batch, slots, rows, heads, 1)
        weights = (scores * k.shape[3] ** -0.5).softmax(2)
        attended = self.norm(rows[:, :-1] + (weights * v[:, None]).sum(2).flatten(2))  # M'

        gates = self.gates_from_input(x)[:, None] + self.gates_from_hidden(hidden)
        f, i, o = gates.sigmoid().chunk(3, 2)
        memory = f * memory + i * self.g(attended).tanh()
        return torch.stack([memory, o * memory.tanh()], 1)


class LstmMemory(nn.Module):
    """An LSTM with the same state, to compare the relational cell with."""

    def __init__(self, inputs: int, slots: int, width: int) -> None:
        super().__init__()
        self.state_shape = (2, slots, width)
        self.lstm = nn.LSTMCell(inputs, slots * width)

    def forward(self, x: Tensor, state: Tensor) -> Tensor:
        memory, hidden = state.flatten(2).unbind(1)
        hidden, memory = self.lstm(x, (hidden, memory))
        return torch.stack([memory, hidden], 1).view_as(state)


Cell = Literal["relational", "lstm"]
CELLS: dict[Cell, type[RelationalMemory | LstmMemory]] = {
    "relational": RelationalMemory,
    "lstm": LstmMemory,
}
