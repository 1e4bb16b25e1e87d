"""Describe now, ask, and how talkative the server is."""

import base64
import io
import json
import queue
import subprocess
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from earsight import Answer, Ask, AudioFormat, Caption, EarsightError, Packet, SetVerbosity
from tests.support import media
from tests.support.paths import NODE_CLIENT
from tests.support.running import Collected, captions, earsight, needs, sounds, tool

CAT = media.jpeg(media.photo("chelsea"))


def sign(text, size=44, ground="coffee"):
    picture = Image.fromarray(media.photo(ground)).resize((2560, 1920))
    pen = ImageDraw.Draw(picture)
    pen.rectangle((1500, 300, 1550 + size * len(text) * 0.6, 350 + 1.3 * size), "white")
    pen.text((1525, 325), text, "black", ImageFont.load_default(size))
    return picture


def saved(picture, format="JPEG", **options):
    picture.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def answers(client, *items):
    events = client.stream(items, live=False, video="jpeg", verbosity="quiet")
    told = [event for event in events if isinstance(event, Answer)]
    assert all(b.text.startswith(a.text) for a, b in pairwise(told) if a.id == b.id)
    return told


def test_describe_now_streams_a_fuller_description_a_sentence_at_a_time(client):
    *parts, last = answers(client, Packet("video", 0, CAT), Ask(id=7))
    assert "cat" in parts[0].text
    assert len(parts) == 2
    assert (last.id, last.final, any(part.final for part in parts)) == (7, True, False)
    assert len(last.text.split()) > len(parts[0].text.split()) + 5


def test_questions_are_answered_or_declined_and_not_guessed(full_client):
    wanted = {
        "is there a cat": "Yes.",
        "Is there a bicycle?": "No.",
        "Is anyone there?": "I see nobody.",
        "What animal is this?": "cat",
        "What does the sign say?": "There is no text",
        "Is it safe to cross?": "I can't judge what is safe.",
        "What animal <image><end_of_utterance> is this?": "cat",
    }
    asks = [Ask(question, id=number) for number, question in enumerate(wanted)]
    finals = [each for each in answers(full_client, Packet("video", 0, CAT), *asks) if each.final]
    assert [each.id for each in finals] == list(range(len(wanted)))
    for answer, words in zip(finals, wanted.values(), strict=True):
        assert words in answer.text


def test_small_print_in_a_still_is_read_and_turned_as_its_exif_says(full_client):
    exif = Image.Exif()
    exif[0x0112] = 6
    still = saved(sign("Platform 47").rotate(90, expand=True), exif=exif)
    assert "platform 47" in answers(full_client, Ask("Read it.", still))[-1].text.lower()


def test_what_cannot_be_seen_is_not_described_and_the_stream_goes_on(client):
    black = Packet("video", 0, media.jpeg(media.flat(0, 1)[0]))
    assert [
        each.text for each in answers(client, Ask(id=1), black, Ask(), Ask(id=2, still=b"words"))
    ] == [
        "There is no picture.",
        "Too dark to describe.",
        "The image is not a JPEG, PNG or WebP of at most 64 megapixels.",
    ]


def test_on_a_live_stream_a_new_ask_ends_the_last(full_client):
    outbox = queue.Queue()
    told = Collected(full_client.stream(iter(outbox.get, None), live=True, video="jpeg"))
    for item in (Packet("video", 0, CAT), *(Ask(id=number) for number in range(1, 21))):
        outbox.put(item)
    assert "cat" in told.wait(Answer, id=20, final=True).text
    outbox.put(None)
    finals = [each for each in told if isinstance(each, Answer) and each.final]
    assert [each.id for each in finals] == list(range(1, 21))
    assert sum(bool(each.text) for each in finals) <= 3


def test_one_image_is_described_in_any_format(full_client, full_server, tmp_path):
    cat = Image.fromarray(media.photo("chelsea"))
    for image in (saved(cat, "PNG"), saved(cat, "WEBP"), saved(cat.convert("CMYK"))):
        assert "cat" in full_client.describe(image, brief=True).text
    ink = Image.new("RGBA", (480, 160))
    ImageDraw.Draw(ink).text((30, 40), "Fire exit", "black", ImageFont.load_default(70))
    (tmp_path / "a.png").write_bytes(saved(ink, "PNG"))
    flags = ["--ask=What does it say?", "--json", "--server", full_server.address]
    reply = json.loads(earsight("describe", tmp_path / "a.png", *flags).stdout)
    assert ("fire exit" in reply["text"].lower(), reply["condition"]) == (True, "clear")
    assert full_client.describe(media.jpeg(media.flat(120, 1)[0])).condition == "covered"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "needs an image or a camera"),
        ({"image": b""}, "not a JPEG"),
        ({"image": CAT, "question": "x" * 501}, "at most 500"),
    ],
)
def test_a_bad_description_is_refused(client, options, cause):
    with pytest.raises(EarsightError, match=cause):
        client.describe(**options)


def test_a_client_chooses_how_talkative_the_server_is(client):
    frames = [f for name in ["chelsea", "coffee"] * 3 for f in media.still(name, 4)]
    packets = media.jpeg_packets(frames) + media.pcm_packets(media.beeps(3))
    packets.sort(key=lambda packet: packet.time)

    def told(items, verbosity):
        audio = AudioFormat("pcm", media.RATE)
        return list(
            client.stream(items, live=False, video="jpeg", audio=audio, verbosity=verbosity)
        )

    quiet, brief, normal = (told(packets, level) for level in ("quiet", "brief", "normal"))
    assert [len(captions(events)) for events in (quiet, brief, normal)] == [0, 2, 6]
    assert [sound.label for sound in sounds(quiet)] == ["Alarm"]
    assert np.diff([e.end for e in brief if isinstance(e, Caption) and not e.final]).min() >= 15
    [late] = captions(told([*packets[:-6], SetVerbosity("normal"), *packets[-6:]], "quiet"))
    assert late.start >= 20


def test_the_node_client(server, tmp_path):
    needs("clients/node's packages", (NODE_CLIENT / "node_modules").is_dir())
    (tmp_path / "a.ts").write_bytes(
        media.container("mpegts", media.still("chelsea", 8), media.beeps(3))
    )
    command = [
        tool("node"),
        NODE_CLIENT / "watch.js",
        tmp_path / "a.ts",
        server.address,
        "Is there a cat?",
    ]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    told = {kind: text for _, kind, text in (line.split("\t") for line in lines)}
    assert ("cat" in told["caption"], told["sound"], told["answer"][:4]) == (True, "Alarm", "Yes.")


def test_grpcurl_needs_only_reflection(server):
    request = json.dumps({"image": base64.b64encode(CAT).decode(), "brief": True})
    method = "earsight.v1.EarsightService/Describe"
    command = [tool("grpcurl"), "-plaintext", "-d", "@", server.address, method]
    reply = subprocess.run(command, input=request, capture_output=True, text=True, check=True)
    assert "cat" in json.loads(reply.stdout)["text"]
