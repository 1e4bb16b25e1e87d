"""Captions and descriptions, from a captioner that is wrong about what it sees."""

import json
import shutil
from contextlib import closing

import av
import numpy as np
import pytest

from benchmarks.support.objects import lazy_engine
from earsight import Answer, Ask, Caption, Client, Packet
from earsight_export.bundle.publish import amend
from earsight_server.inference.sentence import is_peopled
from earsight_server.media.stills import still
from earsight_server.pipeline.grounding.lexicon import known_texts
from earsight_server.pipeline.questions.answering import answer
from earsight_server.pipeline.questions.inquiry import Inquiry
from earsight_server.runtime.scheduler import Asker
from tests.support import media
from tests.support.running import Server, in_process
from tests.support.tiny_witnesses import WORDS

# Of the tiny VLM's words: the cat becomes a dog, a coat a car, and two others alarming.
SLIPS = {" cat": " dog", " pad": " explosion", " flag": " gun", " coat": " car"}


def mistake(graphs, manifest):
    path = graphs / manifest.captioners[0].tokenizer
    text = path.read_text()
    for right, wrong in SLIPS.items():
        assert f'"{right}"' in text
        text = text.replace(f'"{right}"', f'"{wrong}"')
    path.write_text(text)


@pytest.fixture(scope="module")
def mistaken(models, tmp_path_factory):
    folder = shutil.copytree(models, tmp_path_factory.mktemp("mistaken") / "bundle")
    amend(folder, mistake)
    return folder


@pytest.fixture(scope="module")
def mistaken_client(mistaken):
    with Server(mistaken, "--capacity=0") as server, Client(server.address) as client:
        yield client


def told(client, folder, name, **options):
    (path := folder / "a.mp4").write_bytes(media.container("mp4", media.still(name, 4)))
    return {each.text for each in client.watch(path, **options) if isinstance(each, Caption)}


def test_a_false_subject_gives_way_to_what_both_witnesses_see(mistaken_client, tmp_path):
    assert told(mistaken_client, tmp_path, "chelsea") == {"A cat is in view."}


def test_harm_that_is_not_plain_to_see_is_cut(mistaken_client, tmp_path):
    assert told(mistaken_client, tmp_path, "rocket") == {"A rocket stands."}


def test_the_stock_model_is_not_checked(mistaken_client, tmp_path):
    [text] = told(mistaken_client, tmp_path, "chelsea", captioner="vlm-stock")
    assert "dog" in text


def test_every_sentence_of_a_description_is_checked(mistaken_client):
    cat, woman, man = (
        mistaken_client.describe(media.jpeg(media.photo(name))).text
        for name in ("chelsea", "astronaut", "camera")
    )
    assert cat.startswith("A cat is in view.")
    assert woman == "A woman in an orange space suit. She smiles."
    assert man == "A man looks through a camera."


def test_no_word_of_a_sentence_is_told_before_it_has_been_checked(mistaken_client):
    items = [Packet("video", 0, media.jpeg(media.photo("astronaut"))), Ask()]
    events = mistaken_client.stream(items, live=False, video="jpeg", verbosity="quiet")
    first, whole = (
        "A woman in an orange space suit.",
        "A woman in an orange space suit. She smiles.",
    )
    assert [each.text for each in events if isinstance(each, Answer)] == [first, whole, whole]


def test_a_bundle_without_a_detector_gives_its_captions_unchecked(own_models, tmp_path):
    amend(own_models, mistake)
    amend(own_models, lambda _, manifest: manifest.ClearField("detector"))
    with Server(own_models, "--capacity=0") as server, Client(server.address) as client:
        assert told(client, tmp_path, "chelsea") == {"A dog looks at the camera."}
        assert client.describe(media.jpeg(media.photo("chelsea"))).text.startswith("A dog looks")


@pytest.mark.parametrize("is_stored", [True, False])
def test_an_action_is_checked_if_the_bundle_stores_the_lexicon(own_models, is_stored):
    def change(graphs, manifest):
        path = graphs / manifest.captioners[0].tokenizer
        path.write_text(path.read_text().replace('" smiles"', '" skiing"'))
        texts = known_texts() if is_stored else known_texts()[:-1]
        vectors = np.float32([[f" {word}." in text for word in WORDS] for text in texts])
        np.savez(graphs / manifest.image_text.vocabulary, texts=texts, vectors=vectors)

    amend(own_models, change)
    inquiry = Inquiry(still(media.jpeg(media.photo("astronaut"))))
    with closing(lazy_engine(own_models)) as engine:
        reply, _ = answer(engine, inquiry, Asker())
    assert reply.text == "A woman in an orange space suit." + " She skiing." * (not is_stored)


def test_captions_are_scored_with_and_without_the_check(mistaken, tmp_path):
    (tmp_path / "cat.jpg").write_bytes(media.jpeg(media.photo("chelsea")))
    row = {"file": "cat.jpg", "boxes": [["cat", 0.5, 0.5, 1, 1]], "captions": ["A cat."]}
    (stills := tmp_path / "stills.jsonl").write_text(json.dumps(row))
    (names := tmp_path / "names").write_text("cat\ndog\n")
    flags = ["--stills", stills, "--synonyms", names, "--models", mistaken]
    scores = in_process("eval", "truthfulness", *flags)
    assert [scores[name]["absent_object"] for name in ("unchecked", "checked")] == [100, 0]
    assert [scores[name]["true_object"] for name in ("unchecked", "checked")] == [0, 100]


def test_the_real_models_put_nobody_in_an_empty_room_and_no_car_on_empty_tarmac(full_client, data):
    def described(path, at):
        with av.open(str(data / "media" / path)) as video:
            frame = next(frame for frame in video.decode(video=0) if frame.time >= at)
        return full_client.describe(media.jpeg(frame.to_ndarray(format="rgb24"))).text

    assert " car" in described("car-detection.mp4", 7)
    assert " car" not in described("car-detection.mp4", 29.5)
    assert not is_peopled(described("one-by-one-person-detection.mp4", 1))
