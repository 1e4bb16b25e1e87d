"""One browser and one server, which all the tests of the page share."""

from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import media, oddities
from tests.support.browser import MICROPHONE, PHONE, SENT, VOICE, AlarmCamera, Link
from tests.support.cameras import WebCamera
from tests.support.running import Server, tool

DOOR = "timeout = 2\nzones.porch = [0.25, 0.2, 0.7, 1]\nmasks = [[0.85, 0, 1, 0.3]]"


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    """Its camera shows a cat, and its microphone hears an alarm come and go."""
    folder = tmp_path_factory.mktemp("devices")
    (folder / "camera.mjpeg").write_bytes(media.jpeg(media.photo("cat")))
    ringing = np.concatenate([media.silence(1), media.beeps(3), media.silence(3)])
    (folder / "a.wav").write_bytes(oddities.sound(ringing, media.RATE, "mono", "wav", "pcm_s16le"))
    flags = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={folder / 'camera.mjpeg'}",
        f"--use-file-for-fake-audio-capture={folder / 'a.wav'}",
    ]
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"), args=flags)


@pytest.fixture(scope="package")
def running_site(models):
    with ExitStack() as stack:
        kitchen = stack.enter_context(AlarmCamera(media.photo("coffee")))
        door = stack.enter_context(WebCamera(media.photo("brick")))
        config = (
            f'[store]\nframes = true\n[cameras.kitchen]\nurl = "{kitchen.url}"\nobjects = false\n'
        )
        config += f'[cameras.door]\nurl = "{door.url}"\n{DOOR}'
        server = stack.enter_context(Server(models, "--capacity=0", config=config))
        yield SimpleNamespace(kitchen=kitchen, door=door, server=server, page=server.page)


@pytest.fixture
def site(running_site):
    cameras = running_site.kitchen, running_site.door
    pictures = [each.picture for each in cameras]
    yield running_site
    running_site.kitchen.rings = False
    for camera, picture in zip(cameras, pictures, strict=True):
        camera.picture = picture


@pytest.fixture
def link(site):
    with closing(Link(site.page)) as made:
        yield made


@pytest.fixture
def page(browser):
    """As a screen reader's user has it, on a phone."""
    with browser.new_context(viewport=PHONE) as context:
        page, faults, asked = context.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: asked.append(request.url))
        yield page
        assert faults == []
        assert all("://127.0.0.1:" in url for url in asked)


@pytest.fixture
def talking(page):
    """With a voice, and a microphone in a quiet room. What it sends is kept."""
    for script in (VOICE, MICROPHONE, SENT):
        page.add_init_script(script)
    return page
