"""The real speech model."""

import json
import re
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from benchmarks.support.objects import lazy_engine
from earsight_export.bundle.build import Recipe, choose_speech
from earsight_export.onnx.parity import SAMPLE_WORDS
from earsight_models.sound import synthesis
from earsight_server.config.tuning import TUNING
from earsight_server.inference.speech.shared import SharedWhisper
from earsight_server.inference.speech.transcript import Said, SpeechRequest, text_of
from earsight_server.media.audio import read_audio
from earsight_server.pipeline.speech.belief import is_believed
from earsight_server.pipeline.speech.recording import speech_in
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.scheduler import Priority
from tests.support import household, media
from tests.support.running import earsight
from tests.support.tiny_speech import spoken


@pytest.fixture(scope="module")
def engine(full_models):
    with closing(lazy_engine(full_models)) as loaded:
        yield loaded


def words_in(text):
    return re.findall(r"\w+", text.lower())


def finals(engine, samples):
    whole = np.frombuffer(media.pcm(samples), "<i2")
    return [each for each in speech_in(engine, whole, media.RATE, "", TUNING.speech) if each.final]


@pytest.mark.parametrize("gain", [1, 0.03])
def test_the_sample_has_its_words_at_their_time_and_none_for_its_alarm(engine, gain):
    said = finals(engine, gain * read_audio(media.SAMPLE))
    assert words_in(" ".join(each.text for each in said)) == words_in(SAMPLE_WORDS)
    assert {each.language for each in said} == {"en"}
    assert [said[0].start, said[-1].end] == pytest.approx([1, 4.8], abs=0.15)


def test_what_was_said_before_is_not_written_again(engine):
    voice, write = (
        spoken(SAMPLE_WORDS),
        partial(engine.model(SharedWhisper).write, priority=Priority.LIVE),
    )
    words = write(SpeechRequest(voice)).words
    [index] = (n for n, word in enumerate(words) if word.text == " and")
    cut = round((words[index].time - 0.1) * media.RATE)
    rest = write(SpeechRequest(voice[cut:], "", "en", Said(voice[:cut], text_of(words[:index]))))
    assert words_in(text_of(rest.words)) == words_in(text_of(words[index:]))


def test_noise_has_no_words_even_if_the_sound_model_takes_it_for_speech(engine):
    rng = np.random.default_rng(0)
    write = partial(engine.model(SharedWhisper).write, priority=Priority.LIVE)
    noises = [media.silence(2), media.beeps(3), media.rumble(3), synthesis.machine(rng, 3)]
    for samples in [*noises, household.recording(["Doorbell", "thud"], 0)]:
        assert not is_believed(write(SpeechRequest(samples)), 1.0, TUNING.speech)


def test_real_speech_as_one_stream_has_few_wrong_words(full_models, data, tmp_path):
    rows = [*map(json.loads, (data / "speech/index.jsonl").read_text().splitlines())][1:10:2]
    lines = (json.dumps(row | {"file": str(data / "speech" / row["file"])}) for row in rows)
    (index := tmp_path / "index.jsonl").write_text("\n".join(lines))
    result = earsight("eval", "speech", "--index", index, "--models", full_models)
    assert json.loads(result.stdout)["word_errors"] < 0.1


@pytest.mark.slow
def test_another_size_replaces_only_the_speech_model_and_is_kept(own_models):
    before = Bundle.open(own_models).manifest
    assert choose_speech(Recipe("cpu"), Bundle.open(own_models)) == "openai/whisper-base"
    result = earsight("export", "--whisper", "tiny", "--models", own_models)
    assert result.returncode == 0, result.stderr
    with closing(lazy_engine(own_models)) as engine:
        assert choose_speech(Recipe("cpu"), engine.bundle) == "openai/whisper-tiny"
        assert engine.manifest.captioners == before.captioners
        assert "coffee" in finals(engine, read_audio(media.SAMPLE, 6))[-1].text
