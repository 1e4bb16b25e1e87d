"""A small captioner writes while the VLM is behind, and a whole picture is seen only once."""

import asyncio
from contextlib import closing, contextmanager

import av
import numpy as np
import pytest

from earsight import Caption
from earsight_export.bundle.publish import amend
from earsight_protos.bundle_pb2 import ClipCaptioner
from earsight_server.inference.features import EMBEDDING
from earsight_server.inference.image_text import ImageText
from earsight_server.inference.registry import load_engine
from earsight_server.inference.small_captioners.stand_in import stand_in_name
from earsight_server.inference.vlm.model import CaptionRequest
from earsight_server.inference.vlm.shared import SharedVlm
from earsight_server.media.box import WHOLE
from earsight_server.media.picture import Picture
from earsight_server.pipeline.stream import run_file
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device
from earsight_server.runtime.scheduler import Priority
from tests.integration.test_pipeline import stall
from tests.support import media
from tests.support.engines import client_of
from tests.support.gate import Gate
from tests.support.running import captions
from tests.support.tiny_graphs import SUBJECTS, save_graph
from tests.support.tiny_witnesses import SIDE, WORDS

SAID = [*WORDS, "<start>", "<end>", "a"]


def add_captioner(folder, manifest):
    """It names what the tiny image-text model sees, but takes a cup for a dog."""
    size, start, end, article = len(SAID), *range(len(WORDS), len(SAID))
    lean = np.eye(len(WORDS), size)
    lean[WORDS.index("cup")] = lean[WORDS.index("dog")]
    following = np.full((size, size), -20.0)
    following[start, article] = following[article, :start] = following[:start, end] = -2
    clip = f"""(float[batch, 2, {len(WORDS)}] appearance) => (float[batch, {size}] first_state) {{
        most = ReduceMax<keepdims = 0>(appearance, frames)
        first_state = MatMul(most, lean)
    }}"""
    word = f"""(int64[batch, beams] words, float[batch, beams, {size}] state)
        => (float[batch, beams, {size}] scores, float[batch, beams, {size}] next_state) {{
        grammar = Gather(following, words)
        scores = Add(grammar, state)
        next_state = Identity(state)
    }}"""
    (folder / "said.txt").write_text("\n".join(SAID))
    manifest.clip_captioners.append(
        ClipCaptioner(
            name="adl",
            features={"step": 0.5, "appearance": {"name": EMBEDDING, "size": SIDE}},
            frames=2,
            clip_graph=save_graph(folder / "clip.onnx", clip, frames=[1], lean=lean),
            word_graph=save_graph(folder / "word.onnx", word, following=following),
            vocabulary="said.txt",
            search={"start": start, "end": end, "beams": 2, "max_words": 4},
        )
    )


@pytest.fixture
def engine(own_models):
    amend(own_models, add_captioner)
    with closing(load_engine(Bundle.open(own_models), Device())) as loaded:
        yield loaded


@contextmanager
def behind(engine):
    """Other streams' captions wait for the VLM, and would take it three seconds."""
    shared = engine.model(SharedVlm)
    shared.runner.cost, size = 1, shared.default.size
    request = CaptionRequest(shared.default, np.zeros((size, size, 3), np.uint8))
    with Gate() as gate:
        stall(shared.runner, gate)
        for _ in range(3):
            shared.runner.submit(request, Priority.LIVE)
        yield


def told(engine, subject):
    async def events():
        packets = media.jpeg_packets(media.still(subject, 2))
        async with client_of(engine) as client, asyncio.timeout(60):
            return [each async for each in client.stream(packets, live=True, video="jpeg")]

    return [(e.text, e.captioner) for e in asyncio.run(events()) if isinstance(e, Caption)]


def passes(engine):
    return engine.metrics.items.labels("image")._value.get()


def test_it_writes_only_while_the_vlm_is_behind_and_both_tellings_say_so(engine):
    assert told(engine, "chelsea") == [(SUBJECTS["chelsea"].caption, "")] * 2
    with behind(engine):
        assert told(engine, "chelsea") == [("A cat.", "adl")] * 2


def test_what_it_writes_is_checked(engine):
    with behind(engine):
        assert told(engine, "coffee") == [("A cup is in view.", "adl")] * 2


def test_a_file_waits_for_the_vlm(engine):
    async def events():
        content = media.container("mp4", media.still("chelsea", 2))
        runner = engine.model(SharedVlm).runner
        async with client_of(engine) as client, asyncio.timeout(60):

            async def all_told():
                return [each async for each in client.stream([content], live=False)]

            with behind(engine):
                task = asyncio.create_task(all_told())
                await asyncio.sleep(0)
                while not task.done() and len(runner._items) <= 3:
                    await asyncio.sleep(0.01)
            return await task

    [caption] = captions(asyncio.run(events()))
    assert (caption.text, caption.captioner) == (SUBJECTS["chelsea"].caption, "")


def test_a_users_own_or_an_older_captioner_never_stands_in(engine):
    manifest = engine.manifest
    [model] = manifest.clip_captioners
    assert stand_in_name(manifest) == "adl"
    model.custom = True
    assert stand_in_name(manifest) == ""
    model.custom, model.features.appearance.name = False, "inception_v4.tf_in1k@299"
    assert stand_in_name(manifest) == ""


def test_a_still_event_takes_one_pass_for_both_its_captions_and_their_checks(engine, tmp_path):
    (path := tmp_path / "cat.mp4").write_bytes(media.container("mp4", media.still("chelsea", 4)))
    said = [each.caption.text for each in run_file(engine, path, "adl") if each.HasField("caption")]
    assert (said, passes(engine)) == (["A cat."] * 2, 1)


def test_a_pictures_vector_is_never_given_to_a_later_one(engine):
    model = engine.model(ImageText)
    for name, word in [("chelsea", "cat"), ("coffee", "cup")] * 3:
        picture = Picture(av.VideoFrame.from_ndarray(media.photo(name)))
        vectors = model.see([picture.rgb(SIDE), picture.crop(WHOLE, SIDE)], Priority.LIVE)
        assert [WORDS[each.argmax()] for each in vectors] == [word] * 2
    assert passes(engine) == 6
