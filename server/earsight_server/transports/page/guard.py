"""Keeps other sites from driving the page, and the page from loading anything else."""

from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; "
    "media-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _is_ours(host: str, names: set[str]) -> bool:
    """A site can point a name of its own at this machine, but it cannot be an address."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in names or bool(ip_address(name))
    except ValueError:
        return False


def guard(names: Iterable[str], public: Iterable[Handler]) -> Middleware:
    """A link from anywhere may lead to the `public` handlers. Only the page may call the rest."""
    known, linkable = {"localhost", *(name.lower() for name in names)}, set(public)

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "").lower()
        if not _is_ours(host, known):
            raise web.HTTPMisdirectedRequest(text="Add this host's name to `page_hosts`.")
        if request.match_info.handler not in linkable:
            origin = request.headers.get("Origin", f"http://{host}").lower()
            site = request.headers.get("Sec-Fetch-Site", "same-origin")
            if origin not in (f"http://{host}", f"https://{host}") or site != "same-origin":
                raise web.HTTPForbidden(text="Only Earsight's own page may ask this.")
        return await handler(request)

    return check


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
