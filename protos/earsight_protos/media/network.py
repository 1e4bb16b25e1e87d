"""Opens a URL: directly, never through a proxy, and with its certificate checked."""

import errno
import os
import threading
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from typing import Any

import av
from av.container import InputContainer

from .camera_tls import require_trusted, tls_options
from .chunks import ChunkReader
from .http_camera import RAW, body_of, open_http
from .srt import SrtStream
from .urls import Url

# A playlist can name other addresses, but never a file.
PROTOCOLS = "http,https,rtmp,rtmps,rtp,srtp,tcp,tls,udp,crypto"
OPTIONS = {
    # FFmpeg ignores a proxy that is not a URL. An empty one would not reach a playlist's segments.
    "http_proxy": "none",
    "fpsprobesize": "0",
}
PLAYLIST_TIMEOUT = 30.0  # A playlist is quiet for as long as a segment lasts.

_environment = threading.Lock()
# Which options are used depends on where the URL leads: a redirect may bring TLS.
warnings.filterwarnings("ignore", category=av.error.UnusedOptionWarning, module=__name__)


def is_playlist(location: str) -> bool:
    return ".m3u8" in location


def open_url(
    url: Url, certificate: str | None, timeout: float, more: Mapping[str, str], stack: ExitStack
) -> InputContainer:
    options = OPTIONS | tls_options(url, certificate, timeout) | dict(more)
    options["protocol_whitelist"] = f"{PROTOCOLS},{url.scheme}"
    if url.scheme == "srt":
        stream = stack.enter_context(closing(SrtStream(url.escaped, timeout)))
        return av.open(stream, "r", "mpegts", container_options=options)
    if url.scheme in ("rtsp", "rtsps"):
        options["rtsp_flags"] = "prefer_tcp"
    if url.scheme in ("rtsps", "rtmps"):
        _exempt_from_proxy(url.host)
    if playlist := is_playlist(url.escaped):
        options["live_start_index"], timeout = "-1", max(timeout, PLAYLIST_TIMEOUT)

    def opened(address: str, format: str | None, extra: Mapping[str, str], **how: Any) -> Any:
        given = options | dict(extra)
        return av.open(address, "r", format, container_options=given, timeout=timeout, **how)

    def fetch(address: str, _: int, extra: Mapping[str, str]) -> ChunkReader:
        return ChunkReader(body_of(opened(address, "data", {**extra, **options, **RAW})))

    def connect(format: str | None = None, **extra: str) -> InputContainer:
        if format != "hls":
            return opened(url.escaped, format, extra)
        if not certificate:  # FFmpeg's own fetching is better: it keeps cookies and connections.
            with suppress(av.InvalidDataError):
                return opened(url.escaped, None, {})
        # FFmpeg does not pass the trusted certificates on to a playlist's segments.
        return opened(url.escaped, "hls", {"http_persistent": "0"}, io_open=fetch)

    try:
        if url.scheme not in ("http", "https"):
            return connect()
        return connect("hls") if playlist else open_http(connect, timeout, stack)
    except av.FFmpegError as error:
        if error.errno == errno.EIO:
            with suppress(OSError):
                require_trusted(url, certificate, timeout)
            if url.scheme == "http":
                raise ValueError(f"{error.strerror}. If it moves to https, give that URL") from None
        raise


def _exempt_from_proxy(host: str) -> None:
    """FFmpeg's RTSP does not hand `http_proxy` on to TLS, which then asks the environment."""
    with _environment:
        exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
        if "http_proxy" in os.environ and host not in os.environ.get("no_proxy", "").split(","):
            os.environ["no_proxy"] = f"{exempt},{host}".lstrip(",")
