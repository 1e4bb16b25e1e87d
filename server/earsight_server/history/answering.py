"""Answers a HistoryRequest from the database: with a list, a search or a summary."""

import re
import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime, tzinfo
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_protos.limits import MAX_PAGE_SIZE
from earsight_server.config.search_tuning import SearchTuning
from earsight_server.errors import BadInput
from earsight_server.events.filters import require_filter

from .database import DAY, LATEST
from .meaning import Query
from .search import search
from .selection import TYPES, Row, Selection, all_of, any_of, filter_query
from .summary import Summary
from .tags import DANGER, tag

PAGE_SIZE, MAX_SEARCH_LENGTH = 100, 200


class Scope(NamedTuple):
    """What a request is answered within. Times are in milliseconds."""

    may_see: Callable[[str], bool]
    manifest: Manifest
    now: int
    expired: int  # What had ended by then is not to be shown, though it may not be erased yet.


def require_request(request: pb.HistoryRequest) -> None:
    require_filter(request.filter, TYPES)
    _zone(request.time_zone)
    if len(request.search) > MAX_SEARCH_LENGTH:
        raise BadInput(f"a search may have at most {MAX_SEARCH_LENGTH} characters")
    if request.page_size > MAX_PAGE_SIZE:
        raise BadInput(f"a page may have at most {MAX_PAGE_SIZE} events")
    if request.summary and request.search.strip():
        raise BadInput("ask for a summary or a search, and not both")
    if not re.fullmatch(r"[0-9]{0,18}", request.page_token):
        raise BadInput("that is not the token of a page")
    if _milliseconds(request, "since", 0) >= _milliseconds(request, "until", LATEST):
        raise BadInput("`since` must be before `until`")


def stored_cameras(db: sqlite3.Connection) -> dict[str, int]:
    """When the history of each begins."""
    return dict(db.execute("SELECT name, since FROM cameras ORDER BY name").fetchall())


def answer(
    db: sqlite3.Connection,
    request: pb.HistoryRequest,
    query: Query | None,
    scope: Scope,
    tuning: SearchTuning,
) -> pb.HistoryResponse:
    cameras = {
        name: max(since, scope.expired)
        for name, since in stored_cameras(db).items()
        if scope.may_see(name) and request.camera in ("", name)
    }
    until = _milliseconds(request, "until", LATEST)
    since = _milliseconds(request, "since", min(until, scope.now) - DAY if request.summary else 0)
    wanted = filter_query(db, request.filter, scope.manifest)
    selection = Selection(
        cameras, wanted, max(since, scope.expired), until, request.filter.min_score
    )
    if request.summary:
        summary = Summary(since, until, scope.now, _zone(request.time_zone))
        for row in _summed(selection).rows(db, oldest_first=True):
            summary.add(row)
        return pb.HistoryResponse(summary=summary.lines(cameras))
    size, token = request.page_size or PAGE_SIZE, request.page_token
    if query:
        first = int(token or 0)
        rows = search(db, selection, query, tuning)[first : first + size + 1]
        return _page(db, rows[:size], first + size if rows[size:] else None)
    listed = selection.rows(db, "", request.oldest_first, int(token) if token else None)
    rows = [*islice(listed, size + 1)]
    return _page(db, rows[:size], rows[size - 1].id if rows[size:] else None)


def _summed(selection: Selection) -> Selection:
    """No filter hides a danger or a gap, since the summary would then say that there was none."""
    counted = all_of([selection.query, any_of(tag("kind", kind) for kind in ("object", "sound"))])
    return replace(selection, query=any_of([counted, DANGER, tag("kind", "status")]), min_score=0)


def _page(db: sqlite3.Connection, rows: Iterable[Row], token: int | None) -> pb.HistoryResponse:
    response = pb.HistoryResponse(next_page_token="" if token is None else str(token))
    for row in rows:
        frame = db.execute("SELECT 1 FROM frames WHERE event = ?", [row.id]).fetchone()
        response.events.add(event=row.response, has_frame=bool(frame))
    return response


def _milliseconds(request: pb.HistoryRequest, field: str, otherwise: int) -> int:
    if not request.HasField(field):  # type: ignore[arg-type]
        return otherwise
    time = getattr(request, field)
    return min(max(time.seconds * 1000 + time.nanos // 10**6, 0), LATEST)


def _zone(name: str) -> tzinfo | None:
    try:
        if name.startswith(("+", "-")):
            return datetime.strptime(name, "%z").tzinfo
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        raise BadInput(f"there is no time zone {name[:60]!r}; one is 'Europe/Paris'") from None
