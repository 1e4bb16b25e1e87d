"""The relational memory core (Santoro et al. 2018), gated as in Bi-RRNN."""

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
        q, k, v = self.qkv(rows).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        weights = (q[:, :, :-1] @ k.transpose(2, 3) * k.shape[3] ** -0.5).softmax(3)
        attended = self.norm(rows[:, :-1] + (weights @ v).transpose(1, 2).flatten(2))  # M'

        gates = self.gates_from_input(x)[:, None] + self.gates_from_hidden(hidden)
        f, i, o = gates.sigmoid().chunk(3, 2)
        memory = f * memory + i * self.g(attended).tanh()
        return torch.stack([memory, o * memory.tanh()], 1)
