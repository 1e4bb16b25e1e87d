"""Real servers on loopback that stand in for cameras."""

import io
import itertools
import json
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support import media
from tests.support.running import DIRECT, eventually, tool

USER, PASSWORD = "viewer", "p@ss#w0rd!"


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def make_certificate(path, name="IP Camera", alternatives=(), issuer=None, is_ca=False, days=30):
    """Writes it with its key. Without the `issuer`'s file, it is self-signed, as a camera's is."""
    key = signer = ec.generate_private_key(ec.SECP256R1())
    subject = signed_by = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    if issuer:
        signer = serialization.load_pem_private_key(issuer.read_bytes(), None)
        signed_by = x509.load_pem_x509_certificate(issuer.read_bytes()).subject
    end = datetime.now(UTC) + timedelta(days)
    made = x509.CertificateBuilder(
        signed_by, subject, key.public_key(), x509.random_serial_number(), end - timedelta(90), end
    ).add_extension(x509.BasicConstraints(is_ca, None), True)
    if alternatives:
        made = made.add_extension(x509.SubjectAlternativeName(alternatives), False)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(made.sign(signer, hashes.SHA256()).public_bytes(pem) + secret)
    return path


class Program:
    """A server that can be killed and started again."""

    def __init__(self, name, config, port, *flags):
        self._folder = tempfile.TemporaryDirectory()
        (path := Path(self._folder.name, f"{name}.conf")).write_text(config)
        self._command, self.port = [tool(name), *flags, path], port

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self._command, cwd=self._folder.name, **quiet)
        eventually(lambda: is_listening(self.port))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()


class MediaMtx(Program):
    """Paths that begin with "locked" are read with a password."""

    def __init__(self, certificate=None):
        """With a certificate's file, which holds its key too, it also speaks TLS."""
        names = ("rtsp", "rtsps", "rtmp", "rtmps", "hls", "api")
        self.ports = {name: free_port() for name in names}
        self.ports["srt"] = free_port(socket.SOCK_DGRAM)
        anyone = [{"action": "publish"}, {"action": "api"}, {"action": "read", "path": "~^[^l]"}]
        config = {
            **{f"{name}Address": f"127.0.0.1:{port}" for name, port in self.ports.items()},
            **{
                "api": True,
                "webrtc": False,
                "rtspTransports": ["tcp"],
                "paths": {"all_others": {}},
            },
            "authInternalUsers": [
                {"user": "any", "permissions": anyone},
                {"user": USER, "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
        }
        if certificate:
            config |= {"rtspEncryption": "optional", "rtmpEncryption": "optional"}
            config |= {"hlsEncryption": True, "hlsVariant": "mpegts"}
            for name in itertools.product(("rtsp", "rtmp", "hls"), ("ServerCert", "ServerKey")):
                config["".join(name)] = str(certificate)
        super().__init__("mediamtx", json.dumps(config), self.ports["rtsp"])

    def url(self, path, protocol="rtsp", login=""):
        host = f"127.0.0.1:{self.ports[protocol]}"
        return {
            "hls": f"http://{login}{host}/{path}/index.m3u8",
            "srt": f"srt://{host}?streamid=read:{path}",
        }.get(protocol, f"{protocol}://{login}{host}/{path}")

    def readers(self, path):
        with DIRECT.open(f"http://127.0.0.1:{self.ports['api']}/v3/paths/get/{path}") as reply:
            return len(json.load(reply)["readers"])


class Mosquitto(Program):
    def __init__(self):
        port = free_port()
        super().__init__(
            "mosquitto", f"listener {port} 127.0.0.1\nallow_anonymous true\n", port, "-c"
        )


class Publisher:
    """Plays a recording in a loop to an RTSP server, and goes on trying while that is away."""

    def __init__(self, url, data):
        self.sending = {"video", "audio"}
        self.began = threading.Event()
        self._url, self._data, self._ended = url, data, threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def _run(self):
        while not self._ended.wait(0.05):
            with suppress(av.FFmpegError):
                self._publish()
            self.began.clear()

    def _publish(self):
        options = {"rtsp_transport": "tcp", "max_interleave_delta": "1"}
        with av.open(self._url, "w", "rtsp", container_options=options) as output:
            streams = {}
            for packet in looped(
                self._data, lambda stream: streams.update(self._add(output, stream))
            ):
                if self._ended.is_set():
                    return
                if packet.stream.type in self.sending:
                    packet.stream = streams[packet.stream.type]
                    output.mux(packet)
                    self.began.set()

    def _add(self, output, stream):
        return {stream.type: output.add_stream_from_template(stream)}

    def __enter__(self):
        self._thread.start()
        assert self.began.wait(10)
        return self

    def __exit__(self, *_):
        self._ended.set()
        self._thread.join()


def looped(data, on_stream):
    """A recording's packets, for ever, each at its time."""
    origin = time.monotonic()
    for turn in itertools.count():
        with av.open(io.BytesIO(data)) as source:
            for stream in source.streams if turn == 0 else ():
                on_stream(stream)
            for packet in (each for each in source.demux() if each.size):
                shift = round(
                    (turn * (source.duration / av.time_base + 0.2) + 1) / packet.time_base
                )
                packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                time.sleep(max(0, origin - 1 + packet.dts * packet.time_base - time.monotonic()))
                yield packet


class ScriptedCamera(ThreadingHTTPServer):
    """Answers each request with the pieces of bytes that `reply(request)` gives, headers too."""

    daemon_threads = True

    def __init__(self, reply, certificate=None):
        super().__init__(("127.0.0.1", 0), _Scripted)
        self.reply, self.requests = reply, 0
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self.server_port}/picture"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Scripted(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        self.server.requests += 1
        for piece in self.server.reply(self):
            self.wfile.write(piece)

    do_CONNECT = do_GET


class WebCamera(ThreadingHTTPServer):
    """Serves `picture` as MJPEG. While that is None, it holds its connections and sends nothing."""

    daemon_threads = True

    def __init__(self, picture, fps=4):
        super().__init__(("127.0.0.1", 0), _Mjpeg)
        self.picture, self.fps, self.ended = picture, fps, False
        self.connections = 0
        self.url = f"http://127.0.0.1:{self.server_port}/video"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.ended = True
        self.shutdown()
        self.server_close()


class _Mjpeg(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.connections += 1
        head = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=x\r\n\r\n"
        with suppress(ConnectionError):
            while not self.server.ended:
                if (picture := self.server.picture) is not None:
                    data = media.jpeg(picture)
                    part = b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                    self.wfile.write(head + part % len(data) + data + b"\r\n")
                    head = b""
                time.sleep(1 / self.server.fps)
