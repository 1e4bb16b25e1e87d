"""Reads an SRT stream through the system's libsrt. PyAV's wheels are built without it."""

import ctypes
import socket
import struct
import sys
from ctypes.util import find_library
from functools import cache
from urllib.parse import unquote, urlsplit

# From srt.h.
RECEIVE_TIMEOUT, LATENCY, PASSPHRASE, CONNECT_TIMEOUT, STREAM_ID = 14, 23, 26, 36, 46
MAX_PAYLOAD = 1456
LOG_NOTHING = 0
OPTIONS = ("streamid", "passphrase", "latency", "mode")


@cache
def library() -> ctypes.CDLL:
    name = next(filter(None, map(find_library, ("srt", "srt-gnutls", "srt-openssl"))), None)
    if name is None:
        raise ValueError("SRT needs libsrt: install libsrt1.5-gnutls, or `srt` with Homebrew")
    srt = ctypes.CDLL(name)
    srt.srt_getlasterror_str.restype = ctypes.c_char_p
    srt.srt_setloglevel(LOG_NOTHING)  # Its lines can hold a stream id, and so a password.
    srt.srt_startup()
    return srt


def flags_of(url: str) -> dict[int, bytes]:
    """Of a URL as FFmpeg spells it. A stream id can hold a "#", so the query runs to the end."""
    pairs = (pair.partition("=") for pair in url.partition("?")[2].split("&") if pair)
    query = {name: unquote(value) for name, _, value in pairs}
    if query.keys() - OPTIONS or query.get("mode", "caller") != "caller":
        raise ValueError("an SRT address takes only streamid, passphrase, latency and mode=caller")
    if not query.get("latency", "0").isdecimal():
        raise ValueError("an SRT latency is a number of microseconds")
    flags = {STREAM_ID: query.get("streamid", ""), PASSPHRASE: query.get("passphrase", "")}
    encoded = {flag: value.encode() for flag, value in flags.items() if value}
    return encoded | {LATENCY: _integer(int(query.get("latency", 120_000)) // 1000)}


def _integer(value: float) -> bytes:
    return struct.pack("i", int(min(value, 2**31 - 1)))


def _address(url: str) -> bytes:
    """As a C sockaddr."""
    parts = urlsplit(url)
    family, *_, address = socket.getaddrinfo(parts.hostname, parts.port, type=socket.SOCK_DGRAM)[0]
    host, port = socket.inet_pton(family, str(address[0])), struct.pack("!H", address[1])
    body = port + (host + bytes(8) if family == socket.AF_INET else bytes(4) + host + bytes(4))
    has_length = sys.platform == "darwin" or "bsd" in sys.platform
    return (bytes([len(body) + 2, family]) if has_length else struct.pack("H", family)) + body


class SrtStream:
    """A file that ends when the connection breaks, or is quiet for `timeout` seconds."""

    def __init__(self, url: str, timeout: float) -> None:
        self._srt, address = library(), _address(url)
        limits = dict.fromkeys((RECEIVE_TIMEOUT, CONNECT_TIMEOUT), _integer(timeout * 1000))
        flags = flags_of(url) | limits
        self._socket = self._srt.srt_create_socket()
        self._buffer, self._unread, self._ended = (
            ctypes.create_string_buffer(MAX_PAYLOAD),
            b"",
            False,
        )
        for flag, value in flags.items():
            self._require(self._srt.srt_setsockflag(self._socket, flag, value, len(value)))
        self._require(self._srt.srt_connect(self._socket, address, len(address)))

    def read(self, size: int, /) -> bytes:
        if not self._unread and not self._ended:
            count = self._srt.srt_recvmsg(self._socket, self._buffer, MAX_PAYLOAD)
            self._unread, self._ended = self._buffer.raw[: max(count, 0)], count <= 0
        piece, self._unread = self._unread[:size], self._unread[size:]
        return piece

    def close(self) -> None:
        self._srt.srt_close(self._socket)

    def _require(self, result: int) -> None:
        if result < 0:
            cause = self._srt.srt_getlasterror_str().decode()
            self.close()
            raise ConnectionError(0, cause)
