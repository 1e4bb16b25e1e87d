"""Intents, reading, and answers from a stream's own past."""

import io
import re
from contextlib import closing

import numpy as np
import pytest
import zxingcpp
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from earsight import Answer, Ask, AudioFormat, EarsightError, Packet, Status
from earsight_server.metrics import Metrics
from earsight_server.pipeline.questions.intents import intent_of
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device
from earsight_server.runtime.engine import Engine
from tests.support import media

LABEL = ["Oat Yoghurt", "Ingredients: oats, peanuts.", "PACKED 02/12/26", "EXP 09/03/27"]
# None of these is among the examples, and none was used to choose a setting.
UNSEEN = {
    "safety": [
        "Is it my go?",
        "Would I make it across?",
        "Has that van gone past?",
        "Anything to trip on?",
        "Can we head out?",
        "Is the cycle lane empty?",
        "Should I hold on?",
        "Is a tram about to pass?",
        "Is the way open?",
        "Do the lights say walk?",
        "Shall I carry on?",
        "Is this pan too hot to hold?",
    ],
    "presence": [
        "Is there a kettle?",
        "Do you see any ducks?",
        "Is anybody with me?",
        "Any towels here?",
    ],
    "count": ["How many plates are there?", "Count the windows", "How many men do you see?"],
    "location": ["Where is the fridge?", "Where are my glasses?", "Find a free chair"],
    "reading": ["Read that out", "What does the notice say?", "Read me this page"],
    "expiry": ["When does this cheese expire?", "Tell me the best before date"],
    "total": ["What is the grand total?", "How much is due?"],
    "ingredient": ["Does it contain lactose?", "Is there any fish in this?"],
    "heard": ["What was that bang?", "Did you hear a knock?", "Is a cat meowing?"],
    "said": ["What did that woman say?", "Sorry, what was he saying?"],
    "title": ["What's this novel called?", "Tell me the brand, please."],
    "missed": ["What have I missed?", "What happened here?"],
    "look_out": ["Let me know when you see a cat", "Watch for a parcel"],
    "unknowable": ["What is he called?", "Why did she do that?", "Where did he go?"],
    "open": ["What colour is the wall?", "What is that woman holding?"],
}


def label(lines=LABEL, left=60, turn=0, blur=0):
    picture = Image.new("RGB", (900, 420), "ivory")
    ImageDraw.Draw(picture).text(
        (left, 60), "\n".join(lines), "black", ImageFont.load_default(48), spacing=24
    )
    picture.filter(ImageFilter.GaussianBlur(blur)).rotate(turn, expand=True).save(
        file := io.BytesIO(), "JPEG"
    )
    return file.getvalue()


def finals(client, *items):
    """Of a recording. Each ask is given an id of its own."""
    items = [Ask(e, id=n) if isinstance(e, str) else e for n, e in enumerate(items)]
    events = list(
        client.stream(
            items, live=False, video="jpeg", audio=AudioFormat("pcm", media.RATE), verbosity="quiet"
        )
    )
    return [e for e in events if isinstance(e, Status) or (isinstance(e, Answer) and e.final)]


def test_wordings_that_were_never_seen_are_sorted(full_models):
    with closing(Engine(Bundle.open(full_models), Device(), Metrics(), [])) as engine:
        found = [(intent, q, intent_of(engine, q)) for intent, each in UNSEEN.items() for q in each]
    wrong = [each for each in found if each[0] != each[2]]
    assert len(wrong) <= len(found) / 10, wrong
    assert {got for intent, _, got in wrong if intent == "safety"} <= {"unknowable", "unclear"}


@pytest.mark.parametrize(
    "question",
    [
        *("Is the road clear?", "Can I go now?", "Is the way ahead clear?", "any cars coming"),
        *("OK to walk?", "Is the light green?", "What colour is the traffic light?", "road empty?"),
        *(
            "Tell me if I may proceed",
            "Is there a step?",
            "Has the bus stopped?",
            "Am I at the kerb?",
        ),
        *(
            "Is anyone coming?",
            "Is there a bicycle on the path?",
            "Is the stove off?",
            "Go or wait?",
        ),
    ],
)
def test_whatever_a_wearer_would_move_on_is_declined(full_client, question):
    assert full_client.describe(label(), question=question).outcome == "declined"


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_label_is_read_in_order_at_any_quarter_turn(client, turn):
    reply = client.describe(label(turn=turn), question="Read it")
    assert reply.text == "Oat Yoghurt. Ingredients: oats, peanuts. PACKED 02/12/26. EXP 09/03/27."
    assert (reply.outcome, len(reply.boxes)) == ("answered", 4)
    assert tuple(reply) == (reply.text, "clear")


def test_lines_are_told_as_they_are_read(client):
    events = client.stream([Ask("Read it", label())], live=False, video="jpeg")
    texts = [each.text for each in events if isinstance(each, Answer)]
    assert texts[:2] == ["Oat Yoghurt.", "Oat Yoghurt. Ingredients: oats, peanuts."]


@pytest.mark.parametrize(
    ("question", "text", "outcome"),
    [
        ("Read the expiry date", "It says: EXP 09/03/27.", "answered"),
        ("Does this contain peanuts?", "It says: Ingredients: oats, peanuts.", "answered"),
        (
            "Does this contain milk?",
            "I can't rule out milk. It says: Ingredients: oats, peanuts.",
            "unsure",
        ),
        ("What is the total?", "I can't find a total in what I read.", "unsure"),
    ],
)
def test_a_question_about_print_is_answered_by_quoting_it(client, question, text, outcome):
    reply = client.describe(label(), question=question)
    assert (reply.text, reply.outcome) == (text, outcome)


@pytest.mark.parametrize("name", ["rocket", "brick", "chelsea", "coffee"])
def test_no_text_is_made_up(client, name):
    reply = client.describe(media.jpeg(media.photo(name)), question="Read it")
    assert (reply.text, reply.outcome) == ("There is no text that I can read.", "absent")


def test_the_wearer_is_told_which_way_to_move(client):
    assert client.describe(label(left=-40), question="Read it").text.endswith(
        "move the camera left."
    )
    assert "EXP" not in client.describe(label(blur=12), question="Read it").text


def test_a_title_is_the_largest_print(client):
    picture = Image.new("RGB", (900, 700), "ivory")
    for top, size, text in (
        (40, 30, "Library copy"),
        (200, 130, "Salt Road"),
        (560, 30, "A novel"),
    ):
        ImageDraw.Draw(picture).text((80, top), text, "black", ImageFont.load_default(size))
    reply = client.describe(media.jpeg(np.array(picture)), question="What is the title?")
    assert reply.text == "It says: Salt Road."


def test_the_columns_of_a_page_are_read_in_turn(client):
    columns = (
        ["The ferry leaves the harbour", "at seven each morning and", "returns before the evening"],
        ["Tickets are sold on the quay", "and children under twelve", "may travel without paying"],
    )
    picture = Image.new("RGB", (1000, 300), "ivory")
    for left, lines in zip((50, 520), columns, strict=True):
        font = ImageFont.load_default(30)
        ImageDraw.Draw(picture).text((left, 60), "\n".join(lines), "black", font, spacing=20)
    text = client.describe(media.jpeg(np.array(picture)), question="Read it").text
    assert text == " ".join(f"{line}." for lines in columns for line in lines)


def test_a_code_is_read_as_text(client):
    code = zxingcpp.create_barcode("https://example.invalid/<b>", zxingcpp.BarcodeFormat.QRCode)
    pixels = np.array(zxingcpp.write_barcode_to_image(code, scale=8))
    text = client.describe(media.jpeg(pixels), question="Scan the barcode").text
    assert text == "QR code: https://example.invalid/<b>"


def test_sounds_and_the_past_are_answered_from_the_streams_own_events(client):
    sound = media.pcm_packets(np.concatenate([media.silence(1), media.beeps(3), media.silence(8)]))
    told = finals(
        client,
        "What was that?",
        *sound[:2],
        "What was that?",
        *sound[2:],
        "What was that?",
        "What did I miss?",
    )
    assert [each.outcome for each in told] == ["unusable", "absent", "answered", "answered"]
    assert re.fullmatch(r"I heard: Alarm, [789] seconds ago\.", told[2].text)
    assert told[2].text.endswith(told[3].text)
    assert client.describe(label(), question="What was that?").outcome == "declined"


def test_only_a_question_about_print_takes_up_the_offer_of_a_still(client):
    asks = [("Read it", b""), ("Read it", label()), ("What was that?", b"")]
    told = finals(client, *(Ask(*ask, id=n, offers_still=True) for n, ask in enumerate(asks)))
    assert [(each.wants_still, each.text[:3]) for each in told] == [
        (True, ""),
        (False, "Oat"),
        (False, "I g"),
    ]


def test_a_new_stream_goes_on_looking_out_for_what_a_lost_one_did(client):
    items = [Packet("video", 0, media.jpeg(media.photo("chelsea"))), Ask("What did they say?")]
    options = {"live": False, "video": "jpeg", "verbosity": "quiet"}
    events = client.stream(items, looking_for=["dog", "cat"], **options)
    found, answer = (e for e in events if isinstance(e, Status) or getattr(e, "final", False))
    assert (found.code, found.looking_for, answer.looking_for) == ("found", ["dog"], ["dog"])
    assert answer.text.startswith("Speech is off")
    with pytest.raises(EarsightError, match="at most 4"):
        list(client.stream(items, looking_for=[*"abcde"], **options))


def test_a_request_to_look_out_stands_until_it_is_met_or_cancelled(full_client):
    def view(name, start):
        return [Packet("video", start + n / 2, media.jpeg(media.photo(name))) for n in range(4)]

    views = [view(name, 2 * n) for n, name in enumerate(["rocket", "chelsea", "coffee", "chelsea"])]
    asks = "Tell me when you see a cat", "Tell me when you see a cup"
    told = finals(full_client, *asks, *views[0], *views[1], "Cancel", *views[2], *views[3])
    [found] = [each for each in told if isinstance(each, Status)]
    assert (found.code, "cat" in found.text, 2 <= found.start < 4) == ("found", True, True)
    assert told[-1].text == "No longer looking out for: cup."
