"""The wearer's view, while all goes well."""

import json
import re

import pytest
from playwright.sync_api import expect

from earsight_protos import earsight_pb2 as pb
from earsight_protos.statuses import status
from earsight_server.transports.page.replies import page_event
from tests.support import media
from tests.support.browser import DESKTOP, ask, assert_accessible, start
from tests.support.running import eventually

# How long each line that has left the alert region had stood there.
ALERT_TIMES = """
window.shown = [];
new MutationObserver((changes) => {
  for (const { addedNodes, removedNodes } of changes) {
    for (const node of addedNodes) node.added = performance.now();
    for (const node of removedNodes) {
      shown.push([node.textContent, (performance.now() - node.added) / 1000]);
    }
  }
}).observe(document.querySelector("[role=alert]"), { childList: true });
"""


def test_by_keyboard_and_screen_reader_with_the_browsers_camera(page, site):
    page.goto(site.page)
    expect(page.get_by_role("link", name="All cameras")).to_be_visible()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("[aria-live=polite]")).to_contain_text("cat")
    expect(page.get_by_role("alert")).to_have_text("Alarm!")
    expect(page.locator("#caption")).to_contain_text("cat")
    page.keyboard.press("Alt+Shift+Q")
    page.keyboard.type("Is there a cat?\n")
    expect(page.locator("#answer")).to_have_text("Yes. I see a cat ahead.")
    page.keyboard.press("Alt+Shift+D")
    answers = page.locator("#timeline li", has_text="Answer")
    expect(answers).to_contain_text(["Describe now.", "Is there a cat?Yes. I see a cat ahead."])
    expect(page.locator("#answer")).to_contain_text("cat")
    expect(page.locator("#tags .danger")).to_have_text("Alarm")
    assert_accessible(page, "device")


@pytest.mark.slow
def test_a_configured_camera_on_a_wide_screen(page, site):
    page.set_viewport_size(DESKTOP)
    page.goto(site.page)
    assert_accessible(page, "idle")
    start(page, "kitchen")
    expect(page.locator("#caption")).to_contain_text("coffee")
    expect(page.get_by_alt_text("from kitchen")).to_have_js_property("naturalWidth", media.WIDTH)
    page.get_by_role("button", name="Describe now").click()
    expect(page.locator("#answer")).to_contain_text("coffee")
    with page.expect_websocket(lambda socket: "VERBOSITY_QUIET" in socket.url):
        page.get_by_label("Tell me").select_option("QUIET")
    expect(page.locator("#caption")).to_have_text("Watching.")
    page.get_by_label("Tell me").select_option("NORMAL")
    expect(page.locator("#caption")).to_contain_text("coffee")
    expect(page.locator("#timeline li", has_text="Seen")).to_have_count(1)
    assert_accessible(page, "configured")
    start(page, "door")
    site.door.picture = media.flat(0, 1)[0]
    expect(page.get_by_role("alert")).to_contain_text("Too dark to describe.")


@pytest.mark.slow
def test_a_reload_keeps_the_camera_its_timeline_and_the_verbosity(page, site):
    page.goto(site.page)
    page.get_by_label("Tell me").select_option("BRIEF")
    start(page, "kitchen")
    expect(page.locator("#caption")).to_contain_text("coffee")
    ask(page, "Is there a cat?")
    expect(page.locator("#timeline")).to_contain_text("Is there a cat?")
    with page.expect_websocket(lambda socket: "VERBOSITY_BRIEF" in socket.url):
        page.reload()
    expect(page.get_by_role("status")).to_have_text("Live.")
    expect(page.get_by_label("Tell me")).to_have_value("BRIEF")
    expect(page.locator("#caption")).to_contain_text("coffee")
    expect(page.locator("#timeline li")).to_contain_text(["Back at", "Is there a cat?", "coffee"])
    expect(page.locator("#timeline li", has_text="Seen")).to_have_count(1)
    page.get_by_role("button", name="Stop").click()
    page.reload()
    expect(page.get_by_role("heading", name="Timeline of kitchen")).to_be_visible()
    expect(page.get_by_role("status")).to_have_text("Not started.")


def test_each_source_has_its_own_timeline_in_the_order_of_beginning(page, site):
    def tell(socket):
        for seconds, event in (
            (0, {"ready": pb.Ready()}),
            (-1, {"sound": pb.Sound(id=1, label="Knock")}),
            (-9, {"caption": pb.Caption(id=2, text="<i>Late</i>.")}),
            (-5, {"status": status("missed", 0)}),
            (-1, {"sound": pb.Sound(id=1, label="Knock")}),
        ):
            response = pb.WatchResponse(seq="1-1", **event)
            response.time.FromSeconds(1000 + seconds)
            socket.send(page_event(response))

    page.route_web_socket(re.compile("camera=kitchen"), tell)
    page.goto(site.page)
    start(page, "kitchen")
    entries = page.locator("#timeline li")
    expect(entries).to_have_text([*map(re.compile, ("Knock", "Gap.*missed", "<i>Late</i>"))])
    expect(page.locator("#tags li")).to_have_text(["Knock"])
    page.get_by_role("combobox", name="Source").select_option("door")
    expect(page.get_by_role("heading", name="Timeline of door")).to_be_visible()
    expect(entries).to_have_count(0)
    page.get_by_role("combobox", name="Source").select_option("kitchen")
    expect(entries).to_contain_text(["Stopped.", "Knock"])


def test_a_double_click_on_start_starts(page, site):
    page.goto(site.page)
    page.get_by_role("combobox", name="Source").select_option("kitchen")
    page.get_by_role("button", name="Start").dblclick()
    expect(page.get_by_role("status")).to_have_text("Live.")


@pytest.mark.slow
def test_a_screen_reader_has_time_for_every_danger_and_fault(page, site):
    def danger(id, label):
        return pb.WatchResponse(sound=pb.Sound(id=id, label=label, priority=pb.PRIORITY_DANGER))

    def burst(socket):
        socket.send(page_event(pb.WatchResponse(ready=pb.Ready())))
        socket.send(json.dumps({"type": "smell", "id": 9, "label": "Toast", "text": "Toast"}))
        for code in ("no_sound", "clear"):
            socket.send(page_event(pb.WatchResponse(status=status(code, 0))))
        for response in (danger(1, "Siren"), danger(2, "Glass")):
            socket.send(page_event(response))
        sockets.append(socket)

    def beat():
        sockets[0].send(page_event(pb.WatchResponse(heartbeat=pb.Heartbeat())))
        return page.get_by_role("alert").text_content()

    sockets = []
    page.route_web_socket(re.compile("api/subscribe"), burst)
    page.goto(site.page)
    page.evaluate(ALERT_TIMES)
    start(page, "kitchen")
    expect(page.get_by_role("alert")).to_contain_text("Glass!")
    eventually(lambda: beat() == "The view is clear again.")
    shown = page.evaluate("shown")
    assert {text for text, _ in shown} == {"Siren!", "Glass!", status("no_sound", 0).text}
    assert all(seconds > 0.5 + len(text) / 15 for text, seconds in shown)
    expect(page.locator("main")).not_to_contain_text("Toast")
