"""What cameras read back: the events after a cursor, and frames."""

import sqlite3
from typing import NamedTuple

from earsight_protos import earsight_pb2 as pb

PAGE = 1000


class Logged(NamedTuple):
    """An event as it was sent, and the seq of the one that was sent before it."""

    previous: str
    response: pb.WatchResponse


def sent_after(db: sqlite3.Connection, camera: str, seq: str, last: str) -> list[Logged]:
    """The next page, up to the event `last`."""
    rows = db.execute(
        """SELECT previous, response FROM log WHERE camera = ? AND seq > ? AND seq <= ?
        ORDER BY seq LIMIT ?""",
        (camera, seq, last, PAGE),
    )
    return [Logged(previous, pb.WatchResponse.FromString(body)) for previous, body in rows]


def sent_until(db: sqlite3.Connection, camera: str, seq: str) -> list[pb.WatchResponse]:
    """The page that ends with it."""
    rows = db.execute(
        "SELECT response FROM log WHERE camera = ? AND seq <= ? ORDER BY seq DESC LIMIT ?",
        (camera, seq, PAGE),
    )
    return [pb.WatchResponse.FromString(body) for (body,) in rows][::-1]


def frame(db: sqlite3.Connection, camera: str, seq: str) -> bytes | None:
    rows = db.execute(
        "SELECT jpeg FROM log JOIN frames USING (event) WHERE camera = ? AND seq = ?", (camera, seq)
    )
    return next((jpeg for (jpeg,) in rows), None)


def unread_phrases(db: sqlite3.Connection, model: str, most: int) -> list[tuple[int, str]]:
    """The next ones that have no vector from this model."""
    return db.execute(
        """SELECT id, words FROM phrases WHERE id > ifnull((
            SELECT phrase FROM vectors CROSS JOIN spaces ON spaces.id = space
            WHERE phrase NOT NULL AND model = ? ORDER BY phrase DESC LIMIT 1
        ), 0) ORDER BY id LIMIT ?""",
        (model, most),
    ).fetchall()
