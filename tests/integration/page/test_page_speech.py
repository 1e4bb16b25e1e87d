"""Spoken questions, speech events, and what a stream has been asked to remember."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support import oddities
from tests.support.browser import ask, assert_accessible, choose_file, hear, sent, start
from tests.support.tiny_speech import spoken

pytestmark = pytest.mark.slow


def live(page, address):
    page.goto(address)
    start(page)
    expect(page.locator("#caption")).to_contain_text("cat")


def listen(page):
    page.keyboard.press("Alt+Shift+S")
    expect(page.locator("#answer")).to_have_text("Listening…")
    page.wait_for_timeout(1200)


def test_a_question_is_spoken_after_a_key_and_ends_at_a_pause(talking, site):
    page = talking
    live(page, site.page)
    listen(page)
    hear(page, spoken("Is there a cat?"))
    expect(page.locator("#asked")).to_have_text("Is there a cat?")
    expect(page.locator("#answer")).to_have_text("Yes. I see a cat ahead.")
    assert "Speech" not in page.evaluate("spoken")


def test_a_camera_is_asked_by_the_button_and_the_microphone_is_then_closed(talking, site):
    page, button = talking, talking.get_by_role("button", name="Speak a question")
    page.goto(site.page)
    page.get_by_role("combobox", name="Source").select_option("kitchen")
    button.click()
    expect(button).to_have_attribute("aria-pressed", "true")
    page.wait_for_timeout(1000)
    button.click()
    expect(page.locator("#answer")).to_have_text("I heard no question.")
    page.wait_for_timeout(600)
    listen(page)
    hear(page, spoken("What do you see?"))
    expect(page.locator("#answer")).to_contain_text("coffee")
    assert page.evaluate("devices.active") is False


def test_its_own_voice_is_no_question(talking, site):
    page = talking
    page.goto(site.page)
    start(page, "kitchen")
    expect(page.locator("#caption")).to_contain_text("coffee")
    page.evaluate("holding = true")
    site.kitchen.rings = True
    page.wait_for_function("() => spoken.at(-1) === 'Alarm!'")
    page.keyboard.press("Alt+Shift+S")  # A danger is never cut off.
    hear(page, spoken("Is there a dog?"))
    page.evaluate("holding = false; endLine()")
    page.wait_for_timeout(1800)
    hear(page, spoken("Is there a cat?"))
    expect(page.locator("#asked")).to_have_text("Is there a cat?")


def test_speech_is_written_down_only_if_asked_and_never_its_own(talking, site):
    page, said = talking, talking.locator("#timeline li", has_text="Said")
    live(page, site.page)
    page.get_by_label("Write down speech").check()
    expect(page.get_by_role("status")).to_have_text("Live.")
    page.evaluate("holding = true")
    page.get_by_role("button", name="Describe now").click()
    expect(page.locator("#timeline")).to_contain_text("Answer")
    hear(page, spoken("Is there a dog?"))
    page.evaluate("holding = false; endLine()")
    page.wait_for_timeout(2000)
    hear(page, spoken("Who is it?"))
    expect(said).to_contain_text(["Who is it?"])
    expect(said).to_have_count(1)
    expect(page.locator("#words")).to_contain_text("Who is it?")
    assert ['"speech"' in each for each in sent(page) if '"config"' in each] == [False, True]
    assert "Who is it?" not in page.evaluate("spoken")
    assert_accessible(page, "speech")


def test_a_server_without_a_speech_model_says_so_and_is_still_listened_to(talking, site):
    def refuse_once(socket):
        sockets.append(socket)
        if len(sockets) > 1:
            socket.connect_to_server()
        else:
            error = {"type": "error", "code": "INVALID_ARGUMENT", "text": "run `earsight export`"}
            socket.send(json.dumps(error))

    page, sockets = talking, []
    page.route_web_socket(re.compile("api/watch"), refuse_once)
    page.goto(site.page)
    page.get_by_label("Write down speech").check()
    start(page)
    expect(page.locator("#caption")).to_contain_text("cat")
    expect(page.get_by_label("Write down speech")).not_to_be_checked()
    assert "Run earsight export." in page.evaluate("spoken")


def test_it_goes_on_looking_out_after_a_reconnect(talking, link):
    page, state = talking, talking.get_by_role("status")
    frames = [oddities.frame(name) for name in ["rocket"] * 4 + ["cat"] * 3]
    page.goto(link.page)
    choose_file(page, "a.mp4", oddities.video(frames, range(0, 70, 10), format="mp4"))
    expect(state).to_have_text("Live.")
    ask(page, "Tell me when you see a cat")
    expect(page.locator("#answer")).to_have_text("Looking out for: cat.")
    link.cut()
    expect(state).to_have_text("Connection lost.")
    assert page.locator("video").evaluate("(video) => video.paused")
    link.mend()
    expect(state).to_have_text("Live.")
    page.locator("video").evaluate("(video) => (video.currentTime = 40)")
    page.wait_for_function("() => spoken.includes('I see a cat ahead.')")


def test_only_a_question_about_print_sends_a_still(talking, site):
    page = talking
    live(page, site.page)
    for number, question in enumerate(("Is there a cat?", "Read the text."), 1):
        ask(page, question)
        expect(page.locator("#timeline li", has_text="Answer")).to_have_count(number)
    asks = [each for each in sent(page) if "cat?" in each or "text." in each]
    assert ["JFIF" in each for each in asks] == [False, False, True]
