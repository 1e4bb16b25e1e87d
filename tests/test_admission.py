"""Whose video has room, and which files have memory."""

import threading

from hypothesis import given
from hypothesis import strategies as st

from earsight_server.admission import HELD_SECONDS, OVERLOADED, Admission, Tenant
from earsight_server.file_memory import FileMemory
from earsight_server.pipeline.outlet import Present
from running import eventually

CAMERA_COST = 0.1


class Site:
    """A server with room for 8 busy cameras, on a made-up clock."""

    def __init__(self):
        self.admission, self.now, self.costs = Admission(lambda: CAMERA_COST, None), 0, {}

    def join(self, cost=1.0, video=True, **more):
        tenant = Tenant(Present(has_video=video), video, **more)
        self.admission.join(tenant, self.now)
        self.costs[tenant] = cost
        return tenant

    def run(self, seconds):
        for _ in range(seconds):
            self.now += 1
            for tenant, cost in self.costs.items():
                tenant.present.position += 1
                tenant.present.work += 0 if tenant.present.video_paused else cost * CAMERA_COST
            self.admission.rebalance(self.now)


def shown(tenants):
    return [not each.present.video_paused for each in tenants]


def test_a_burst_counts_as_busy_cameras_and_still_ones_then_make_room_in_order():
    site = Site()
    tenants = [site.join() for _ in range(12)]
    site.run(60)
    assert shown(tenants) == [True] * 8 + [False] * 4
    site.costs |= dict.fromkeys(tenants[:2], 0.05)
    site.run(180)
    assert shown(tenants) == [True] * 10 + [False] * 2


def test_video_gives_way_to_microphones_and_comes_back():
    site = Site()
    cameras = [site.join() for _ in range(8)]
    microphones = [site.join(0.05, video=False) for _ in range(120)]
    site.run(5)
    assert (shown(cameras), all(shown(microphones))) == ([True] * 4 + [False] * 4, True)
    for each in microphones:
        site.admission.leave(each, may_return=False)
    site.run(1)
    assert all(shown(cameras))


def test_one_flood_leaves_room():
    site = Site()
    site.join(cost=60)
    site.run(300)
    assert sum(shown([site.join() for _ in range(8)])) == 4


def test_cameras_that_are_offline_take_no_room_and_are_never_paused():
    site = Site()
    cameras = [site.join(pinned=True) for _ in range(12)]
    site.costs.clear()
    wearer = site.join()
    assert shown([*cameras, wearer]) == [True] * 12 + [False]
    site.run(4)
    assert shown([wearer]) == [True]


def test_a_place_is_held_for_a_while_for_one_who_can_come_back():
    site = Site()
    first, second, *_ = site.join(key="a"), site.join(key="b"), *(site.join() for _ in range(6))
    waiting = site.join()
    for each in (first, second):
        del site.costs[each]
        site.admission.leave(each, may_return=True)
    site.run(6)
    assert shown([site.join(key="a"), waiting]) == [True, False]
    site.run(round(HELD_SECONDS))
    assert shown([waiting]) == [True]


@given(st.lists(st.floats(0.05, 3), min_size=1, max_size=30))
def test_the_load_settles_within_its_bound(costs):
    site = Site()
    tenants = [site.join(cost) for cost in costs]
    site.run(100)
    assert site.admission.load(site.now) <= OVERLOADED * site.admission.capacity + 1
    assert shown(tenants)[0]


def test_large_files_wait_their_turn_and_small_ones_go_by():
    memory, running = FileMemory(), []

    def run(name, pixels):
        memory.reserve(name, pixels, lambda: None)
        running.append(name)

    for name in "ab":
        run(name, 3840 * 2160)
    (third := threading.Thread(target=run, args=["c", 3840 * 2160])).start()
    run("small", 1280 * 720)
    third.join(0.3)
    assert running == ["a", "b", "small"]
    memory.release("a")
    eventually(lambda: running[-1] == "c")
