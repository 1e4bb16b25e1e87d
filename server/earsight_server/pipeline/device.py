"""Where a graph runs, and how much of that device it may take."""

import os
from dataclasses import dataclass, replace
from typing import Self

GB = 10**9
DEFAULT_GPU_GB = 4.0
CUDA_OVERHEAD = 0.9 * GB  # Of a cap: the context, the libraries' handles, and the KV caches.
CUDA_BUCKETS = (1, 2, 4, 8, 16)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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

    def share(self, memory: float) -> Self:
        return replace(self, memory=self.memory * memory)

    def for_precision(self, precision: str) -> "Device":
        """CUDA would only imitate an int8 graph's arithmetic."""
        return Device(threads=self.threads) if precision == "int8" and self.name != "cpu" else self

    def padded(self, count: int) -> list[int]:
        """Which item fills each row of the batch that runs `count` items."""
        size = next((bucket for bucket in self.buckets if bucket >= count), count)
        return [min(row, count - 1) for row in range(size)]
