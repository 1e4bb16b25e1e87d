"""Where a graph runs, and how much of that device it may take."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from earsight_server.errors import BadSetup

from .cpu_quota import cpu_quota

GB = 10**9
DEFAULT_GPU_GB = 4.0
CUDA_OVERHEAD = 0.9 * GB  # Of a cap: the context, the libraries' handles, and the KV caches.
CUDA_BUCKETS = (1, 2, 4, 8, 16)
LEAST_SPARE = 0.3 * GB  # Beyond the weights: activations and cuDNN's workspaces, for one item.
AMPLE_SPARE = 0.5 * GB  # For each whole share: with this, no graph is short of a workspace.


def usable_cores() -> int:
    """Those that this process may run on, or as many as its container has the time of."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, cpu_quota()))


class Claim(NamedTuple):
    """What a model asks of a device's memory."""

    weights: int  # In bytes.
    share: float  # Of what all the weights leave, in proportion to the other claims' shares.


@dataclass(frozen=True)
class Device:
    name: str = "cpu"
    threads: int = 1
    memory: float = DEFAULT_GPU_GB * GB - CUDA_OVERHEAD  # For graphs on a GPU, in bytes.
    # The batch sizes that are warmed up, and that others are padded to. With none, any size runs.
    buckets: tuple[int, ...] = ()

    @classmethod
    def named(cls, name: str, threads: int, gpu_gb: float = DEFAULT_GPU_GB) -> Self:
        buckets = CUDA_BUCKETS if name == "cuda" else ()
        return cls(name, threads, gpu_gb * GB - CUDA_OVERHEAD, buckets)

    @property
    def batch(self) -> int:
        """How many items a large graph takes at once. On a CPU, more would be no cheaper."""
        return max(self.buckets, default=1)

    def has_ample_room(self, claims: Sequence[Claim]) -> bool:
        needed = sum(claim.weights + AMPLE_SPARE * claim.share for claim in claims)
        return self.name != "cuda" or needed <= self.memory

    def require_room(self, claims: Sequence[Claim]) -> None:
        needed = sum(claim.weights for claim in claims) + LEAST_SPARE
        if self.name == "cuda" and needed > self.memory:
            least = math.ceil(10 * (needed + CUDA_OVERHEAD) / GB) / 10
            raise BadSetup(f"the bundle's models need a `gpu_memory` of at least {least}")

    def divided(self, claims: Sequence[Claim]) -> list[Self]:
        """A graph's limit counts its weights, so each claim gets those before any is shared."""
        spare = max(self.memory - sum(claim.weights for claim in claims), 0)
        shares = sum(claim.share for claim in claims)
        return [replace(self, memory=each.weights + spare * each.share / shares) for each in claims]

    def for_precision(self, precision: str) -> "Device":
        """CUDA would only imitate an int8 graph's arithmetic."""
        return Device(threads=self.threads) if precision == "int8" and self.name != "cpu" else self

    def padded(self, count: int) -> list[int]:
        """Which item fills each row of the batch that runs `count` items."""
        size = next((bucket for bucket in self.buckets if bucket >= count), count)
        return [min(row, count - 1) for row in range(size)]
