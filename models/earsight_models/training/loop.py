"""The one training loop."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from statistics import mean
from typing import Any, Literal

import torch
from torch import Tensor, nn

from earsight_server.errors import BadSetup

from .resuming import SCORE, Phase

log = logging.getLogger(__name__)
REPORTS = 20
SAVE_SECONDS = 60
Optimiser = Literal["adamw", "muon", "adam", "adadelta"]


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    learning_rate: float
    weight_decay: float = 0.05
    # With AdamW and Muon, the rate goes through one cycle. The others keep it, and have no decay.
    optimiser: Optimiser = "adamw"
    report_every: int = 0  # In steps. Zero gives REPORTS in all.
    patience: float = math.inf  # How many reports may pass without a better score.


@dataclass
class _Record:
    step: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, Tensor] | None = None
    best_score: float = -math.inf
    stale: int = 0


def fit(
    network: nn.Module,
    losses: Callable[[int], dict[str, Tensor]],
    plan: Schedule,
    score: Callable[[], float] | None = None,
    phase: Phase | None = None,
) -> None:
    """Minimises the sum of `losses(batch size)`. Given a `score`, it keeps the weights with the
    highest. Given a `phase`, it goes on exactly where it was stopped, if the losses take all
    their randomness from torch."""
    rates = _rates(network, plan)
    kept: dict[str, Any] = {"network": network}
    for name, rate in rates.items():
        kept |= {f"{name}optimiser": rate.optimizer, f"{name}rate": rate}
    record = _Record()
    if phase and (state := phase.load()):
        for name, part in kept.items():
            part.load_state_dict(state[name])
        torch.set_rng_state(state["random"])
        record = _Record(**state["record"])
        log.info("%s: going on from step %d", phase.name, record.step)
        phase.run.draw(phase.name, record.history)
    recent: dict[str, list[float]] = defaultdict(list)
    began = saved = time.monotonic()
    every = plan.report_every or max(1, plan.steps // REPORTS)
    while record.step < plan.steps and record.stale < plan.patience:
        record.step += 1
        network.train()
        parts = losses(plan.batch)
        network.zero_grad()
        torch.stack(list(parts.values())).sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for rate in rates.values():
            rate.optimizer.step()
            rate.step()
        for name, loss in parts.items():
            recent[name].append(loss.item())
            if not math.isfinite(recent[name][-1]):
                raise BadSetup(f"training has diverged: its {name} loss is {recent[name][-1]}")
        if due := record.step % every == 0 or record.step == plan.steps:
            row = {name: mean(values) for name, values in recent.items()}
            recent.clear()
            if score:
                row[SCORE] = _judge(network, score, record)
            record.history.append({"step": record.step, **row})
            figures = ", ".join(f"{name} {value:.4f}" for name, value in row.items())
            seconds = time.monotonic() - began
            log.info("step %d/%d, %.0f s: %s", record.step, plan.steps, seconds, figures)
        if phase and (due or time.monotonic() > saved + SAVE_SECONDS):
            state = {name: part.state_dict() for name, part in kept.items()}
            phase.save(state | {"random": torch.get_rng_state(), "record": vars(record)})
            phase.run.draw(phase.name, record.history)
            saved = time.monotonic()
    if record.best:
        network.load_state_dict(record.best)
    network.eval()


def has_bf16() -> bool:
    """It is faster on a CPU that has it, and many times slower on one that has not."""
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


def _rates(network: nn.Module, plan: Schedule) -> dict[str, torch.optim.lr_scheduler.LRScheduler]:
    """Each holds its optimiser. They are named as a saved run has them."""
    rates, weights = torch.optim.lr_scheduler, list(network.parameters())
    if plan.optimiser in ("adam", "adadelta"):
        kind = torch.optim.Adam if plan.optimiser == "adam" else torch.optim.Adadelta
        return {"": rates.ConstantLR(kind(weights, plan.learning_rate), factor=1)}
    cycle = partial(
        rates.OneCycleLR, max_lr=plan.learning_rate, total_steps=plan.steps, pct_start=0.15
    )
    matrices = _hidden_matrices(network) if plan.optimiser == "muon" else []
    rest = [each for each in weights if not any(each is matrix for matrix in matrices)]
    found = {"": cycle(torch.optim.AdamW(rest, weight_decay=plan.weight_decay, fused=True))}
    if matrices:
        muon = torch.optim.Muon(
            matrices, weight_decay=plan.weight_decay, adjust_lr_fn="match_rms_adamw"
        )
        found["muon "] = cycle(muon)
    return {**found}


def _hidden_matrices(network: nn.Module) -> list[nn.Parameter]:
    """Muon does not suit the tables that have a row for each word."""
    return [
        weight
        for name, weight in network.named_parameters()
        if weight.ndim == 2 and not name.endswith(("embed.weight", "output.weight"))
    ]


def _judge(network: nn.Module, score: Callable[[], float], record: _Record) -> float:
    network.eval()
    with torch.no_grad():
        value = score()
    record.stale = 0 if value > record.best_score else record.stale + 1
    if value >= record.best_score:
        record.best, record.best_score = deepcopy(network.state_dict()), value
    return value
