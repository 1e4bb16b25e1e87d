"""The page, in a real browser whose camera and microphone play a clip."""

import json
import os
import re
import urllib.error
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from earsight_protos import earsight_pb2 as pb
from earsight_protos.statuses import status
from earsight_server.media.decode import decode_file
from earsight_server.transports.page.app import page_event
from tests.support import media, oddities
from tests.support.cameras import WebCamera, free_port
from tests.support.running import DIRECT, Server, needs, tool

AXE = Path(__file__).parents[1] / "node_modules/axe-core/axe.min.js"
PHONE = {"viewport": {"width": 390, "height": 844}, "device_scale_factor": 2}
# Stands in for the system's voice, which a headless browser lacks.
VOICE = """
window.spoken = [];
window.SpeechSynthesisUtterance = class { constructor(text) { this.text = text; } };
Object.defineProperty(window, "speechSynthesis", { value: {
  getVoices: () => [{ localService: true, lang: "en-GB" }],
  speak(line) { spoken.push(line.text); setTimeout(line.onend, 300); },
  cancel() {},
}});
"""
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


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    folder = tmp_path_factory.mktemp("devices")
    frames = [each.frame for each in decode_file(media.SAMPLE) if hasattr(each.frame, "width")]
    first = frames[: len(frames) // 5]
    video = oddities.video(first, np.arange(len(first)) / 30, "mjpeg", "mjpeg", pix_fmt="yuvj420p")
    (folder / "camera.mjpeg").write_bytes(video)
    ringing = np.concatenate([media.silence(1), media.beeps(3), media.silence(3)])
    (folder / "a.wav").write_bytes(oddities.sound(ringing, media.RATE, "mono", "wav", "pcm_s16le"))
    flags = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={folder / 'camera.mjpeg'}",
        f"--use-file-for-fake-audio-capture={folder / 'a.wav'}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"), args=flags)


@pytest.fixture(scope="module")
def site(models):
    with ExitStack() as stack:
        camera = stack.enter_context(WebCamera(media.photo("coffee")))
        config = f'[cameras.kitchen]\nurl = "{camera.url}"'
        yield SimpleNamespace(
            camera=camera, server=stack.enter_context(Server(models, config=config))
        )


@pytest.fixture
def page(browser):
    expect.set_options(timeout=20_000)
    with browser.new_context(**PHONE) as context:
        page, faults, asked = context.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: asked.append(request.url))
        yield page
        assert faults == []
        assert all("://127.0.0.1:" in url for url in asked)


def assert_accessible(page, name):
    needs("axe-core", AXE.exists())
    page.evaluate(AXE.read_text())
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("axe.run().then((result) => result.violations)") == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("EARSIGHT_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def test_by_keyboard_and_screen_reader_with_the_browsers_camera(page, site):
    page.goto(site.server.page)
    assert_accessible(page, "idle")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("[aria-live=polite]")).to_contain_text("cat")
    expect(page.get_by_role("alert")).to_have_text("Alarm!")
    expect(page.locator("#caption")).to_contain_text("cat")
    page.keyboard.press("Alt+Shift+Q")
    page.keyboard.type("Is there a cat?\n")
    expect(page.locator("#answer")).to_have_text("Yes. I see a cat ahead.")
    page.keyboard.press("Alt+Shift+D")
    expect(page.locator("#timeline li", has_text="Answer")).to_have_count(2)
    expect(page.locator("#answer")).to_contain_text("cat")
    expect(page.locator("#tags .danger")).to_have_text("Alarm")
    assert_accessible(page, "camera")


def test_a_file_is_spoken_and_one_that_cannot_be_played_is_named(page, site, tmp_path):
    page.add_init_script(VOICE)
    page.goto(site.server.page)
    page.get_by_label("Source").last.select_option(":file")
    (tmp_path / "a.webm").write_bytes(
        media.container("webm", media.still("rocket", 3), media.beeps(3))
    )
    (tmp_path / "b.mp4").write_text("words")
    page.get_by_label("File", exact=True).set_input_files(tmp_path / "b.mp4")
    expect(page.get_by_role("status")).to_contain_text("cannot play that file")
    page.get_by_label("File", exact=True).set_input_files(tmp_path / "a.webm")
    expect(page.get_by_role("status")).to_have_text("The file has ended.")
    spoken = page.evaluate("spoken")
    assert (spoken.count("Alarm!"), sum("rocket" in line for line in spoken)) == (1, 1)
    assert_accessible(page, "file")


def test_a_configured_camera_on_a_wide_screen(page, site):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(site.server.page)
    page.get_by_label("Source").last.select_option("kitchen")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#caption")).to_contain_text("coffee")
    expect(page.locator("#picture")).to_have_js_property("naturalWidth", media.WIDTH)
    page.get_by_role("button", name="Describe now").click()
    expect(page.locator("#answer")).to_contain_text("coffee")
    with page.expect_websocket(lambda socket: "VERBOSITY_QUIET" in socket.url):
        page.get_by_label("Tell me").select_option("QUIET")
    expect(page.locator("#caption")).to_have_text("Watching.")
    page.get_by_label("Tell me").select_option("NORMAL")
    expect(page.locator("#caption")).to_contain_text("coffee")
    expect(page.locator("#timeline li", has_text="Seen")).to_have_count(1)
    site.camera.picture = media.flat(0, 1)[0]
    expect(page.get_by_role("alert")).to_have_text("Too dark to describe.")
    assert_accessible(page, "configured")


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

    sockets = []
    page.route_web_socket(re.compile("api/subscribe"), burst)
    page.goto(site.server.page)
    page.evaluate(ALERT_TIMES)
    page.get_by_label("Source").last.select_option("kitchen")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("alert")).to_contain_text("Glass!")
    sockets[0].send(page_event(pb.WatchResponse(heartbeat=pb.Heartbeat())))
    expect(page.get_by_role("alert")).to_have_text("The view is clear again.")
    shown = page.evaluate("shown")
    assert {text for text, _ in shown} == {"Siren!", "Glass!", status("no_sound", 0).text}
    assert all(seconds > 0.5 + len(text) / 15 for text, seconds in shown)
    expect(page.locator("main")).not_to_contain_text("Toast")


def test_a_subscription_with_an_unknown_verbosity_is_refused(page, site):
    page.goto(site.server.page)
    address = site.server.page.replace("http", "ws") + "api/subscribe?camera=kitchen&verbosity=9"
    first = (
        "(url) => new Promise((done) => { new WebSocket(url).onmessage = (m) => done(m.data); })"
    )
    assert json.loads(page.evaluate(first, address))["text"] == "there is no verbosity 9"


def test_it_says_when_the_server_is_lost_and_goes_on_when_it_is_back(page, models):
    port = f"--page-port={free_port()}"
    with Server(models, port) as server:
        page.goto(server.page)
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_role("status")).to_have_text("Live.")
    expect(page.get_by_role("alert")).to_have_text("Connection lost.")
    with Server(models, port):
        expect(page.locator("#caption")).to_contain_text("cat")


@pytest.mark.parametrize(
    ("path", "headers", "code"),
    [
        ("", {"Host": "rebound.example"}, 421),
        ("api/cameras", {"Host": "rebound.example"}, 421),
        ("api/watch", {"Origin": "http://other.example"}, 403),
        ("api/subscribe?camera=kitchen", {"Origin": "http://127.0.0.1:1"}, 403),
        ("api/cameras", {"Origin": "null"}, 403),
        ("api/frame?camera=kitchen", {"Sec-Fetch-Site": "cross-site"}, 403),
        ("api/frame?camera=attic", {}, 404),
    ],
)
def test_other_sites_cannot_drive_it(site, path, headers, code):
    with pytest.raises(urllib.error.HTTPError) as raised:
        DIRECT.open(urllib.request.Request(site.server.page + path, headers=headers))
    assert raised.value.code == code
    assert "frame-ancestors 'none'" in raised.value.headers["Content-Security-Policy"]
