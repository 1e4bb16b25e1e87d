"""Puts cameras' events into the database."""

import sqlite3
from collections.abc import Container, Iterable
from typing import NamedTuple

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import event_of
from earsight_protos.statuses import Code, status
from earsight_server.events.cursors import cursor
from earsight_server.events.kinds import kind_of, words_of
from earsight_server.events.standing import standing_key

from .database import first_id
from .tags import tags_of
from .vectors import Vector, packed, space_of

STOPPED = "The server was not running."


class Earlier(NamedTuple):
    """Where a camera's stored events end."""

    seq: str = ""
    id: int = 0  # The highest of its spans.


def add_event(
    db: sqlite3.Connection, response: pb.WatchResponse, previous: str, jpeg: bytes | None = None
) -> None:
    """`previous` is the seq of the camera's last event."""
    camera, event, time = response.stream, event_of(response), response.time.ToMilliseconds()
    kind, words, body = kind_of(event), words_of(event), response.SerializeToString()
    key, stands = standing_key(event)
    ended = time + round(1000 * (getattr(event, "end", event.start) - event.start))
    [row] = db.execute(
        "SELECT max(id) FROM events WHERE camera = ? AND open = ?", (camera, str(key))
    ).fetchone()
    if row and not kind.is_span:  # A fault lasts until the next status on its topic.
        _end_fault(db, row, time)
    row = row if row and kind.is_span else _new_id(db, time)
    db.execute(
        """INSERT INTO events VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (id)
        DO UPDATE SET ended = ?3, open = ?4, words = ?5, tags = ?6, response = ?7""",
        (row, camera, ended, str(key) if stands else None, words, tags_of(camera, event), body),
    )
    db.execute(
        "REPLACE INTO log VALUES (?, ?, ?, ?, ?)", (camera, response.seq, previous, body, row)
    )
    db.execute(
        """INSERT INTO cameras VALUES (?1, ?2, ?2, ?3, ?4) ON CONFLICT (name)
        DO UPDATE SET alive = max(alive, ?5), last_seq = ?3, last_id = max(last_id, ?4)""",
        (camera, time, response.seq, getattr(event, "id", 0), ended),
    )
    if kind.is_span and words:
        db.execute(
            """INSERT INTO phrases VALUES (NULL, ?1, ?2, ?3)
            ON CONFLICT (words, kind) DO UPDATE SET latest = max(latest, ?3)""",
            (kind.name, words, row),
        )
    if jpeg:
        db.execute("INSERT OR IGNORE INTO frames VALUES (?, ?)", (row, jpeg))


def _end_fault(db: sqlite3.Connection, row: int, time: int) -> None:
    db.execute("UPDATE events SET open = NULL, ended = ? WHERE id = ?", (time, row))


def _new_id(db: sqlite3.Connection, time: int) -> int:
    [last] = db.execute("SELECT max(id) FROM events WHERE id < ?", [first_id(time + 1)]).fetchone()
    return max(first_id(time), (last or 0) + 1)


def add_view(db: sqlite3.Connection, camera: str, seq: str, view: Vector) -> None:
    """The vector of the picture that an event was told from."""
    db.execute(
        """INSERT OR IGNORE INTO vectors (space, event, vector)
        SELECT ?, event, ? FROM log WHERE camera = ? AND seq = ?""",
        (space_of(db, view.model, camera), packed(view.values), camera, seq),
    )


def add_meanings(db: sqlite3.Connection, meanings: Iterable[tuple[int, Vector]]) -> None:
    """The vectors of phrases, by their ids."""
    db.executemany(
        """INSERT OR IGNORE INTO vectors (space, phrase, vector)
        SELECT ?, id, ? FROM phrases WHERE id = ?""",
        [(space_of(db, each.model, ""), packed(each.values), phrase) for phrase, each in meanings],
    )


def mark_alive(db: sqlite3.Connection, cameras: Iterable[str], now: int) -> None:
    db.executemany(
        """INSERT INTO cameras (name, since, alive) VALUES (?1, ?2, ?2)
        ON CONFLICT (name) DO UPDATE SET alive = ?2""",
        [(name, now) for name in cameras],
    )


def earlier(db: sqlite3.Connection) -> dict[str, Earlier]:
    rows = db.execute("SELECT name, last_seq, last_id FROM cameras WHERE last_seq != ''")
    return {name: Earlier(seq, id) for name, seq, id in rows}


def close_last_run(db: sqlite3.Connection, watched: Container[str], epoch: int) -> None:
    """Ends what the last server left open at the time when it was last alive. The cameras that are
    `watched` again have been offline since. What is told of this gets cursors of `epoch`."""
    cameras = db.execute("SELECT name, alive, last_seq FROM cameras").fetchall()
    for camera, alive, previous in cameras:
        told, standing = [], "SELECT id, response FROM events WHERE camera = ? AND open NOT NULL"
        for row, body in db.execute(standing, [camera]).fetchall():
            if (response := pb.WatchResponse.FromString(body)).HasField("status"):
                _end_fault(db, row, alive)
            else:
                told.append(_closed(response, alive))
        if camera in watched:
            told.append(_stopped(camera, alive))
        for number, response in enumerate(told, 1):
            response.seq = cursor(epoch, number)
            add_event(db, response, previous)
            previous = response.seq


def _closed(response: pb.WatchResponse, time: int) -> pb.WatchResponse:
    event, lasted = event_of(response), (time - response.time.ToMilliseconds()) / 1000
    event.final, event.end = True, max(event.end, round(event.start + lasted, 3))
    return response


def _stopped(camera: str, time: int) -> pb.WatchResponse:
    response = pb.WatchResponse(stream=camera, status=status(Code.OFFLINE, 0))
    response.status.text = STOPPED
    response.time.FromMilliseconds(time)
    return response
