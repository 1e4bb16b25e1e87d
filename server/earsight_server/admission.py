"""Decides which live streams have room for their video. Plain policy: the time is passed in.

Hearing is cheap and may save a life, so no stream is refused: past the capacity, video is paused.
Work is in seconds of the whole machine. A new stream is taken for a busy camera, and its own cost
takes over within a minute, so there is room for many more still views than busy ones.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from .pipeline.outlet import Present

FULL = 0.8  # Past this share of the machine, queues and so delays grow quickly.
MEMORY_SECONDS = 30.0
SOUND_ONLY = 0.05  # Of a busy camera's cost.
NO_VIDEO_AFTER = 2.0
MOST_FOR_ONE = 0.5  # Of the capacity. A client that sends too fast must not shut all others out.
OVERLOADED = 1.25  # Of the capacity. The gap keeps video from being paused and resumed by turns.
IDLE_SECONDS = 3.0  # A stream that has been silent this long, as a dead one is, takes no room,
HELD_SECONDS = 20.0  # or this long if it has a key to come back with.


@dataclass(eq=False)
class Tenant:
    present: Present
    video: bool
    key: str = ""
    pinned: bool = False  # A configured camera, whose video is never paused.
    cost: float = 0.0  # In busy cameras.
    measured: float = 0.0
    active: float = 0.0  # When its media last moved on.
    position: float = 0.0
    work: float = 0.0
    gone: bool = False


class Admission:
    def __init__(self, camera_cost: Callable[[], float], capacity: float | None) -> None:
        """`capacity` is in busy cameras. None works it out from their cost, and 0 has no limit."""
        self._camera_cost, self._capacity = camera_cost, capacity
        self._tenants: list[Tenant] = []  # The longest here comes first.

    @property
    def capacity(self) -> float:
        if self._capacity is None:
            return max(1, round(FULL / self._camera_cost()))
        return self._capacity or math.inf

    @property
    def paused(self) -> int:
        return sum(
            t.present.video_paused and t.present.has_video and not t.gone for t in self._tenants
        )

    def load(self, now: float) -> float:
        """In busy cameras."""
        for tenant in self._tenants:
            self._measure(tenant, now)
        self._tenants = [each for each in self._tenants if not each.gone or _counts(each, now)]
        return sum(each.cost for each in self._tenants if _counts(each, now))

    def has_room(self, now: float, video: bool) -> bool:
        load = self.load(now)
        return not load or load + (1 if video else SOUND_ONLY) / 2 <= self.capacity

    def join(self, tenant: Tenant, now: float) -> None:
        self.load(now)
        tenant.measured = tenant.active = now
        if old := next(
            (each for each in self._tenants if each.key and each.key == tenant.key), None
        ):
            self._tenants[self._tenants.index(old)] = tenant
            tenant.cost, tenant.present.video_paused = old.cost, old.present.video_paused
            if old.video == tenant.video:
                return
            self._tenants.remove(tenant)
        self.rebalance(now)  # Those who wait come first.
        shown = tenant.video and (tenant.pinned or self.has_room(now, video=True))
        tenant.cost, tenant.present.video_paused = 1 if shown else SOUND_ONLY, tenant.video > shown
        self._tenants.append(tenant)

    def leave(self, tenant: Tenant, may_return: bool) -> None:
        if tenant.key and may_return:
            tenant.gone = True
        elif tenant in self._tenants:
            self._tenants.remove(tenant)

    def rebalance(self, now: float) -> None:
        """The newest stream's video is the first to go, and the last to come back."""
        load = self.load(now)
        movable = [
            t for t in self._tenants if t.video and not (t.pinned or t.gone) and _counts(t, now)
        ]
        for tenant in reversed(movable[1:]):
            if load > OVERLOADED * self.capacity + 1 and not tenant.present.video_paused:
                load -= tenant.cost - SOUND_ONLY
                tenant.cost, tenant.present.video_paused = SOUND_ONLY, True
        for tenant in movable:
            others = load - tenant.cost
            if tenant.present.video_paused and (
                others < SOUND_ONLY or others + 0.5 <= self.capacity
            ):
                tenant.cost, tenant.present.video_paused, load = 1, False, others + 1

    def _measure(self, tenant: Tenant, now: float) -> None:
        present, seconds = tenant.present, now - tenant.measured
        if present.position != tenant.position:
            tenant.position, tenant.active = present.position, now
        if seconds >= 1:
            cost = (present.work - tenant.work) / seconds / self._camera_cost()
            cost = min(max(cost, SOUND_ONLY), max(1, MOST_FOR_ONE * self.capacity))
            if now - tenant.active < IDLE_SECONDS:
                tenant.cost = cost + (tenant.cost - cost) * math.exp(-seconds / MEMORY_SECONDS)
            tenant.measured, tenant.work = now, present.work
        if not present.has_video and present.position > NO_VIDEO_AFTER:
            tenant.cost = SOUND_ONLY


def _counts(tenant: Tenant, now: float) -> bool:
    return now - tenant.active < (HELD_SECONDS if tenant.key else IDLE_SECONDS)
