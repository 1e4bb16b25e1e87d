"""Decides whether there is room for another stream. Plain policy: the time is passed in.

Work is in seconds of the whole machine. A new stream is taken for a busy camera, and its own cost
takes over within a minute, so many more still views are admitted than busy ones.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .pipeline.errors import Busy
from .pipeline.outlet import Present

FULL = 0.8  # Past this share of the machine, queues and so delays grow quickly.
MEMORY_SECONDS = 30.0
SOUND_ONLY = 0.05  # Of a busy camera's cost.
NO_VIDEO_AFTER = 2.0
MOST_FOR_ONE = 0.5  # Of the capacity. A client that sends too fast must not shut all others out.


@dataclass(eq=False)
class _Tenant:
    present: Present
    cost: float  # In busy cameras.
    time: float
    work: float = 0.0


class Admission:
    def __init__(self, camera_cost: Callable[[], float], capacity: float | None) -> None:
        """`capacity` is in busy cameras. None works it out from their cost, and 0 admits all."""
        self._camera_cost, self._capacity = camera_cost, capacity
        self._tenants: set[_Tenant] = set()

    @property
    def capacity(self) -> float:
        if self._capacity is None:
            return max(1, round(FULL / self._camera_cost()))
        return self._capacity or math.inf

    def load(self, now: float) -> float:
        """In busy cameras."""
        for tenant in self._tenants:
            present, seconds = tenant.present, now - tenant.time
            if seconds >= 1:
                cost = (present.work - tenant.work) / seconds / self._camera_cost()
                cost = min(max(cost, SOUND_ONLY), max(1, MOST_FOR_ONE * self.capacity))
                tenant.cost = cost + (tenant.cost - cost) * math.exp(-seconds / MEMORY_SECONDS)
                tenant.time, tenant.work = now, present.work
            if present.seen_at == -math.inf and present.position > NO_VIDEO_AFTER:
                tenant.cost = SOUND_ONLY
        return sum(tenant.cost for tenant in self._tenants)

    def require_room(self, now: float, video: bool) -> None:
        if self._tenants and self.load(now) + (1 if video else SOUND_ONLY) / 2 > self.capacity:
            raise Busy("the server is at its capacity")

    @contextmanager
    def counting(self, now: float, present: Present, video: bool) -> Iterator[None]:
        self._tenants.add(tenant := _Tenant(present, 1 if video else SOUND_ONLY, now))
        try:
            yield
        finally:
            self._tenants.remove(tenant)
