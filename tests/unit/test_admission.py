"""Whose video has room, and which files have memory."""

import threading

from hypothesis import given
from hypothesis import strategies as st

from earsight_server.pipeline.state import StreamState
from earsight_server.serving.admission import HELD_SECONDS, OVERLOADED, Admission, LiveStream
from earsight_server.serving.file_memory import FileMemory
from tests.support.running import eventually

CAMERA_COST = 0.1


class Site:
    """A server with room for 8 busy cameras, on a made-up clock."""

    def __init__(self):
        self.admission, self.now, self.costs = Admission(lambda: CAMERA_COST, None), 0, {}

    def join(self, cost=1.0, video=True, **more):
        stream = LiveStream(StreamState(), video, **more)
        if video:
            stream.state.picture.show(None)
        self.admission.join(stream, self.now)
        self.costs[stream] = cost
        return stream

    def run(self, seconds):
        for _ in range(seconds):
            self.now += 1
            for stream, cost in self.costs.items():
                stream.state.clock.position += 1
                stream.state.usage.seconds += 0 if stream.state.video.paused else cost * CAMERA_COST
            self.admission.rebalance(self.now)


def shown(streams):
    return [not each.state.video.paused for each in streams]


def test_a_burst_counts_as_busy_cameras_and_still_ones_then_make_room_in_order():
    site = Site()
    streams = [site.join() for _ in range(12)]
    site.run(60)
    assert shown(streams) == [True] * 8 + [False] * 4
    site.costs |= dict.fromkeys(streams[:2], 0.05)
    site.run(180)
    assert shown(streams) == [True] * 10 + [False] * 2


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
    streams = [site.join(cost) for cost in costs]
    site.run(100)
    assert site.admission.load(site.now) <= OVERLOADED * site.admission.capacity + 1
    assert shown(streams)[0]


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
