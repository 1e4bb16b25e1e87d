"""Asks on a page that is served to this machine alone, at an address that cannot be guessed."""

import json
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from .lesson import Clip, Lesson

STATIC = Path(__file__).with_name("static")
FILES = {"": ("page.html", "text/html"), "page.js": ("page.js", "text/javascript")}
FILES |= {"page.css": ("page.css", "text/css")}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
MAX_BODY = 4096


class Answer(BaseModel):
    clip: str
    label: str


class Page(ThreadingHTTPServer):
    """`serve_forever` returns when the user finishes."""

    def __init__(self, lesson: Lesson, port: int) -> None:
        self.lesson, self.lock = lesson, threading.Lock()
        self.root = f"/{secrets.token_urlsafe(16)}/"
        self.shown: dict[str, Clip] = {}
        self.state()  # The slow part, before anyone waits on it.
        super().__init__(("127.0.0.1", port), _Request)
        self.url = f"http://127.0.0.1:{self.server_port}{self.root}"

    def state(self) -> dict[str, Any]:
        """The answered clips, and then the next question if there is one."""
        lesson = self.lesson
        clips = [*(lesson.clips[number] for number in lesson.answers), *lesson.questions()[:1]]
        self.shown |= {clip.name: clip for clip in clips}
        rows = [
            {
                "name": clip.name,
                "source": f"{clip.path.relative_to(lesson.recordings)}, at {clip.clock}",
                "answer": lesson.notebook.answers.get(clip.name),
            }
            for clip in clips
        ]
        return {"clips": rows, "total": lesson.budget, "labels": lesson.notebook.labels}


class _Request(BaseHTTPRequestHandler):
    server: Page
    timeout = 30

    def do_GET(self) -> None:
        page, name = self.server, self._name()
        with page.lock:
            if name in FILES:
                file, kind = FILES[name]
                self._reply((STATIC / file).read_bytes(), f"{kind}; charset=utf-8")
            elif name == "state":
                self._json(page.state())
            elif clip := page.shown.get(name or ""):
                page.lesson.write_excerpts([clip])
                self._reply(page.lesson.excerpt(clip).read_bytes(), "audio/wav")
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        page, name = self.server, self._name()
        if name == "finish":
            self._json({})
            return page.shutdown()
        if name != "answer":
            return self.send_error(HTTPStatus.NOT_FOUND)
        try:
            size = min(max(int(self.headers["Content-Length"] or 0), 0), MAX_BODY)
            answer = Answer.model_validate_json(self.rfile.read(size))
            with page.lock:
                if answer.clip not in page.shown:
                    raise ValueError("that clip was not asked about")
                page.lesson.notebook.record({answer.clip: answer.label})
                self._json(page.state())
        except (ValueError, OSError) as error:
            self._json({"error": str(error)}, HTTPStatus.BAD_REQUEST)

    def _name(self) -> str | None:
        root = self.server.root
        ours = secrets.compare_digest(self.path[: len(root)].encode(), root.encode())
        return self.path[len(root) :] if ours else None

    def _json(self, value: object, status: int = HTTPStatus.OK) -> None:
        self._reply(json.dumps(value).encode(), "application/json", status)

    def _reply(self, content: bytes, kind: str, status: int = HTTPStatus.OK) -> None:
        self.send_response(status)
        for name, value in {
            "Content-Type": kind,
            "Content-Length": len(content),
            **HEADERS,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests hold the page's secret address."""
