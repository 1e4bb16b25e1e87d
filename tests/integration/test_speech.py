"""Speech, from frames and recordings to events, through the tiny bundle's real graphs."""

from contextlib import closing

import av
import grpc
import numpy as np
import pytest

from benchmarks.support.objects import lazy_engine
from earsight import EarsightError, Speech
from earsight_export.bundle.publish import amend
from earsight_export.onnx.parity import SAMPLE_WORDS
from earsight_protos import earsight_pb2 as pb
from earsight_server.errors import BadInput
from earsight_server.events.emitter import Emitter
from earsight_server.inference.speech.shared import SharedWhisper
from earsight_server.media.decode import TimedFrame
from earsight_server.pipeline.audio.track import AudioTrack
from earsight_server.pipeline.ready import ready_for
from earsight_server.pipeline.speech import track as speech_track
from earsight_server.pipeline.speech.recording import transcribe
from earsight_server.pipeline.state import StreamState
from earsight_server.pipeline.track import StreamContext
from tests.support import household, media
from tests.support.gate import Gate
from tests.support.running import eventually
from tests.support.tiny_speech import LOOP, TEXTS, spoken

QUESTION, FRENCH = "Who is it?", "Où est le chat ?"


@pytest.fixture(scope="module")
def engine(models):
    with closing(lazy_engine(models)) as loaded:
        yield loaded


def between_pauses(*sounds):
    return np.concatenate([media.silence(1), *(np.r_[each, media.silence(1.5)] for each in sounds)])


def frames(samples, start=0.0, size=320):
    for first in range(0, len(samples), size):
        piece = np.asarray(samples[None, first : first + size], np.float32)
        frame = av.AudioFrame.from_ndarray(piece, "flt", "mono")
        frame.sample_rate = media.RATE
        yield TimedFrame(start + first / media.RATE, frame.samples / media.RATE, frame)


class Heard:
    """A speech track, and what it has told, with the stream's time at each telling."""

    def __init__(self, engine, live=False, language=""):
        self.state, self.told, self.now = StreamState(), [], 0.0
        emitter = Emitter("", live, self._keep, engine.metrics, self.state.clock)
        config = pb.StreamConfig(speech={"language": language})
        self.context = StreamContext(engine, config, emitter, self.state)
        self.track = speech_track.SpeechTrack(self.context)

    def _keep(self, response, _):
        self.told.append((self.now, getattr(response, response.WhichOneof("event"))))

    def add(self, timed_frames, *others):
        for each in timed_frames:
            self.now = each.time
            for track in (*others, self.track):
                track.add(each)
        return self

    def finish(self):
        self.track.finish()
        self.track.abandon()
        return [each for _, each in self.told if isinstance(each, pb.Speech)]


def said(events):
    return [each.text for each in events if each.final]


def asked(engine, samples, rate=media.RATE, language=""):
    request = pb.TranscribeRequest(pcm=media.pcm(samples), sample_rate=rate, language=language)
    response = transcribe(engine, request)
    return response.text, response.language


def test_an_utterance_is_told_as_it_begins_and_after_its_pause(engine):
    heard = Heard(engine).add(frames(between_pauses(spoken(QUESTION), spoken(FRENCH))))
    (began, opening), (ended, final), *_ = heard.told
    assert (opening.final, final.final, opening.id) == (False, True, final.id)
    assert [final.start, final.end] == pytest.approx([1, 2.6], abs=0.15)
    assert began < 1.8
    assert ended < 2.6 + 0.75
    finals = [(each.text, each.language) for each in heard.finish() if each.final]
    assert finals == [(QUESTION, "en"), (FRENCH, "fr")]
    assert heard.state.usage.seconds > 0


def test_the_events_do_not_depend_on_the_frames_sizes(engine):
    sound = between_pauses(spoken(SAMPLE_WORDS))[: round(4.9 * media.RATE)]
    small, large = (Heard(engine).add(frames(sound, size=size)).finish() for size in (160, 7001))
    assert small == large
    assert " ".join(said(small)) == SAMPLE_WORDS


def test_what_is_not_speech_never_loads_the_model(models):
    with closing(lazy_engine(models)) as unused:
        assert (
            not Heard(unused).add(frames(between_pauses(media.beeps(2), media.rumble(2)))).finish()
        )
        assert SharedWhisper not in unused._models


def test_a_client_s_own_voice_is_left_out(engine):
    heard, sound = Heard(engine), between_pauses(spoken(FRENCH))
    heard.state.sound.own_voice = True
    heard.add(frames(sound))
    heard.state.sound.own_voice = False
    heard.add(frames(between_pauses(spoken(QUESTION)), len(sound) / media.RATE))
    assert said(heard.finish()) == [QUESTION]


def test_an_utterance_ends_if_the_sound_stops_and_the_video_goes_on(engine):
    heard = Heard(engine).add(frames(spoken(QUESTION)))
    heard.add([TimedFrame(30.0, 0.1, av.VideoFrame(16, 16, "rgb24"))])
    assert said(each for _, each in heard.told) == [QUESTION]


def test_a_stalled_model_delays_no_danger_and_the_backlog_is_bounded(engine, monkeypatch):
    monkeypatch.setattr(speech_track, "MAX_WAITING", 20)
    runner, heard = engine.model(SharedWhisper).runner, Heard(engine, live=True)
    compute, sounds = runner._compute, AudioTrack(heard.context)
    first, rest = (
        between_pauses(spoken(QUESTION)),
        between_pauses(np.r_[media.beeps(3), media.silence(1)], spoken(FRENCH)),
    )
    with Gate() as gate:
        monkeypatch.setattr(runner, "_compute", lambda items: gate.wait() or compute(items))
        heard.add(frames(first[: 2 * media.RATE]), sounds)
        assert gate.reached.wait(30)
        heard.add(frames(np.r_[first[2 * media.RATE :], rest], 2.0), sounds)
        eventually(lambda: any(map(is_danger, heard.told)))
        assert not [each for _, each in heard.told if isinstance(each, pb.Speech)]
    sounds.finish()
    events = heard.finish()
    assert said(events) == [QUESTION, FRENCH]
    assert events[1].end < 2.1  # The rest of it was dropped.
    assert events[3].start == pytest.approx(10.6, abs=0.1)


def is_danger(told):
    return isinstance(told[1], pb.Sound) and told[1].priority == pb.PRIORITY_DANGER


@pytest.mark.parametrize("text", [each for each in TEXTS if each != LOOP])
def test_a_recording_is_written_down(engine, text):
    assert asked(engine, spoken(text)) == (text, TEXTS[text])


def test_a_loop_is_cut_short(engine):
    assert asked(engine, spoken(LOOP))[0] == "Hello again again"


def test_a_recording_may_have_any_rate_and_a_language(engine):
    samples = spoken(QUESTION).repeat(3)
    assert asked(engine, samples, 48_000, "DE-at") == (QUESTION, "de")


@pytest.mark.parametrize("samples", [media.silence(0), media.silence(2), media.beeps(2)], ids=len)
def test_a_recording_without_speech_has_no_words(engine, samples):
    assert asked(engine, samples) == ("", "")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"sample_rate": 0}, "must be 8000 to 192000"),
        ({"pcm": b"abc"}, "odd number of bytes"),
        ({"pcm": bytes(31 * 16_000)}, "31.0 s, over the 30 s limit"),
        ({"language": "english"}, "no language 'english'; give one of these codes: de, en, fr"),
    ],
    ids=["rate", "bytes", "length", "language"],
)
def test_a_bad_recording_is_refused_with_its_cause(engine, fields, cause):
    with pytest.raises(BadInput, match=cause):
        transcribe(engine, pb.TranscribeRequest(**{"sample_rate": 8000} | fields))


def test_speech_is_off_unless_asked_for_and_refused_without_its_model(own_models, engine):
    wanted = pb.StreamConfig(speech={})
    assert "speech" not in ready_for(engine.manifest, "cpu", pb.StreamConfig()).models
    assert ready_for(engine.manifest, "cpu", wanted).models["speech"] == "tiny"
    amend(own_models, lambda _, manifest: manifest.ClearField("speech"))
    with closing(lazy_engine(own_models)) as older:
        assert ready_for(older.manifest, "cpu", pb.StreamConfig())
        with pytest.raises(BadInput, match="no speech model: run `earsight export --upgrade`"):
            ready_for(older.manifest, "cpu", wanted)


def test_a_client_gets_the_same_words_every_time_and_the_log_none(server, client, tmp_path):
    path = household.write(tmp_path / "a.wav", between_pauses(spoken(QUESTION)))

    def told(**options):
        events = (each for each in client.watch(path, **options) if isinstance(each, Speech))
        return [(each.id, each.start, each.end, each.text) for each in events]

    assert told(speech=True) == told(speech=True)
    assert (told(speech=True)[-1][-1], told()) == (QUESTION, [])
    assert client.transcribe(media.pcm(spoken(QUESTION)), media.RATE).text == QUESTION
    assert QUESTION not in server.log()
    with pytest.raises(EarsightError, match="no language 'xx'") as error:
        told(speech=True, language="xx")
    assert error.value.code == grpc.StatusCode.INVALID_ARGUMENT
