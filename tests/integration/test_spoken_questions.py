"""The glasses' spoken questions, in a room where their microphone hears their own voice."""

import os
import queue
import sys
import termios
import time
from functools import partial

import numpy as np
import pytest

from earsight import Ask, Client, Speech
from earsight.commands.keyboard import reading_commands
from earsight.glasses.recording import RATE
from tests.support import media, tiny_speech
from tests.support.cameras import WebCamera
from tests.support.room import Room, spoken, worn
from tests.support.running import eventually


def recording_clients(address, *transcripts):
    """Real clients that keep what they send. The tiny model knows few words, so some are given."""
    transcripts = list(transcripts)

    class Recording(Client):
        sent, told, questions, made = [], [], [], []

        def stream(self, items, **options):
            self.made.append(self)
            for event in super().stream((self.sent.append(i) or i for i in items), **options):
                self.told.append(event)
                yield event

        def transcribe(self, pcm, *arguments):
            self.questions.append(len(pcm) / 2 / RATE)
            heard = super().transcribe(pcm, *arguments)
            return heard._replace(text=transcripts.pop(0)) if transcripts else heard

    return partial(Recording, address), Recording


@pytest.mark.slow
def test_a_danger_breaks_into_listening_and_is_repeated_on_a_spoken_request(server):
    connect, clients = recording_clients(server.address, "Repeat that, please.")
    with Room() as room, worn(connect, room, speech=True) as type:
        type("listen")
        room.hears("Listening.")
        room.play(media.beeps(2))
        room.hears("Alarm!")
        room.hears("Listening.", after=room.said.index("Alarm!"))
        room.play(question := spoken("Repeat that, please."))
        room.hears("Alarm!", after=len(room.said))
        assert clients.questions == [pytest.approx(len(question) / RATE, abs=0.8)]

        type("listen")
        room.hears("Listening.", after=len(room.said))
        type("listen")
        room.hears("I didn't catch that.")

        type("listen")
        room.hears("Listening.", after=len(room.said))
        room.play(np.concatenate([media.silence(0.3), tiny_speech.spoken("Is there a cat?")]))
        room.hears("There is no picture.")
    assert "Speech" not in room.said
    assert [each.question for each in clients.sent if isinstance(each, Ask)] == ["Is there a cat?"]
    assert not any(isinstance(each, Speech) for each in clients.told)


def test_a_still_goes_only_when_the_server_wants_one_and_a_look_out_outlives_its_link(server):
    connect, clients = recording_clients(server.address)
    with (
        Room(is_mute=True) as room,
        WebCamera(media.photo("coffee")) as camera,
        worn(connect, room, camera) as type,
    ):
        type("listen")
        room.hears("I can't listen without a microphone.")
        type("Read it")
        eventually(lambda: any("no text" in line for line in room.said), explain=room.said.copy)
        type("Tell me when you see a cat")
        room.hears("Looking out for: cat.")
        asks = [(each.id, bool(each.still)) for each in clients.sent if isinstance(each, Ask)]
        assert asks == [(2, False), (2, True), (3, False)]
        clients.made[-1].close()
        room.hears("Connected.", after=len(room.said))
        camera.picture = media.photo("chelsea")
        eventually(lambda: "I see a cat" in " ".join(room.said), explain=room.said.copy)


def test_tab_needs_no_enter_and_the_terminal_is_left_as_it_was(monkeypatch):
    keyboard, terminal = os.openpty()
    before, commands = termios.tcgetattr(terminal), queue.SimpleQueue()
    with open(terminal, closefd=False) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        with reading_commands(commands.put):
            os.write(keyboard, b"reax\x7fd\n\n\t")
            assert [commands.get(timeout=10) for _ in range(3)] == ["read", "", "listen"]
            assert termios.tcgetattr(terminal) != before
        assert termios.tcgetattr(terminal) == before
        os.write(keyboard, b"last\x04\x04")
        assert commands.get(timeout=10) == "last"


def test_a_spoken_question_gets_another_voices_words_and_not_its_own(full_server):
    connect, clients = recording_clients(full_server.address)
    with Room() as room, worn(connect, room, speech=True) as type:
        room.play(np.concatenate([media.silence(1), spoken("The coffee is on the table.")]))
        eventually(lambda: any(isinstance(e, Speech) and e.final for e in clients.told))
        first = [each for each in clients.told if isinstance(each, Speech) and each.final]
        type("listen")
        room.hears("Listening.")
        room.play(spoken("What did they say?"))
        eventually(lambda: "said:" in room.said[-1] and room.has_ended(), explain=room.said.copy)
        time.sleep(2)  # For any words that it took from its own answer.
    heard = [each for each in clients.told if isinstance(each, Speech) and each.final and each.text]
    assert heard == first
    assert first[-1].text in " ".join(room.said)
