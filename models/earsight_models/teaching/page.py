"""Asks on a page that is served to this machine alone, at an address that cannot be guessed."""

import asyncio
import secrets
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel

from earsight_server.errors import BadInput
from earsight_server.transports.page.site import site

from .lesson import Clip, Lesson

STATIC = Path(__file__).with_name("static")
ROOT = "/{secret}/"
MAX_BODY = 4096
SHUTDOWN_SECONDS = 1.0
MORE_QUESTIONS, MORE_ROWS = 10, 50


class Answer(BaseModel):
    """The label that the user has given a clip."""

    clip: str
    label: str


class Page:
    """The teaching page's server. The lesson works on the event loop, so one request at a time."""

    def __init__(self, lesson: Lesson, port: int, teach: Callable[[], list[str]]) -> None:
        """`teach` puts what has been learnt in the bundle, and returns a line for each sound."""
        self._lesson, self._teach, self._secret = lesson, teach, secrets.token_urlsafe(16)
        self._order: dict[Clip, None] = {}  # So that no answer moves a clip in the list.
        self._finished = asyncio.Event()
        self._state()  # The slow part, before anyone waits on it.
        self._socket = socket.create_server(("127.0.0.1", port))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/{self._secret}/"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def serve_forever(self) -> None:
        """Returns when the user finishes, and the sounds have been taught."""
        asyncio.run(self._serve())

    async def _serve(self) -> None:
        # No access log, because requests hold the page's secret address.
        runner = web.AppRunner(self._app(), access_log=None, shutdown_timeout=SHUTDOWN_SECONDS)
        await runner.setup()
        try:
            await web.SockSite(runner, self._socket).start()
            await self._finished.wait()
        finally:
            await runner.cleanup()

    def _app(self) -> web.Application:
        @web.middleware
        async def require_secret(request: web.Request, handler: Handler) -> web.StreamResponse:
            given = request.match_info.get("secret", "").encode(errors="replace")
            if not secrets.compare_digest(given, self._secret.encode()):
                raise web.HTTPNotFound
            return await handler(request)

        @web.middleware
        async def tell_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
            try:
                return await handler(request)
            except (ValueError, OSError, web.HTTPRequestEntityTooLarge) as error:
                return web.json_response({"error": str(error)}, status=400)

        app = site(STATIC, max_body=MAX_BODY, root=ROOT)
        app.middlewares.extend([require_secret, tell_errors])
        app.add_routes(
            [
                web.get(ROOT + "state", self._get_state),
                web.get(ROOT + r"others/{start:\d+}", self._get_others),
                web.post(ROOT + "more", self._more),
                web.post(ROOT + "answer", self._answer),
                web.post(ROOT + "finish", self._finish),
                web.get(ROOT + "{clip}", self._get_clip),
            ]
        )
        return app

    async def _get_state(self, _: web.Request) -> web.Response:
        return web.json_response(self._state())

    async def _get_others(self, request: web.Request) -> web.Response:
        """A part of all the clips, in the order in which they were recorded."""
        clips = self._lesson.clips[int(request.match_info["start"]) :][:MORE_ROWS]
        return web.json_response({"clips": [self._row(clip) for clip in clips]})

    async def _get_clip(self, request: web.Request) -> web.Response:
        if (number := self._lesson.numbers.get(request.match_info["clip"])) is None:
            raise web.HTTPNotFound
        self._lesson.write_excerpts([clip := self._lesson.clips[number]])
        return web.Response(body=self._lesson.excerpt(clip).read_bytes(), content_type="audio/wav")

    async def _answer(self, request: web.Request) -> web.Response:
        answer = Answer.model_validate_json(await request.read())
        if answer.clip not in self._lesson.numbers:
            raise BadInput("there is no such clip")
        self._lesson.answer_file.record({answer.clip: answer.label})
        return web.json_response(self._state())

    async def _more(self, _: web.Request) -> web.Response:
        self._lesson.ask_more(MORE_QUESTIONS)
        return web.json_response(self._state())

    async def _finish(self, _: web.Request) -> web.Response:
        """After a failure the page stays open, so that its cause can be mended."""
        results = self._teach()
        self._finished.set()
        return web.json_response({"results": results})

    def _state(self) -> dict[str, Any]:
        """The clips that are answered or asked about."""
        lesson = self._lesson
        clips = dict.fromkeys([*(lesson.clips[n] for n in lesson.answers), *lesson.questions()])
        self._order |= clips
        return {
            "clips": [self._row(clip) for clip in self._order if clip in clips],
            "total": len(lesson.clips),
            "labels": list(lesson.answer_file.labels.items()),
        }

    def _row(self, clip: Clip) -> dict[str, str | None]:
        stored = self._lesson.answer_file.stored
        return {
            "name": clip.name,
            "source": f"{clip.path.relative_to(self._lesson.recordings)}, at {clip.clock}",
            "answer": stored.answers.get(clip.name),
            "checks": stored.follow_ups.get(clip.name),
        }
