"""Files: those that the browser plays, and those that only the server can read."""

import io
import re

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import media
from tests.support.browser import ask, assert_accessible, choose_file

pytestmark = pytest.mark.slow

ENDED = "The file has ended."
READ = "This browser cannot play the file, so the server has read it."
SOUND = np.concatenate([media.silence(2), media.beeps(3)])


def mp4(video="libx264", audio="aac", seconds=5, path=None, **options):
    """A rocket, and from 2 s an alarm. Its index is at its end, as a phone writes it."""
    file = path or io.BytesIO()
    with av.open(file, "w", "mp4", container_options=options) as output:
        pictures = output.add_stream(video, media.FPS, width=media.WIDTH, height=media.HEIGHT)
        pictures.codec_context.options = {
            "preset": "ultrafast",
            "x265-params": "log-level=none:pools=none",
        }
        sounds = output.add_stream(audio, 32_000, layout="mono")
        sounds.codec_context.options = {"aac_coder": "twoloop"}
        samples = np.concatenate([media.silence(2), media.beeps(seconds - 2)]).astype(np.float32)
        sound = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        sound.sample_rate = media.RATE
        frames = map(av.VideoFrame.from_ndarray, media.still("rocket", seconds))
        for stream, source in ((pictures, frames), (sounds, [sound])):
            output.mux([packet for frame in [*source, None] for packet in stream.encode(frame)])
    return path.read_bytes() if path else file.getvalue()


def video(page, script):
    return page.locator("video").evaluate(f"(video) => {script}")


def test_a_muted_file_is_heard_and_can_then_be_asked_about_sought_and_played_again(talking, site):
    page, state, danger = talking, talking.get_by_role("status"), talking.locator("li.danger")
    page.goto(site.page)
    choose_file(page, "launch.mp4", mp4())
    video(page, "video.muted = true")
    expect(page.locator("#tags .danger")).to_have_text("Alarm")
    expect(state).to_have_text(ENDED)
    spoken = page.evaluate("spoken")
    assert (spoken.count("Alarm!"), sum("rocket" in line for line in spoken)) == (1, 1)
    expect(page.get_by_role("heading", name="Timeline of launch.mp4")).to_be_visible()
    expect(page.locator("#timeline li").first).to_have_text(re.compile("0:00 Seen.*rocket"))
    page.get_by_role("button", name="Describe now").click()
    expect(page.locator("#answer")).to_contain_text("rocket")
    assert_accessible(page, "file")

    danger.get_by_role("button", name="Go to").click()
    assert video(page, "video.currentTime") == pytest.approx(2, abs=0.9)
    video(page, "void video.play()")
    expect(page.locator("#tags .danger")).to_have_text("Alarm")
    video(page, "video.pause()")
    expect(state).to_have_text("Paused.")
    expect(page.locator("#timeline .danger")).to_have_count(1)


def cut_off(path):
    whole = mp4(seconds=8, movflags="faststart", path=path / "whole.mp4")
    return whole[: len(whole) * 4 // 5]


UNPLAYABLE = {
    "hevc.mp4": lambda _: mp4(video="libx265"),
    "ac3.mp4": lambda _: mp4(audio="ac3"),
    "cut.mp4": cut_off,
    "stream.ts": lambda _: media.container("mpegts", media.still("rocket", 5), SOUND),
}


@pytest.mark.parametrize("name", UNPLAYABLE)
def test_a_file_that_the_browser_cannot_play_is_read_by_the_server(talking, site, name, tmp_path):
    page = talking
    page.goto(site.page)
    choose_file(page, name, UNPLAYABLE[name](tmp_path))
    expect(page.get_by_role("status")).to_have_text(READ)
    expect(page.locator("#timeline .danger")).to_have_text(re.compile("0:0[12] DangerAlarm"))
    expect(page.locator("#timeline li").first).to_contain_text("rocket")
    page.wait_for_function("() => /^Alarm at 0:0[12].*rocket/.test(spoken.at(-1))")
    if name == "hevc.mp4":
        ask(page, "Is there a cat?")
        expect(page.locator("#answer")).to_contain_text("no picture")
        assert_accessible(page, "uploaded")


def test_a_file_that_breaks_off_as_it_plays_is_not_left_live(talking, site):
    whole = media.container("webm", media.still("rocket", 9), media.beeps(9))
    talking.goto(site.page)
    choose_file(talking, "cut.webm", whole[: len(whole) // 2])
    expect(talking.get_by_role("status")).to_have_text(re.compile(f"{READ}|{ENDED}"))
    expect(talking.locator("#timeline .danger")).to_have_count(1)


@pytest.mark.parametrize("data", [b"words", b"", mp4()[:9000]], ids=["text", "empty", "no index"])
def test_a_file_that_nobody_can_read_is_named(page, site, data):
    page.goto(site.page)
    choose_file(page, "a.mp4", data)
    expect(page.get_by_role("alert")).to_contain_text("That file is damaged")
    expect(page.get_by_role("button", name="Start")).to_be_visible()
