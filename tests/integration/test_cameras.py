"""Configured cameras, pulled from real servers."""

import io
import json
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import grpc
import numpy as np
import pytest
from PIL import Image

from earsight import Caption, Client, EarsightError, Filter, Ready, Sound, Status
from tests.support import media
from tests.support.cameras import PASSWORD, USER, MediaMtx, Publisher, WebCamera, free_port
from tests.support.running import COMMAND, Collected, Server, earsight, eventually, statuses

RINGING = np.concatenate([media.beeps(2), media.silence(4)])
PROTOCOLS = ("rtsp", "rtmp", "srt", "hls")


@pytest.fixture(scope="module")
def site(models):
    cat = media.still("chelsea", 6)
    with ExitStack() as stack:
        mtx = stack.enter_context(MediaMtx())
        for path, format in (("door", "mov"), ("locked", "nut")):
            data = media.container(format, cat, RINGING, camera=True)
            stack.enter_context(Publisher(mtx.url(path), data))
        half = np.hstack([media.photo("coffee"), media.photo("astronaut")])[::-1, ::-1]
        web = stack.enter_context(WebCamera(half))
        urls = {protocol: mtx.url("door", protocol) for protocol in PROTOCOLS} | {
            "locked": mtx.url("locked", login=f"{USER}:${{SECRET}}@"),
            "wrong": mtx.url("locked", login=f"{USER}:${{SECRET}}x@"),
            "absent": f"rtsp://{USER}:${{SECRET}}@127.0.0.1:{free_port()}/x",
        }
        config = "".join(f'[cameras.{name}]\nurl = "{url}"\n' for name, url in urls.items())
        config += f'[cameras.web]\nurl = "{web.url}"\nrotate = 180\nmasks = [[0.5, 0, 1, 1]]\n'
        config += 'captioner = "vlm-stock"\n'  # The tiny witnesses know only whole photographs.
        config += '[cameras.device]\nurl = "lavfi:testsrc2=rate=4,realtime"\n'
        config += 'microphone = "lavfi:sine=frequency=200,arealtime"\n'
        server = stack.enter_context(
            Server(models, "--capacity=0", config=config, env={"SECRET": PASSWORD})
        )
        client = stack.enter_context(Client(server.address))
        told = {name: Collected(client.subscribe(name)) for name in client.cameras()}
        yield SimpleNamespace(server=server, client=client, told=told, mtx=mtx, web=web)


def pixels(jpeg):
    return np.array(Image.open(io.BytesIO(jpeg))).astype(int)


@pytest.mark.parametrize("name", [*PROTOCOLS, "locked"])
def test_each_protocol_gives_captions_and_sounds_and_so_does_g711(site, name):
    told = site.told[name]
    assert "cat" in told.wait(Caption).text
    assert told.wait(Sound, final=True).label == "Alarm"
    assert isinstance(told[0], Ready)
    assert {event.stream for event in told} == {name}


def test_a_mask_hides_its_part_from_captions_and_frames_once_the_picture_is_upright(site):
    caption = site.told["web"].wait(Caption)
    assert "coffee" in caption.text or "cup" in caption.text
    for seq in (caption.seq, ""):
        shown, hidden = np.hsplit(pixels(site.client.frame("web", seq)), 2)
        assert np.abs(shown - media.photo("coffee")).mean() < 6
        assert hidden[:, 16:].std(axis=(0, 1)).max() < 1


def test_a_camera_is_pulled_once_however_many_subscribe(site):
    with Client(site.server.address) as client:
        late = [Collected(client.subscribe("web")) for _ in range(50)]
        standing = site.told["web"].wait(Caption)
        assert all(each.wait(Caption) == standing for each in late)
        assert site.server.metric("subscribers") >= 50
    assert (site.web.connections, site.mtx.readers("locked")) == (1, 1)


def test_a_subscriber_resumes_after_its_last_event_with_its_own_filter(site):
    told = site.told["rtsp"]
    eventually(lambda: sum(isinstance(event, Sound) for event in told) >= 4)
    first, *rest = [event for event in list(told) if isinstance(event, Sound)]
    with Client(site.server.address) as client:
        only = Filter(types=["sound"], dangers_only=True)
        resumed = Collected(client.subscribe("rtsp", after=first.seq, only=only))
        eventually(lambda: resumed[1 : len(rest) + 1] == rest, 5, lambda: (resumed, rest))
        stranger = Collected(client.subscribe("rtsp", after="1-0000000001"))
        stranger.wait(Sound, seq=first.seq)
        assert stranger[1].code == "missed"
    assert (
        np.abs(pixels(site.client.frame("rtsp", rest[-1].seq)) - media.photo("chelsea")).mean() < 8
    )


def test_each_camera_exports_whether_it_is_up_its_frames_age_and_its_level(site):
    metric = site.server.metric
    eventually(lambda: metric("camera_audio_level_dbfs", camera="device") < 0)
    # FFmpeg's sine has an eighth of full scale.
    assert metric("camera_audio_level_dbfs", camera="device") == pytest.approx(-21.1, abs=1)
    assert [metric("camera_up", camera=name) for name in ("device", "absent")] == [1, 0]
    ages = [metric("camera_frame_age_seconds", camera=name) for name in ("device", "absent")]
    assert ages[0] < min(2, ages[1])
    assert np.isnan(metric("camera_audio_level_dbfs", camera="web"))


def test_a_camera_that_is_down_says_so_and_shows_its_password_nowhere(site):
    with pytest.raises(EarsightError, match="has no picture") as raised:
        site.client.describe(camera="absent")
    assert raised.value.code == grpc.StatusCode.UNAVAILABLE
    for name in ("absent", "wrong"):
        site.told[name].wait(Status)
        assert [status.code for status in statuses(site.told[name])] == ["offline"]
    assert site.server.metric("camera_reconnects_total", camera="wrong") <= 3
    assert "401" in site.server.log()
    assert "w0rd" not in f"{site.server.log()}{site.server.samples()}{site.told}"


def test_a_client_can_name_a_camera_but_never_an_address(site):
    with WebCamera(media.photo("coffee")) as other:
        for call in (
            lambda: next(site.client.subscribe(other.url)),
            lambda: site.client.frame(other.url),
            lambda: site.client.describe(camera=other.url),
        ):
            with pytest.raises(EarsightError, match="this server has: rtsp") as raised:
                call()
            assert raised.value.code == grpc.StatusCode.NOT_FOUND
        assert other.connections == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"after": "yesterday"}, "not the seq"),
        ({"only": Filter(types=["sounds"])}, "did you mean 'sound'"),
        ({"only": Filter(labels=["Alarn"])}, "did you mean 'Alarm'"),
    ],
)
def test_a_bad_subscription_is_refused(site, options, cause):
    with pytest.raises(EarsightError, match=cause):
        next(site.client.subscribe("rtsp", **options))


def first_of(kind, *arguments):
    with subprocess.Popen([*COMMAND, *arguments, "--json"], stdout=subprocess.PIPE) as process:
        try:
            return next(e for e in map(json.loads, process.stdout) if e["type"] == kind)
        finally:
            process.kill()


def test_the_commands_list_follow_and_describe_cameras(site):
    remote = ("--server", site.server.address)
    assert {"rtsp up", "absent down"} <= set(earsight("subscribe", *remote).stdout.splitlines())
    assert "cat" in first_of("caption", "subscribe", "rtsp", *remote)["text"]
    assert "cat" in earsight("describe", "--camera=rtsp", "--brief", *remote).stdout


@pytest.mark.parametrize("protocol", ["rtsp", "srt"])
def test_watch_reads_a_camera_on_the_clients_side(site, protocol):
    url = site.mtx.url("door", protocol)
    event = first_of("sound", "watch", url, "--server", site.server.address)
    assert (event["label"], event["stream"], "time" in event) == ("Alarm", "127.0.0.1", True)


def test_watch_joins_a_webcam_to_its_microphone(site, tmp_path):
    (tmp_path / "a.wav").write_bytes(media.container("mov", samples=media.beeps(20)))
    microphone = f"lavfi:amovie={tmp_path / 'a.wav'},arealtime"
    with WebCamera(media.photo("chelsea")) as webcam, Client(site.server.address) as client:
        told = Collected(client.watch(webcam.url, microphone=microphone))
        caption, sound = told.wait(Caption), told.wait(Sound)
    assert ("cat" in caption.text, sound.label) == (True, "Alarm")
    assert abs(caption.start - sound.start) < 1.5
