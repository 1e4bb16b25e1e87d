"""Reads a camera's URL as people type it, and keeps its password out of what is printed."""

import re
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple

ESCAPES = str.maketrans({"/": "%2F", "?": "%3F", "#": "%23", " ": "%20"})
HOW_TO_ESCAPE = "in a password, write / as %2F and ? as %3F; after the host, write @ as %40"
HOSTLESS = ("file", "unix", "udp", "rtp", "tcp")  # A path, or a port on which to listen.
_HOST = re.compile(r"(?:\[(?P<ipv6>[\w:.%]+)\]|(?P<name>[\w.-]+))(?::(?P<port>\d{0,5}))?(#.*)?")
# A URL, or what is left of one after a slip of the hand: a login, or a query.
_URL_LIKE = re.compile(r"://|:.*@|\?.*=", re.DOTALL)


class Url(NamedTuple):
    """A camera's URL, which never shows its password."""

    scheme: str
    host: str
    port: int | None
    escaped: str  # The whole of it, for FFmpeg.
    is_ambiguous: bool  # Whether `host` might be a piece of a password.

    def __repr__(self) -> str:
        return f"Url({self.scheme}://{self.name})"

    @property
    def name(self) -> str:
        """All of it that may be shown: the rest may hold a password or a token."""
        return "url" if self.is_ambiguous else self.host


def parse_url(text: str) -> Url:
    """A login may hold any character, so long as it is clear where it ends. Otherwise the
    ValueError says what to escape, and quotes nothing."""
    scheme, _, rest = text.strip().partition("://")
    scheme = scheme.lower()
    if not re.fullmatch(r"[a-z][a-z\d+.-]*", scheme):
        raise ValueError("a URL must start with its scheme, such as rtsp://")
    authority = re.split(r"[/?]", rest)[0]
    tail = rest.removeprefix(authority)
    login, _, place = authority.rpartition("@")
    if scheme in HOSTLESS and re.fullmatch(r"@?(:\d+)?", authority):
        return Url(scheme, "url", None, f"{scheme}://{rest}", False)
    host = _HOST.fullmatch(place)
    # Either the path has an @, or the password has a / or a ?. SRT has no login.
    ambiguous = "@" in tail and ":" in authority and scheme != "srt" and not _is_certain(host)
    if ambiguous and not host and tail.count("@") == 1:
        login, _, after = rest.rpartition("@")
        return parse_url(f"{scheme}://{login.translate(ESCAPES)}@{after}")._replace(
            is_ambiguous=True
        )
    # After a login, a wrong guess would send a piece of the password to a stranger.
    unsure = ambiguous and bool(login or not host or "." not in (host["name"] or ""))
    if not host or int(host["port"] or 0) > 65535 or unsure:
        raise ValueError(f"the URL's host or port cannot be made out ({HOW_TO_ESCAPE})")
    if scheme != "srt":  # Many cameras take their password in the query.
        path, mark, query = tail.partition("?")
        tail = path + mark + query.replace("#", "%23")
    escaped = f"{scheme}://{login.translate(ESCAPES)}{'@' * bool(login)}{place}{tail}"
    port = int(host["port"]) if host["port"] else None
    return Url(scheme, host["ipv6"] or host["name"], port, escaped, ambiguous)


def may_hold_password(text: str) -> bool:
    return bool(_URL_LIKE.search(text))


def _is_certain(host: re.Match[str] | None) -> bool:
    """Whether it is a host that no user's name or password would resemble."""
    name = (host["ipv6"] or host["name"]) if host else ""
    with suppress(ValueError):
        return bool(ip_address(name))
    return name == "localhost"
