"""Who may connect, and what each may see."""

import asyncio
import hmac
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from earsight_server.config.file import read_config
from earsight_server.config.security import TokenSettings, digest
from earsight_server.errors import BadSetup, Forbidden, Unauthenticated, Unavailable
from earsight_server.runtime.scheduler import Asker

from .outcomes import Outcome

log = logging.getLogger(__name__)
POLL_SECONDS = 1.0


@dataclass(frozen=True)
class Grant:
    """What one token may do."""

    name: str = ""
    cameras: tuple[str, ...] | None = None  # None means all.
    metrics_only: bool = False
    max_streams: int | None = None

    def may_see(self, camera: str) -> bool:
        return self.cameras is None or camera in self.cameras

    def require_service(self) -> None:
        if self.metrics_only:
            raise Forbidden("this token is only for metrics")

    def require_metrics(self) -> None:
        """They name every camera, and tell when its room is quiet."""
        if self.cameras is not None and not self.metrics_only:
            raise Forbidden("a token that is limited to some cameras cannot read metrics")


EVERYTHING = Grant()


@dataclass(eq=False)
class Caller:
    """Whoever has made one call."""

    grant: Grant = EVERYTHING
    peer: str = ""  # Its address and port.
    _deadline: asyncio.Timeout | None = None
    _reason: Exception | None = None

    @property
    def asker(self) -> Asker:
        return Asker(f"{self.grant.name}@{self.peer.rpartition(':')[0]}", self.peer)

    def end(self, reason: Exception) -> None:
        """Has the call raise this, wherever it waits."""
        if self._deadline and not self._reason:
            self._reason = reason
            self._deadline.reschedule(0)

    @asynccontextmanager
    async def endable(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(None) as self._deadline:
                yield
        except TimeoutError as error:
            raise self._reason or error from None
        finally:
            self._deadline = None


class Access:
    """The tokens, and the calls that are open with each."""

    def __init__(self, tokens: Mapping[str, TokenSettings]) -> None:
        self._required = False
        self._calls: dict[Caller, str] = {}  # Each with its Authorization header.
        self._take(tokens)

    def grant(self, authorization: str) -> Grant:
        """Takes the value of an Authorization header."""
        if not self._required:
            return EVERYTHING
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise Unauthenticated("this server needs a token")
        given = digest(token.strip())
        for known, grant in self._grants:
            if hmac.compare_digest(known, given):
                return grant
        raise Unauthenticated("that token is not known")

    @asynccontextmanager
    async def call(self, authorization: str, peer: str, outcome: Outcome) -> AsyncIterator[Caller]:
        """It is ended if its token is deleted or changed."""
        caller = Caller(self.grant(authorization), peer)
        outcome.token = caller.grant.name
        caller.grant.require_service()
        self._calls[caller] = authorization
        try:
            async with caller.endable():
                yield caller
        finally:
            del self._calls[caller]

    async def follow(self, file: Path) -> None:
        """Takes up changes to the file's tokens, until it is cancelled. A change must be read
        twice, since an editor may be halfway through saving it."""
        taken = latest = None
        while True:
            before, latest = latest, await asyncio.to_thread(_token_tables, file)
            if latest == before != taken:
                self._reload(latest, is_news=taken is not None)
                taken = latest
            await asyncio.sleep(POLL_SECONDS)

    def _reload(self, tables: dict[str, Any] | str, is_news: bool) -> None:
        if isinstance(tables, str):
            log.warning("The tokens stay as they were: %s", tables)
            return
        tokens = {}
        for name, table in tables.items():
            try:
                tokens[name] = TokenSettings.model_validate(table)
            except ValidationError as error:
                log.warning("The token %s is left out: %s", name, error.errors()[0]["msg"])
        self._take(tokens)
        if is_news:
            log.info("The tokens have changed: there are %d", len(tokens))
        for caller, authorization in self._calls.items():
            try:
                if self.grant(authorization) != caller.grant:
                    caller.end(Unavailable("what this token may do has changed"))
            except Unauthenticated as error:
                caller.end(error)

    def _take(self, tokens: Mapping[str, TokenSettings]) -> None:
        self._required |= bool(tokens)  # Deleting the last token must not let everyone in.
        self._grants = [
            (
                digest(each.token.get_secret_value()) if each.token else each.sha256.lower(),
                Grant(name, each.cameras, each.metrics_only, each.max_streams),
            )
            for name, each in tokens.items()
        ]


def _token_tables(file: Path) -> dict[str, Any] | str:
    """Or why they cannot be read."""
    try:
        tables = read_config(file).get("tokens", {})
    except (OSError, BadSetup) as error:
        return str(error)
    return tables if isinstance(tables, dict) else "`tokens` is not a table"
