"""What a question asks about."""

import pytest

from earsight_server.pipeline.questions.intents import Intent
from earsight_server.pipeline.questions.targets import target_of


@pytest.mark.parametrize(
    ("question", "intent", "target"),
    [
        ("Is there a dining table in the room?", "presence", "dining table"),
        ("are there cows in the field", "presence", "cows"),
        ("Is anyone at the door?", "presence", "person"),
        ("How many cups can you see?", "count", "cups"),
        ("Where\u2019s my red bag gone?", "location", "red bag"),
        ("Tell me when you see a door", "look_out", "door"),
        ("Does this contain peanuts?", "ingredient", "peanuts"),
        ("Is a baby crying?", "heard", "baby crying"),
        ("What was that?", "heard", ""),
        ("Hey, is there a door? Thank you.", "presence", "door"),
        ("Can anyone tell me where the bin is, please?", "location", "bin"),
    ],
)
def test_the_thing_is_found_in_the_question(question, intent, target):
    assert target_of(question, Intent(intent)) == target
