"""Which sound model an export takes, and how it gets YAMNet. Every address here is loopback."""

import http.server
import logging
import threading
import time
from functools import partial

import pytest

from earsight_export.bundle.build import Recipe, build_sounds
from earsight_export.bundle.publish import amend, publish
from earsight_export.bundle.sound_choice import renew_sound
from earsight_export.exporters.sound import sed_name
from earsight_export.exporters.yamnet import download
from earsight_models.sound.network import Sed
from earsight_server.errors import BadSetup
from earsight_server.runtime.bundle import Bundle

SHIPPED = sed_name(Sed.shipped())
RELEASED_SED = "sed-8760ba3b690e"  # What the first release's bundles call its shipped network.


class Host(http.server.BaseHTTPRequestHandler):
    """Sends its server's `content`, or behaves as the path says."""

    def do_GET(self):
        server = self.server
        server.asked += 1
        if self.path == "/stalls":
            server.ended.wait()
        elif self.path in ("/trickles", "/endless"):
            self.send_response(200)
            self.end_headers()
            piece, pause = (b"x", 0.05) if self.path == "/trickles" else (bytes(2**20), 0.001)
            while not server.ended.wait(pause):
                self.wfile.write(piece)
        elif server.content is None:
            self.send_error(404)
        else:
            self.send_response(200)
            self.send_header("Content-Length", len(server.content) + (self.path == "/breaks"))
            self.end_headers()
            self.wfile.write(server.content)


@pytest.fixture
def host(tmp_path, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Host) as server:
        server.content, server.asked, server.ended = None, 0, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(download, "cache_folder", lambda: tmp_path / "cache")
        monkeypatch.setattr(download, "URL", server.url)
        monkeypatch.setenv("EARSIGHT_YAMNET_URL", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.ended.set()
        server.shutdown()


@pytest.fixture
def mirror(host, data):
    host.content = (data / "yamnet/yamnet.tflite").read_bytes()
    return host


@pytest.fixture
def exported(tmp_path):
    def export(**choices):
        publish(tmp_path / "bundle", partial(build_sounds, Recipe("cpu", **choices)))
        return Bundle.open(tmp_path / "bundle")

    return export


@pytest.mark.parametrize(
    ("path", "content", "reason"),
    [
        ("/", None, "404"),
        ("/", b"A hotel's login page", "SHA256"),
        ("/endless", None, "SHA256"),
        ("/breaks", b"The start", "cannot be reached"),
        ("/stalls", None, "does not answer"),
        ("/trickles", None, "too slow"),
    ],
)
def test_a_download_that_fails_ends_within_seconds_and_leaves_nothing(
    host, monkeypatch, tmp_path, path, content, reason
):
    host.content = content
    monkeypatch.delenv("EARSIGHT_YAMNET_URL")
    monkeypatch.setattr(download, "URL", host.url + path)
    began = time.monotonic()
    with pytest.raises(BadSetup, match=f"{reason}.*--from FILE"):
        download.fetch()
    assert time.monotonic() - began < 10
    assert list(tmp_path.iterdir()) == []


def test_a_mirror_that_is_no_address_is_named(monkeypatch):
    monkeypatch.setenv("EARSIGHT_YAMNET_URL", "yamnet.tflite")
    with pytest.raises(BadSetup, match="EARSIGHT_YAMNET_URL must be"):
        download.fetch()


def test_it_is_downloaded_once_and_again_if_the_copy_is_damaged(mirror, monkeypatch, tmp_path):
    monkeypatch.delenv("EARSIGHT_YAMNET_URL")
    assert download.fetch() == download.fetch() == mirror.content
    assert mirror.asked == 1
    (tmp_path / "cache/yamnet.tflite").write_text("cut")
    assert download.fetch() == mirror.content


def test_without_a_host_the_shipped_network_is_taken_and_one_line_says_what_is_lost(
    exported, caplog
):
    sound = exported().manifest.sound
    assert (sound.name, sound.custom) == (SHIPPED, False)
    [line] = [each.getMessage() for each in caplog.records if each.levelno >= logging.WARNING]
    assert all(part in line for part in ("no label", "dangers", "`earsight export yamnet`"))
    assert "\n" not in line


def test_the_first_export_takes_yamnet_and_later_ones_need_no_host(mirror, exported):
    assert sorted(exported().manifest.files) == ["yamnet.onnx", "yamnet.tflite"]
    bundle = exported()
    assert (len(bundle.manifest.sound.labels), mirror.asked) == (521, 1)
    (bundle.folder / "yamnet.tflite").write_bytes(bytes(download.SIZE))
    assert (exported().manifest.sound.name, mirror.asked) == ("yamnet", 2)


def test_a_bundle_that_merely_lacks_yamnet_gets_it(mirror, exported):
    content, mirror.content = mirror.content, None
    assert exported().manifest.sound.name == SHIPPED
    mirror.content = content
    assert exported().manifest.sound.name == "yamnet"


def test_going_without_yamnet_lasts_until_it_is_asked_for(mirror, exported):
    exported(yamnet=mirror.content)
    exported(sed=Sed.shipped())
    assert sorted(exported().manifest.files) == ["scene.onnx", "sound.onnx"]
    assert mirror.asked == 0
    exported(yamnet=mirror.content)
    assert exported().manifest.sound.name == "yamnet"


def test_a_users_own_network_lasts_even_where_the_first_release_left_it_unmarked(
    host, exported, tmp_path, caplog
):
    Sed(Sed.load(Sed.shipped()).settings).save(tmp_path / "own")
    first = exported(sed=tmp_path / "own").manifest
    assert exported().manifest.sound == first.sound
    amend(tmp_path / "bundle", lambda _, manifest: manifest.sound.ClearField("custom"))
    kept = exported()
    assert kept.manifest.checksums["sound.onnx"] == first.checksums["sound.onnx"]
    assert host.asked == 0

    (kept.folder / "sound.onnx").write_text("cut")
    assert exported().manifest.sound.name == SHIPPED
    assert "own sound model is damaged" in caplog.text


def test_the_first_releases_network_gives_way_to_this_one(host, exported, tmp_path):
    def as_released(_, manifest):
        manifest.sound.name = RELEASED_SED

    exported(sed=Sed.shipped())
    amend(tmp_path / "bundle", as_released)
    assert exported().manifest.sound.name == SHIPPED
    amend(tmp_path / "bundle", as_released)
    amend(tmp_path / "bundle", renew_sound)
    sound = Bundle.open(tmp_path / "bundle").manifest.sound
    assert (sound.name, sound.custom, host.asked) == (SHIPPED, True, 0)
