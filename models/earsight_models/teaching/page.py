"""Asks on a page that is served to this machine alone, at an address that cannot be guessed."""

import asyncio
import secrets
import socket
from pathlib import Path
from typing import Any, Self

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel

from earsight_server.transports.page.site import site

from .lesson import Clip, Lesson

STATIC = Path(__file__).with_name("static")
ROOT = "/{secret}/"
MAX_BODY = 4096
SHUTDOWN_SECONDS = 1.0


class Answer(BaseModel):
    """The label that the user has given a clip."""

    clip: str
    label: str


class Page:
    """The teaching page's server. The lesson works on the event loop, so one request at a time."""

    def __init__(self, lesson: Lesson, port: int) -> None:
        self._lesson, self._secret = lesson, secrets.token_urlsafe(16)
        self._shown: dict[str, Clip] = {}
        self._finished = asyncio.Event()
        self._state()  # The slow part, before anyone waits on it.
        self._socket = socket.create_server(("127.0.0.1", port))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/{self._secret}/"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def serve_forever(self) -> None:
        """Returns when the user finishes."""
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

        app = site(STATIC, max_body=MAX_BODY, root=ROOT)
        app.middlewares.append(require_secret)
        app.add_routes(
            [
                web.get(ROOT + "state", self._get_state),
                web.post(ROOT + "answer", self._answer),
                web.post(ROOT + "finish", self._finish),
                web.get(ROOT + "{clip}", self._get_clip),
            ]
        )
        return app

    async def _get_state(self, _: web.Request) -> web.Response:
        return web.json_response(self._state())

    async def _get_clip(self, request: web.Request) -> web.Response:
        if not (clip := self._shown.get(request.match_info["clip"])):
            raise web.HTTPNotFound
        self._lesson.write_excerpts([clip])
        return web.Response(body=self._lesson.excerpt(clip).read_bytes(), content_type="audio/wav")

    async def _answer(self, request: web.Request) -> web.Response:
        try:
            answer = Answer.model_validate_json(await request.read())
            if answer.clip not in self._shown:
                raise ValueError("that clip was not asked about")
            self._lesson.answer_file.record({answer.clip: answer.label})
            return web.json_response(self._state())
        except (ValueError, OSError, web.HTTPRequestEntityTooLarge) as error:
            return web.json_response({"error": str(error)}, status=400)

    async def _finish(self, _: web.Request) -> web.Response:
        self._finished.set()
        return web.json_response({})

    def _state(self) -> dict[str, Any]:
        """The answered clips, and then the next question if there is one."""
        lesson = self._lesson
        clips = [*(lesson.clips[number] for number in lesson.answers), *lesson.questions()[:1]]
        self._shown |= {clip.name: clip for clip in clips}
        rows = [
            {
                "name": clip.name,
                "source": f"{clip.path.relative_to(lesson.recordings)}, at {clip.clock}",
                "answer": lesson.answer_file.answers.get(clip.name),
            }
            for clip in clips
        ]
        return {"clips": rows, "total": lesson.budget, "labels": lesson.answer_file.labels}
