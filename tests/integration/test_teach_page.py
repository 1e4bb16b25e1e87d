"""No slip on the teaching page loses an answer. These use a real browser, at a phone's width."""

import os
import threading
import urllib.request

import pytest
from playwright.sync_api import expect, sync_playwright

from earsight_models.teaching.classifier import NONE
from earsight_models.teaching.lesson import WORK, Lesson
from earsight_models.teaching.methods import METHODS
from earsight_models.teaching.page import Page
from tests.support import household
from tests.support.running import DIRECT, tool

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return household.home(tmp_path_factory.mktemp("home"))


@pytest.fixture
def lesson(home):
    (home / WORK / "answers.json").unlink(missing_ok=True)
    return Lesson(home, home / WORK, METHODS["mal"], None, 8, 0)


@pytest.fixture
def page(browser, lesson, request):
    ended = threading.Event()

    def teach():
        return [] if ended.is_set() else [f"{each.label}. {each}" for each in lesson.learn()[1]]

    with Page(lesson, 0, teach) as served:
        (thread := threading.Thread(target=served.serve_forever, daemon=True)).start()
        page = browser.new_page(viewport={"width": 390, "height": 660})
        page.goto(served.url)
        says(page, "Clip 1 of 8")
        yield page
        if folder := os.environ.get("EARSIGHT_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{request.node.name}.png")
        page.close()
        ended.set()
        if thread.is_alive():
            DIRECT.open(urllib.request.Request(served.url + "finish", b"{}"))
        thread.join()


def says(page, text, role="status"):
    expect(page.get_by_role(role)).to_contain_text(text, timeout=30_000)


def name(page, *labels):
    for label in labels:
        before = page.inner_text("#status")
        page.keyboard.type(label + "\n")
        expect(page.get_by_role("status")).not_to_have_text(before, timeout=30_000)
    page.wait_for_timeout(550)  # Until a click is no longer taken for a slip.


def given(lesson):
    return list(lesson.answers.values())


def test_back_has_a_next_and_skip_keeps_the_answer(page, lesson):
    name(page, "Dog", "Cat")
    page.click("#back")
    page.click("#back")
    says(page, "Clip 1 of 8. Your answer: Dog.")
    page.click("#skip")
    says(page, "Kept: Dog. Clip 2 of 8")
    page.click("#next")
    says(page, "Clip 3 of 8")
    assert given(lesson) == ["Dog", "Cat"]


def test_a_double_click_answers_one_clip(page, lesson):
    box = page.locator("#none").bounding_box()
    page.mouse.click(box["x"] + 5, box["y"] + 5)
    says(page, "Clip 2 of 8")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    says(page, "A second click was ignored", "alert")
    assert given(lesson) == [NONE]


def test_typing_a_name_runs_no_shortcut_and_an_unsaved_one_is_not_dropped(page, lesson):
    name(page, "fridge beeps", "1st floor", "FRIDGE BEEPS.", "None.")
    assert given(lesson) == ["fridge beeps", "1st floor", "fridge beeps", NONE]
    page.keyboard.type("Kett")
    for button in ("#next", "#finish"):
        page.click(button)
        says(page, '"Kett" is not saved', "alert")
    says(page, "Clip 5 of 8")


def test_a_number_keeps_its_meaning_after_a_correction_from_the_list(page, lesson):
    name(page, "Dgo", "Cat")
    page.locator("#clips button").first.click()
    name(page, "Dog")
    says(page, "Saved: Dog, in place of Dgo. Clip 3 of 8")
    expect(page.locator("#labels button")).to_have_text(["2 Cat", "3 Dog"])
    page.keyboard.press("1")
    says(page, "no sound has the number 1", "alert")
    page.keyboard.press("2")
    says(page, "Saved: Cat. Clip 4 of 8")
    assert given(lesson) == ["Dog", "Cat", "Cat"]


def test_every_clip_can_be_listed_heard_and_named(page, lesson):
    page.click("#others")
    expect(page.locator("#clips li")).to_have_count(len(lesson.clips))
    page.locator("#clips button").last.click()
    expect(page.locator("audio")).to_have_js_property("duration", 1.75)
    source = page.inner_text("#source")
    name(page, "Dog")
    assert [lesson.clips[number].clock in source for number in lesson.answers] == [True]


def test_progress_and_errors_stay_on_a_phones_screen(page):
    name(page, *(f"Sound {letter} " + "w" * 50 for letter in "abcdef"))
    page.keyboard.type("=1\n")
    says(page, "Not saved", "alert")
    for scroll in (0, 10_000):
        page.mouse.wheel(0, scroll)
        for part in ("#status", "#progress", "#error"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_failure_to_learn_is_shown_and_can_be_mended(page):
    name(page, *["none"] * 8)
    page.click("#finish")
    says(page, "Nothing was taught: no answer names a sound", "alert")
    page.click("#more")
    says(page, "Questions added")
    name(page, "Dog")
    page.click("#finish")
    says(page, "Press Finish again", "alert")
    page.click("#finish")
    expect(page.locator("#results")).to_contain_text("Dog. Not tested", timeout=30_000)
