"""What the glasses say, and when."""

from hypothesis import given
from hypothesis import strategies as st

from earsight import Answer, Caption, Sound, Status
from earsight.glasses.announcer import Announcer

COMMON = {"stream": "", "seq": ""}


def caption(id, at, text, final=False):
    return Caption(id=id, start=at, end=at, final=final, text=text, **COMMON)


def sound(id, at, label, priority="normal", final=False):
    return Sound(
        id=id, start=at, end=at, final=final, label=label, score=1, priority=priority, **COMMON
    )


def spoken(arrivals, seconds=2.0, announcer=None):
    """Takes (time, event) pairs. Gives when each line began, with a dash after one that was cut."""
    announcer, said, until = announcer or Announcer(), [], None
    for tick in range(400):
        now = tick / 10
        for event in (event for at, event in arrivals if round(at * 10) == tick):
            announcer.hear(event, 0)
        if until is not None and (now >= until or announcer.must_stop()):
            announcer.end(now, now >= until)
            said[-1], until = (said[-1][0], said[-1][1] + "-" * (now < until)), None
        if until is None and (text := announcer.begin(now)):
            said.append((now, text))
            until = now + seconds
    return said


def test_a_danger_interrupts_and_a_second_horn_is_said_again():
    horn = "Vehicle horn, car horn, honking"
    arrivals = [(0, caption(1, 0, "A street."))]
    arrivals += [(at, sound(2 + at, at, horn, "danger")) for at in (1, 2)]
    assert spoken(arrivals) == [(0, "A street.-"), (1, "Vehicle horn!"), (3, "Vehicle horn!")]


def test_a_caption_that_is_late_overtaken_closed_or_a_repeat_is_not_said():
    arrivals = [
        (0, caption(1, 0, "A cat.")),
        (0.5, caption(2, 0.5, "A door.")),
        (1, caption(3, 1, "A dog.")),
        (3, caption(4, 3, "A mistake.")),
        (3.5, caption(4, 3.5, "A mistake.", final=True)),
        (10, caption(5, 5, "A car.")),
        (20, caption(6, 20, "The cat")),
        (30, caption(7, 30, "A door.")),
    ]
    assert [text for _, text in spoken(arrivals)] == ["A cat.", "A dog.", "A door."]


def test_its_own_voice_is_no_speech_but_a_voice_that_outlasts_it_is():
    own = [(0, caption(1, 0, "A cat.")), (1, sound(2, 1, "Speech"))]
    closed, later = (5, sound(2, 3, "Speech", final=True)), (20, sound(3, 20, "Speech"))
    assert spoken([*own, closed, later]) == [(0, "A cat."), (20, "Speech")]
    assert [text for _, text in spoken(own)] == ["A cat.", "Speech"]


def test_a_fault_that_a_danger_cuts_off_is_said_again():
    dark = Status(start=0, code="too_dark", text="Too dark.", **COMMON)
    said = spoken([(0, dark), (1, sound(1, 1, "Siren", "danger"))])
    assert [text for _, text in said] == ["Too dark.-", "Siren!", "Too dark."]


def test_an_answer_is_said_in_whole_sentences_each_once():
    announcer, texts = Announcer(), ["A cat", "A cat. It is", "A cat. It is grey."]
    announcer.asked(1)
    arrivals = [(0, caption(1, 0, "A room."))]
    for at, text in enumerate(texts):
        arrivals.append((at / 2, Answer(id=1, start=0, final=at == 2, text=text, **COMMON)))
    said = spoken(arrivals, announcer=announcer)
    assert [text for _, text in said] == ["A room.-", "A cat.", "It is grey."]


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 100), st.sampled_from("cnd"))))
def test_nothing_stale_is_ever_said(happenings):
    arrivals, times = [], {}
    for id, (tick, delay, kind) in enumerate(happenings):
        times[str(id)] = at = tick / 10
        priority = "danger" if kind == "d" else "normal"
        event = caption(id, at, str(id)) if kind == "c" else sound(id, at, str(id), priority)
        arrivals.append((at + delay / 10, event))
    assert all(now - times[text.strip("!-")] < 5 for now, text in spoken(arrivals))
