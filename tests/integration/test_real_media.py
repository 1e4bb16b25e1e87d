"""Real recordings, none of which any shipped model has learnt from."""

import re

from earsight_models.proposer.scoring import tiou
from tests.support.running import captions, sounds

# Model-labelled, to within 2 s.
VISITS = [(8, 19), (24, 45), (52, 69), (76, 87), (94, 119), (124, 135)]
PERSON = re.compile(r"\b(person|man|woman|girl|boy|people|someone|athlete|runner)\b", re.IGNORECASE)


def test_each_visit_to_a_fixed_camera_is_told_and_the_empty_room_has_nobody_in_it(
    full_client, data
):
    told = captions(full_client.watch(data / "media/one-by-one-person-detection.mp4"))
    people = [(caption.start, caption.end) for caption in told if PERSON.search(caption.text)]
    assert len(told) <= 16
    for visit in VISITS:
        assert max(tiou(visit, span) for span in people) >= 0.5
    for start, end in people:
        assert any(first <= (start + end) / 2 <= last for first, last in VISITS)


def test_a_sports_broadcast(full_client, data):
    events = list(full_client.watch(data / "media/long_jump.mp4"))
    assert any(PERSON.search(caption.text) for caption in captions(events))
    assert all(len(caption.text.split()) <= 15 for caption in captions(events))
    assert "Speech" in {sound.label for sound in sounds(events)}
    assert {sound.priority for sound in sounds(events)} == {"normal"}
