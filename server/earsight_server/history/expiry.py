"""Removes old events for good. It works in small steps, between which new ones are written."""

import sqlite3
from collections.abc import Iterator

from .database import DAY, LATEST, began, first_id

ROWS_A_STEP, PAGES_A_STEP = 100, 200
TRIMMED_TO = 0.9  # Of the size limit, so that the next few events do not start it all again.


def used_bytes(db: sqlite3.Connection) -> int:
    pages, free, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def expired_before(now: int, days: float) -> int:
    return max(now - round(days * DAY), 0)


def expire(db: sqlite3.Connection, before: int, most_bytes: float) -> Iterator[None]:
    """Those that had ended by the time `before`, and then the oldest while there are too many."""
    changes = db.total_changes
    while _remove_oldest(db, before):
        yield
    if used_bytes(db) > most_bytes:
        while used_bytes(db) > TRIMMED_TO * most_bytes and _remove_oldest(db, LATEST):
            yield
    if db.total_changes != changes:
        yield from _erase(db)


def _remove_oldest(db: sqlite3.Connection, before: int) -> bool:
    old = "FROM events WHERE id < ? AND ended < ? AND open ISNULL"
    rows = db.execute(
        f"SELECT id {old} ORDER BY id LIMIT ?", (first_id(before), before, ROWS_A_STEP)
    ).fetchall()
    if rows:
        [last] = rows[-1]
        db.executemany("DELETE FROM events WHERE id = ?", rows)
        db.execute(
            """DELETE FROM phrases WHERE latest <= ?1
            AND NOT EXISTS (SELECT 1 FROM events WHERE id = latest AND words = phrases.words)""",
            [last],
        )
        db.execute("UPDATE cameras SET since = ?1 WHERE since < ?1", [began(last)])
    return bool(rows)


def _erase(db: sqlite3.Connection) -> Iterator[None]:
    """Their words are still in the index, and in the write-ahead log."""
    pages = -PAGES_A_STEP  # A negative number merges all of the index, and not only what is due.
    while True:
        changes = db.total_changes
        db.execute("INSERT INTO terms (terms, rank) VALUES ('merge', ?)", [pages])
        pages = PAGES_A_STEP
        yield
        if db.total_changes - changes < 2:
            break
    while db.execute("PRAGMA freelist_count").fetchone()[0]:
        db.executescript(f"PRAGMA incremental_vacuum({PAGES_A_STEP})")
        yield
    yield from _empty_log(db)


def _empty_log(db: sqlite3.Connection) -> Iterator[None]:
    """It tries until no reader is in the way."""
    while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        yield
