"""Cameras' URLs, certificates and dialects, as the client and the server each open them."""

import base64
import hashlib
import io
import ipaddress
import re
import select
import socket
import socketserver
import threading
import time
from contextlib import closing, suppress
from itertools import islice
from urllib.parse import unquote
from urllib.request import parse_http_list, parse_keqv_list

import av
import pytest
from cryptography import x509
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from earsight import EarsightError
from earsight.sources.opening import name_of, open_source
from earsight_protos.media.chunks import ChunkReader
from earsight_protos.media.feeds import FeedError
from earsight_protos.media.mjpeg import split_jpegs
from earsight_protos.media.urls import parse_url
from earsight_server.config.cameras import CameraSettings
from earsight_server.config.settings import Settings
from earsight_server.errors import BadSetup
from earsight_server.media.decode import MediaDecoder
from tests.support import media
from tests.support.cameras import (
    PASSWORD,
    USER,
    MediaMtx,
    Publisher,
    ScriptedCamera,
    make_certificate,
)
from tests.support.running import earsight

# Each test starts from pytest's filters, and so without the one that network.py sets.
pytestmark = pytest.mark.filterwarnings("ignore::av.error.UnusedOptionWarning")

CAT = media.jpeg(media.photo("chelsea"))
OK = b"HTTP/1.0 200 OK\r\n"
REFUSED = (EarsightError, FeedError)
LOOPBACK = [x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]


def by_the_client(url, count=1, certificate=None):
    source = open_source(url, camera_certificate=certificate)
    with closing(source.chunks):
        frames = MediaDecoder(source.live).container(ChunkReader(source.chunks))
        return list(islice(frames, count))


def by_the_server(url, count=1, certificate=None):
    settings = CameraSettings(url=url, certificate=certificate, timeout=2)
    with settings.open() as feed, closing(MediaDecoder(live=True).opened(feed)) as frames:
        return list(islice(frames, count))


@pytest.fixture(params=[by_the_client, by_the_server])
def frames(request):
    return request.param


def snapshot(_=None, data=CAT):
    return [OK + b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(data), data]


def stream(part):
    def reply(_):
        yield OK + b"Content-Type: multipart/x-mixed-replace;boundary=x\r\n\r\n"
        while True:
            yield part.replace(b"SIZE", b"%d" % len(CAT)).replace(b"PICTURE", CAT)
            time.sleep(0.1)

    return reply


DIALECTS = {
    "boundary last": b"Content-Type: image/jpeg\r\nContent-Length: SIZE\r\n\r\nPICTURE\r\n--x\r\n",
    "type with size": b"--x\r\nContent-Type: image/jpeg;size=SIZE\r\n\r\nPICTURE\r\n",
    "no dashes": b"x\nContent-type: image/jpg\n\nPICTURE\n",
    "no type": b"\r\n--other\r\n\r\nPICTURE",
    "other header first": b"X-Timestamp: 1.5\r\nContent-Type: image/jpeg\r\n\r\nPICTURE\r\n--x\r\n",
    "wrong length": b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: 10\r\n\r\nPICTURE\r\n",
    "bare": b"PICTURE",
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_mjpeg_is_read_whatever_lies_between_its_pictures(frames, dialect):
    with ScriptedCamera(stream(DIALECTS[dialect])) as camera:
        found = frames(camera.url, 3)
    assert [each.frame.width for each in found] == [media.WIDTH] * 3
    assert camera.requests == 1


@given(st.integers(1, 4000))
def test_jpegs_are_split_however_they_arrive_and_a_thumbnail_is_no_picture(size):
    small = media.jpeg(media.photo("coffee")[:8, :8])
    outer = small[:2] + b"\xff\xe1" + (len(small) + 2).to_bytes(2) + small + small[2:]
    data = b"junk\xff" + outer + b"\r\n--x" + small[:-2] + small
    assert list(split_jpegs(media.pieces(data, size))) == [outer, small, small]


def png():
    Image.fromarray(media.photo("chelsea")).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


SNAPSHOTS = {
    "sized": snapshot,
    "unsized": lambda _: [OK + b"\r\n", CAT],
    "png": lambda _: snapshot(data=png()),
    "busy": lambda r: [b"HTTP/1.0 503 Busy\r\n\r\n"] if r.server.requests == 2 else snapshot(),
    "cut": lambda r: snapshot(data=b"" if r.server.requests == 2 else CAT),
}


@pytest.mark.parametrize("kind", SNAPSHOTS)
def test_a_url_that_gives_one_picture_is_polled(frames, kind):
    with ScriptedCamera(SNAPSHOTS[kind]) as camera:
        first, second = frames(camera.url, 2)
    assert 0.3 < second.time - first.time < 2.5
    assert camera.requests <= 5


def test_a_polled_camera_that_stops_answering_fails_at_the_timeout():
    with (
        ScriptedCamera(lambda r: snapshot() if r.server.requests == 1 else []) as camera,
        pytest.raises(FeedError, match="no picture in time"),
    ):
        by_the_server(camera.url, 2)


def test_a_recording_at_a_url_is_played_once():
    data = media.container("mp4", media.still("chelsea", 1))
    with ScriptedCamera(lambda _: snapshot(data=data)) as site:
        assert len(by_the_client(site.url, 100)) == media.FPS


@pytest.mark.parametrize("password", ["a[b]c", "a#b", "1#b", "a@b#c]", "a/b", "a?b", "a b+c", "é%"])
def test_a_password_is_taken_as_it_is_typed(frames, password):
    wanted = "Basic " + base64.b64encode(f"admin:{password}".encode()).decode()

    def reply(request):
        if request.headers["Authorization"] == wanted:
            return snapshot()
        return [b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="camera"\r\n\r\n']

    with ScriptedCamera(reply) as camera:
        assert frames(camera.url.replace("//", f"//admin:{password}@"))


@given(st.lists(st.sampled_from([*"[]#/?@:. 1", "zq"]), max_size=8).map("".join))
def test_no_piece_of_a_password_is_ever_shown(password):
    url = f"rtsp://admin:{password}@camera.local:554/door"
    assert name_of(url) in ("camera.local", "url")
    try:
        shown = repr(parsed := parse_url(url))
    except ValueError as error:
        shown = str(error)
        assert "%2F" in shown
    else:
        assert f":{password}@camera" in unquote(parsed.escaped)
    assert "zq" not in shown


@pytest.mark.parametrize(
    "url",
    [
        "udp://@:1234",
        "file:///a@b.ts",
        "http://10.0.0.2:88/cgi?pwd=a@b",
        "https://site.example/@me/a.mp4",
        "rtsp://[::1]:5/a",
    ],
)
def test_a_plain_url_is_left_as_it_is(url):
    assert parse_url(url).escaped == url


@pytest.mark.parametrize(
    "words",
    [
        ["URL"],
        ["describe", "URL"],
        ["watch", "a.mp4", "URL"],
        ["watch", "a.mp4", "--rotate=URL"],
        ["watch", "rtsp://admin:zq", "zq@127.0.0.1/door"],
        ["watch", "rtsp:/admin:zq@127.0.0.1"],
        ["watch", "admin:zq@127.0.0.1/door"],
        ["watch", "rtsp://admin:zq/zq@zq@127.0.0.1/door"],
    ],
)
def test_a_url_in_the_wrong_place_or_shape_is_not_quoted(words):
    result = earsight(*(word.replace("URL", "rtsp://admin:zq[zq@127.0.0.1/a") for word in words))
    assert result.returncode in (1, 2)
    assert not re.search("zq|Traceback", result.stdout + result.stderr)


def test_a_setting_says_what_to_escape_and_quotes_nothing(tmp_path):
    (tmp_path / "a.toml").write_text('[cameras.door]\nurl = "rtsp://admin:12/zq@camera/door"')
    with pytest.raises(BadSetup, match="%2F") as error:
        Settings.load(tmp_path / "a.toml", {})
    assert "zq" not in str(error.value)


def is_signed(header, method):
    """With SHA-256, as RFC 7616 has it."""

    def digest(*parts):
        return hashlib.sha256(":".join(parts).encode()).hexdigest()

    if not (header or "").startswith("Digest "):
        return False
    given = parse_keqv_list(parse_http_list(header.removeprefix("Digest ")))
    counted = [given[name] for name in ("nc", "cnonce", "qop") if name in given]
    secret, request = digest(USER, "camera", PASSWORD), digest(method, given["uri"])
    return given["response"] == digest(secret, "abc", *counted, request)


CHALLENGE = b'WWW-Authenticate: Digest realm="camera", nonce="abc", algorithm=SHA-256, qop="auth"'


def test_sha256_digest_over_http(frames):
    def reply(request):
        signed = is_signed(request.headers["Authorization"], "GET")
        return snapshot() if signed else [b"HTTP/1.0 401 No\r\n" + CHALLENGE + b"\r\n\r\n"]

    with ScriptedCamera(reply) as camera:
        assert frames(camera.url.replace("//", f"//{USER}:{PASSWORD}@"))
        with pytest.raises(REFUSED, match="401"):
            frames(camera.url.replace("//", f"//{USER}:wrong@"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    own = make_certificate(tmp_path_factory.mktemp("camera") / "camera.pem")
    data = media.container("mov", media.still("chelsea", 4), camera=True)
    with MediaMtx(own) as mtx, Publisher(mtx.url("door"), data):
        mtx.certificate = own
        yield mtx


def test_sha256_digest_over_rtsp(frames, site):
    class Gate(socketserver.StreamRequestHandler):
        """Asks for the digest, and then leaves the client to a real server."""

        rbufsize = 0

        def handle(self):
            while head := b"".join(iter(lambda: self.rfile.readline().strip(b"\r"), b"\n")):
                fields = dict(re.findall(r"(\S+): (.*)\r", head.decode()))
                if is_signed(fields.get("Authorization"), head.split()[0].decode()):
                    return self.relay(head + b"\r\n")
                refusal = f"RTSP/1.0 401 No\r\nCSeq: {fields['CSeq']}\r\n".encode()
                self.wfile.write(refusal + CHALLENGE + b"\r\n\r\n")

        def relay(self, first):
            with socket.create_connection(("127.0.0.1", site.port)) as server:
                server.sendall(first)
                ends = {server: self.request, self.request: server}
                with suppress(ConnectionError):
                    while data := (ready := select.select(list(ends), [], [])[0][0]).recv(65536):
                        ends[ready].sendall(data)

    with socketserver.TCPServer(("127.0.0.1", 0), Gate) as gate:
        threading.Thread(target=gate.handle_request, daemon=True).start()
        assert frames(f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{gate.server_address[1]}/door")


@pytest.fixture
def proxy(monkeypatch):
    with ScriptedCamera(lambda _: [b"HTTP/1.0 502 No\r\n\r\n"]) as server:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "")
        yield
    assert server.requests == 0


@pytest.mark.parametrize("protocol", ["rtsps", "rtmps", "hls"])
def test_only_a_cameras_own_certificate_opens_it_and_no_proxy_is_used(
    frames, site, protocol, proxy, tmp_path
):
    url = site.url("door", protocol).replace("http:", "https:")
    for other in (None, make_certificate(tmp_path / "other.pem")):
        with pytest.raises(REFUSED, match=r"not trusted.*`certificate`.*--camera-certificate"):
            frames(url, certificate=other)
    assert isinstance(frames(url, certificate=site.certificate)[0].frame, av.VideoFrame)


@pytest.mark.parametrize("ending", [".m3u8", ""])
@pytest.mark.parametrize("secure", [False, True])
def test_a_playlists_segments_are_fetched_as_it_is(proxy, tmp_path, monkeypatch, secure, ending):
    own = make_certificate(tmp_path / "own.pem", alternatives=LOOPBACK) if secure else None
    monkeypatch.setenv("SSL_CERT_FILE", str(own))
    segment = media.container("mpegts", media.still("chelsea", 1))
    playlist = b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"
    with ScriptedCamera(
        lambda request: snapshot(data=segment if ".ts" in request.path else playlist), own
    ) as camera:
        assert len(by_the_server(camera.url + ending, 100)) == media.FPS


@pytest.mark.parametrize("kind", ["authority", "wildcard", "address", "signed by its maker"])
def test_a_cameras_own_certificate_is_trusted_whatever_its_name(kind, tmp_path, proxy):
    options = {
        "authority": {"is_ca": True},
        "wildcard": {"alternatives": [x509.DNSName("*.maker.example")]},
        "address": {"alternatives": [x509.IPAddress(ipaddress.ip_address("192.0.2.1"))]},
        "signed by its maker": {"issuer": make_certificate(tmp_path / "ca", "Maker", is_ca=True)},
    }
    own = make_certificate(tmp_path / "camera.pem", **options[kind])
    with ScriptedCamera(snapshot, own) as camera:
        assert by_the_server(camera.url, certificate=own)


@pytest.mark.parametrize("trusted_by", ["system", "setting"])
def test_an_authority_vouches_only_for_the_right_name(tmp_path, monkeypatch, trusted_by):
    authority = make_certificate(tmp_path / "ca.pem", "Authority", is_ca=True)
    if trusted_by == "system":
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    named = authority if trusted_by == "setting" else None
    right = make_certificate(tmp_path / "right.pem", alternatives=LOOPBACK, issuer=authority)
    with ScriptedCamera(snapshot, right) as camera:
        assert by_the_server(camera.url, certificate=named)
    wrong = make_certificate(tmp_path / "wrong.pem", issuer=authority)
    with ScriptedCamera(snapshot, wrong) as camera, pytest.raises(FeedError, match="mismatch"):
        by_the_server(camera.url, certificate=named)


def test_an_expired_certificate_is_named_as_the_cause(tmp_path):
    own = make_certificate(tmp_path / "camera.pem", days=-1)
    with ScriptedCamera(snapshot, own) as camera, pytest.raises(FeedError, match="expired"):
        by_the_server(camera.url, certificate=own)


def test_a_certificates_path_starts_from_the_configuration_file(tmp_path):
    config = tmp_path / "earsight.toml"
    config.write_text('[cameras.door]\nurl = "rtsps://127.0.0.1/a"\ncertificate = "door.pem"')
    with pytest.raises(BadSetup, match=r"cameras\.door\.certificate.*PEM"):
        Settings.load(config, {})
    own = make_certificate(tmp_path / "door.pem")
    assert Settings.load(config, {}).cameras["door"].certificate == own
