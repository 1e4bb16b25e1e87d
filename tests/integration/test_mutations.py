"""Seeded mutations of our own valid messages and media, beside a stream that must lose nothing."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc
import numpy as np
import psutil
import pytest

from earsight import Ask, AudioFormat, SetVerbosity
from earsight.media import config_request, media_requests
from earsight_protos import earsight_pb2 as pb
from tests.support import media
from tests.support.running import comparable

SECONDS_EACH, MOST_MORE_MEMORY = 30, 600e6
FRAMES = [frame[::2, ::2] for frame in media.still("coffee", 1)]
SOUND = media.beeps(0.5)
PCM = AudioFormat("pcm", media.RATE)


def valid_calls():
    """Each is a method, and its messages."""
    picture = media.jpeg(FRAMES[0])
    packets = [*media.jpeg_packets(FRAMES), *media.pcm_packets(SOUND)]
    coded = media.h264_and_opus_packets(media.still("coffee", 1), SOUND)
    streams = [
        *(
            ({}, media.pieces(media.container(f, FRAMES, SOUND), 3000))
            for f in ("mpegts", "mp4", "webm")
        ),
        ({"video": "jpeg", "audio": PCM}, [*packets, Ask("Who?", picture), SetVerbosity("brief")]),
        ({"video": "h264", "audio": AudioFormat("opus"), "rotate": 90}, coded),
    ]
    calls = [
        ("Watch", [config_request(live, **options), *(r for i in items for r in media_requests(i))])
        for options, items in streams
        for live in (False, True)
    ]
    calls += [
        ("Describe", [pb.DescribeRequest(image=picture, question="Who?")]),
        ("Subscribe", [pb.SubscribeRequest(camera="a", after="1-2", filter={"words": ["a"]})]),
        ("GetFrame", [pb.GetFrameRequest(camera="a", seq="1-2")]),
    ]
    return [(method, [each.SerializeToString() for each in messages]) for method, messages in calls]


def mutated(messages, rng):
    messages = list(messages)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(messages))
        data, kind = bytearray(messages[at]), rng.randrange(7)
        # Most of a message is media, and most of what can go wrong is in its first bytes.
        place = rng.randrange(min(len(data), rng.choice([16, 600, 10**6])) or 1)
        if kind == 0:
            del data[place:]
        elif kind == 1:
            data[place : place + 4] = rng.choice(
                [b"\xff\xff\xff\xff", bytes(4), b"\x7f\xff\xff\xff"]
            )
        elif kind == 2:
            messages.insert(rng.randrange(len(messages)), messages[at])
            continue
        elif kind == 3 and len(messages) > 1:
            del messages[at]
            continue
        else:
            data[place : place + 1] = rng.randbytes(1)
        messages[at] = bytes(data)
    return messages


def is_captioned(responses):
    return any(pb.WatchResponse.FromString(each).caption.text for each in responses)


def test_left_whole_every_stream_reaches_the_captioner(server):
    with grpc.insecure_channel(server.address) as channel:
        watch = channel.stream_stream("/earsight.v1.EarsightService/Watch")
        streams = [messages for method, messages in valid_calls() if method == "Watch"]
        assert [is_captioned(watch(iter(each))) for each in streams] == [True] * 10


@pytest.mark.parametrize(
    "seeds", [range(300), pytest.param(range(300, 2000), marks=pytest.mark.slow)], ids=len
)
def test_each_mutation_gives_events_or_a_clear_error_and_a_healthy_stream_loses_nothing(
    client, server, seeds
):
    healthy = media.container("mpegts", media.still("chelsea", 4), np.tile(media.beeps(1), 4))
    wanted, calls = comparable(client.stream([healthy], live=False)), valid_calls()
    process, ended = psutil.Process(server.process.pid), threading.Event()
    memory = [process.memory_info().rss]

    def outcome(seed):
        rng = random.Random(seed)
        method, messages = rng.choice(calls)
        call = channel.stream_stream(f"/earsight.v1.EarsightService/{method}")
        responses, told = call(iter(mutated(messages, rng)), timeout=SECONDS_EACH), []
        with suppress(grpc.RpcError):
            told.extend(responses)
        memory.append(process.memory_info().rss)
        if responses.code() == grpc.StatusCode.OK:
            assert told, seed
            return "captions" if method == "Watch" and is_captioned(told) else "other events"
        assert responses.code().name in ("INVALID_ARGUMENT", "NOT_FOUND"), (
            seed,
            server.log()[-3000:],
        )
        assert len(responses.details().split()) >= 4, seed
        return "error"

    def slowly():
        *pieces, last = media.pieces(healthy, 400)
        for piece in pieces:
            ended.wait(0.1)
            yield piece
        ended.wait()
        yield last

    with grpc.insecure_channel(server.address) as channel, ThreadPoolExecutor(4) as pool:
        beside = pool.submit(comparable, client.stream(slowly(), live=False))
        try:
            outcomes = Counter(pool.map(outcome, seeds))
        finally:
            ended.set()
        assert beside.result() == wanted
    assert min(outcomes["error"], outcomes["captions"]) > len(seeds) / 5
    assert max(memory) - memory[0] < MOST_MORE_MEMORY
