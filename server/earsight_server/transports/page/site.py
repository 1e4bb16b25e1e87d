"""What all of Earsight's pages are served with: their files, the guard and its headers."""

from collections.abc import Iterable
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from .guard import add_headers, guard

STATIC = Path(__file__).with_name("static")
ICON = STATIC / "icon.svg"
# Named here, because some systems' tables call a script plain text.
CONTENT_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def site(
    folder: Path, *, max_body: int, hosts: Iterable[str] = (), root: str = "/"
) -> web.Application:
    """Serves a folder's files under `root`. Only they may call a route that is added later."""
    paths = {ICON.name: ICON} | {p.relative_to(folder).as_posix(): p for p in folder.rglob("*")}
    files = {name: _file(path) for name, path in paths.items() if path.suffix in CONTENT_TYPES}
    files[""] = files["index.html"]
    app = web.Application(middlewares=[guard(hosts, files.values())], client_max_size=max_body)
    app.on_response_prepare.append(add_headers)
    app.add_routes(web.get(root + name, handler) for name, handler in files.items())
    return app


def _file(path: Path) -> Handler:
    body = path.read_bytes()

    async def send(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=CONTENT_TYPES[path.suffix], charset="utf-8")

    return send
