"""The operator's view: the cameras, and their history."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import media
from tests.support.browser import DESKTOP, assert_accessible, changes
from tests.support.tiny_witnesses import PATCHES

pytestmark = pytest.mark.slow


def card(page, name):
    return page.locator("#cameras > li", has=page.get_by_role("heading", name=name))


def walk_in(page, camera):
    """Someone comes from the left, and stands in the porch."""
    empty = camera.picture
    for right in range(16, 200, 16):
        camera.picture = pixels = empty.copy()
        pixels[60:180, max(0, right - 64) : right] = PATCHES["person"]
        page.wait_for_timeout(250)


def test_cameras_show_their_state_their_dangers_and_what_stands_where(page, site, link):
    page.set_viewport_size(DESKTOP)
    page.goto(link.page)
    page.get_by_role("link", name="All cameras").click()
    door, kitchen, state = card(page, "door"), card(page, "kitchen"), page.locator("#state")
    expect(state).to_have_text("Live.")
    expect(kitchen).to_contain_text("coffee")
    expect(door.locator("polygon.mask")).to_have_count(1)
    walk_in(page, site.door)
    expect(door.locator(".names span")).to_have_text(["porch", "person"])
    picture, box = door.evaluate(
        "(card) => ['img', 'polygon.box'].map((s) => card.querySelector(s).getBoundingClientRect())"
    )
    assert picture["width"] / picture["height"] == pytest.approx(4 / 3, abs=0.01)
    assert (box["y"] - picture["y"]) / picture["height"] == pytest.approx(0.25, abs=0.07)
    site.kitchen.rings = True
    expect(page.get_by_role("alert")).to_contain_text("kitchen: Alarm!")
    expect(page).to_have_title(re.compile("kitchen: Alarm!"))
    expect(page.locator("#events .danger").first).to_contain_text("going on")
    assert_accessible(page, "operator")

    states = changes(state)
    link.cut()
    expect(kitchen.locator(".danger")).to_have_text("Alarm, when last heard")
    expect(page.locator("#cameras .state")).to_have_text(["Unknown."] * 2)
    expect(kitchen.locator("img")).to_be_hidden()
    assert states() == ["Connection lost."]
    site.kitchen.rings, site.door.picture = False, None
    link.mend()
    expect(door.locator(".state")).to_have_text("Offline.")
    expect(state).to_have_text("1 of 2 live.")
    assert_accessible(page, "operator-offline")


def test_history_is_filtered_searched_and_summed_up(page, site):
    def choose(**choices):
        for name, label in choices.items():
            page.get_by_role("combobox", name=name).select_option(label=label)

    def only(text):
        expect(page.locator("#events")).to_have_attribute("aria-busy", "false")
        expect(events.first).to_contain_text(text)
        expect(events.filter(has_not_text=text)).to_have_count(0)

    events, found = page.locator("#events li"), page.locator("#found")
    page.set_viewport_size(DESKTOP)
    page.goto(f"{site.page}operator.html")
    expect(page.locator("#state")).to_have_text("Live.")
    site.kitchen.rings = True
    walk_in(page, site.door)
    expect(card(page, "door").locator(".tags")).to_contain_text("person")
    expect(card(page, "kitchen").locator(".danger")).to_have_text("Alarm")
    choose(Kind="Dangers")
    only("Alarm")
    expect(page.locator("#summary li").first).to_contain_text(re.compile("alarm", re.I))
    choose(Kind="All", Zone="porch")
    only("person, in porch")
    events.first.get_by_role("button", name="Picture").click()
    expect(page.locator("#viewer img")).to_have_js_property("naturalWidth", media.WIDTH)
    assert_accessible(page, "viewer")
    page.keyboard.press("Escape")
    page.reload()
    only("person, in porch")
    choose(Zone="Any")
    for label in ("Alarm", "person"):
        page.get_by_role("textbox", name="Label").fill(label)
        page.keyboard.press("Enter")
        only(label)
    page.get_by_role("textbox", name="Label").fill("")
    page.get_by_role("button", name="History of kitchen").click()
    only("kitchen")
    page.get_by_role("searchbox").fill("coffee")
    page.keyboard.press("Enter")
    expect(found).to_contain_text("best match first")
    expect(events.first).to_contain_text("coffee")
    assert "coffee" not in page.url
    assert_accessible(page, "search")
    choose(When="Between…")
    page.get_by_label("Until").fill("2001-01-01T12:00")
    expect(found).to_have_text("Nothing was found.")
    assert_accessible(page, "nothing")


def test_a_long_history_comes_a_page_at_a_time(page, site):
    def reply(route):
        asked = route.request.post_data_json
        numbers = range(30, 35) if asked.get("pageToken") else range(30)
        event = {"type": "status", "stream": "door", "time": "2001-01-01T12:00:00Z"}
        events = [event | {"text": f"<b>{number}</b>"} for number in numbers]
        following = "" if asked.get("pageToken") else "next"
        route.fulfill(json={"events": events, "next_page_token": following, "summary": []})

    page.route("**/api/history", reply)
    page.goto(f"{site.page}operator.html")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#events li").nth(30)).to_be_focused()
    expect(page.locator("#events p")).to_have_text([f"<b>{number}</b>" for number in range(35)])
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()
