"""The one training loop."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

log = logging.getLogger(__name__)
REPORTS = 20


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    learning_rate: float
    weight_decay: float = 0.05


def fit(network: nn.Module, losses: Callable[[int], dict[str, Tensor]], plan: Schedule) -> None:
    """Minimises the sum of `losses(batch size)` by AdamW, over one cycle of the learning rate."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=plan.weight_decay, fused=True)
    rate = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, plan.learning_rate, total_steps=plan.steps, pct_start=0.15
    )
    recent: dict[str, list[float]] = defaultdict(list)
    began = time.monotonic()
    network.train()
    for step in range(1, plan.steps + 1):
        parts = losses(plan.batch)
        optimiser.zero_grad()
        torch.stack(list(parts.values())).sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        rate.step()
        for name, loss in parts.items():
            recent[name].append(loss.item())
        if step % max(1, plan.steps // REPORTS) == 0:
            means = ", ".join(f"{name} {sum(v) / len(v):.4f}" for name, v in recent.items())
            log.info("step %d/%d, %.0f s: %s", step, plan.steps, time.monotonic() - began, means)
            recent.clear()
    network.eval()
