"""What the wearer is told when something stops: the link, a camera, the server or the phone."""

import re

import pytest
from playwright.sync_api import expect

from earsight_protos import earsight_pb2 as pb
from earsight_server.transports.page.replies import page_event
from tests.support import media
from tests.support.browser import ask, assert_accessible, changes, hear, sent, start
from tests.support.cameras import free_port
from tests.support.running import Server

pytestmark = pytest.mark.slow

# As iOS does it: the audio stays stopped while the screen is locked, and the wake lock is let go.
LOCKING = """
const Real = AudioContext, locks = [];
let context, isLocked = false;
window.AudioContext = class extends Real {
  constructor() { super(); context = this; }
  resume() { return isLocked ? Promise.resolve() : super.resume(); }
};
navigator.wakeLock.request = async () => {
  locks.push({ released: false, release() { this.released = true; } });
  return locks.at(-1);
};
window.heldLocks = () => locks.filter((lock) => !lock.released).length;
window.lock = () => { isLocked = true; locks.at(-1).release(); return context.suspend(); };
window.unlock = () => { isLocked = false; document.dispatchEvent(new Event("visibilitychange")); };
"""


@pytest.mark.parametrize("source", ["kitchen", ":device"])
def test_an_alarm_outlasts_a_cut_link(talking, site, link, source):
    page, dangers = talking, talking.locator("#tags .danger")
    page.goto(link.page)
    start(page, source)
    site.kitchen.rings = source == "kitchen"
    hear(page, media.beeps(0.6), loop=True)
    expect(dangers).to_have_text("Alarm")
    expect(page.get_by_role("status")).to_have_text("Live.")
    states, tags = changes(page.get_by_role("status")), changes(page.locator("#tags"))
    link.cut()
    expect(dangers).to_have_text("Alarm, when last heard")
    page.wait_for_timeout(2500)
    assert states() == ["Connection lost."]
    if source == "kitchen":
        assert_accessible(page, "lost")
    link.mend()
    expect(page.get_by_role("status")).to_have_text("Live.")
    expect(dangers).to_have_text("Alarm")
    assert all("Alarm" in each for each in tags())
    page.wait_for_function(
        "() => spoken.lastIndexOf('Alarm!') > spoken.indexOf('Connection lost.')"
    )
    assert page.evaluate("spoken").count("Connection lost.") == 1
    expect(page.locator("#timeline .gap")).to_contain_text("Connection lost. Back at")
    if source == "kitchen":
        expect(page.locator("#timeline .danger")).to_have_count(1)
        site.kitchen.rings = False
        expect(dangers).to_have_count(0)


def test_a_camera_that_is_offline_never_reads_live_or_watching(page, site, link):
    page.goto(link.page)
    start(page, "door")
    expect(page.get_by_role("status")).to_have_text("Live.")
    picture, site.door.picture = site.door.picture, None
    expect(page.get_by_role("status")).to_have_text("Offline.")
    states = changes(page.get_by_role("status"))
    link.cut()
    expect(page.get_by_role("status")).to_have_text("Connection lost.")
    link.mend()
    expect(page.get_by_role("status")).to_have_text("Offline.")
    expect(page.locator("#caption")).to_have_text("The camera is not answering.")
    expect(page.locator("#timeline li", has_text="not answering")).to_have_count(1)
    assert "Live." not in states()
    assert_accessible(page, "offline")
    site.door.picture = picture
    expect(page.get_by_role("status")).to_have_text("Live.")


@pytest.mark.parametrize("source", ["kitchen", ":device"])
def test_a_link_that_falls_silent_is_not_live_and_its_question_is_ended(talking, link, source):
    page = talking
    page.goto(link.page)
    start(page, source)
    expect(page.get_by_role("status")).to_have_text("Live.")
    states = changes(page.get_by_role("status"))
    link.stall()
    ask(page, "Is there a cat?")
    expect(page.locator("#answer")).to_have_text("No answer. Connection lost.")
    assert states()[-2:] == ["Running late.", "Connection lost."]
    page.wait_for_function("() => spoken.includes('No answer. Connection lost.')")
    link.mend()
    expect(page.get_by_role("status")).to_have_text("Live.")
    link.stall()
    ask(page, "Is there a dog?")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#answer")).to_have_text("No answer. Stopped.")


def test_a_server_that_falls_behind_the_media_is_not_live(talking, site):
    def stuck(socket):
        socket.send(page_event(pb.WatchResponse(ready=pb.Ready())))
        beat = page_event(pb.WatchResponse(heartbeat=pb.Heartbeat(position=0)))
        socket.on_message(lambda _: socket.send(beat))

    talking.route_web_socket(re.compile("api/watch"), stuck)
    talking.goto(site.page)
    start(talking)
    expect(talking.get_by_role("status")).to_have_text("Running late.")
    expect(talking.get_by_role("status")).to_have_text("Connection lost.")


def test_a_locked_phone_is_not_live_and_wakes_whole(talking, site):
    page = talking
    page.add_init_script(LOCKING)
    page.goto(site.page)
    start(page)
    expect(page.get_by_role("status")).to_have_text("Live.")
    page.evaluate("lock()")
    expect(page.get_by_role("status")).to_contain_text("The browser has stopped the sound.")
    sent(page)
    page.wait_for_timeout(1500)
    assert {"JFIF" in each for each in sent(page)} == {True}
    page.evaluate("document.querySelector('video').pause()")
    expect(page.get_by_role("status")).to_contain_text("No camera.")
    page.evaluate("unlock()")
    expect(page.get_by_role("status")).to_have_text("Live.")
    page.wait_for_function("() => spoken.includes('The sound is back.')")
    assert page.evaluate("heldLocks()") == 1
    page.get_by_role("button", name="Stop").click()
    assert page.evaluate("heldLocks()") == 0


def test_it_says_when_the_server_is_lost_and_goes_on_when_it_is_back(page, models):
    port = f"--page-port={free_port()}"
    with Server(models, port) as server:
        page.goto(server.page)
        start(page)
        expect(page.get_by_role("status")).to_have_text("Live.")
    expect(page.get_by_role("alert")).to_have_text("Connection lost.")
    with Server(models, port):
        expect(page.locator("#caption")).to_contain_text("cat")
