"""The store's file: its schema, and who may open it."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

FORMAT = 1
FILE = "events.sqlite"
BUSY_SECONDS = 0.2
ID_BITS = 12  # An event's id is the millisecond when it began, and then so many bits of a count.
LATEST = 2**50  # A time that no event is after.
DAY = 86_400_000
LASTING = 60_000  # Events of more milliseconds have an index of their own.
# SQLite uses that index only for a query that has this very condition.
IS_LASTING = f"ended - (id >> {ID_BITS}) > {LASTING}"

SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
BEGIN;
-- `since` and `alive` are when it was first and last watched. Times are milliseconds since 1970.
CREATE TABLE cameras (
    name TEXT PRIMARY KEY, since INT NOT NULL, alive INT NOT NULL,
    last_seq TEXT NOT NULL DEFAULT '', last_id INT NOT NULL DEFAULT 0
);
-- Each span or status, with the last WatchResponse that told of it. While it stands, `open` is
-- the span's id or the fault's topic.
CREATE TABLE events (
    id INTEGER PRIMARY KEY, camera TEXT NOT NULL, ended INT NOT NULL, open TEXT,
    words TEXT NOT NULL, tags TEXT NOT NULL, response BLOB NOT NULL
);
CREATE UNIQUE INDEX standing ON events (camera, open) WHERE open NOT NULL;
CREATE INDEX lasting ON events (ended) WHERE {IS_LASTING};
CREATE VIRTUAL TABLE terms USING fts5(
    words, tags, content = events, content_rowid = id, columnsize = 0,
    tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER added AFTER INSERT ON events BEGIN
    INSERT INTO terms (rowid, words, tags) VALUES (new.id, new.words, new.tags);
END;
CREATE TRIGGER removed AFTER DELETE ON events BEGIN
    INSERT INTO terms (terms, rowid, words, tags) VALUES ('delete', old.id, old.words, old.tags);
END;
CREATE TRIGGER revised AFTER UPDATE ON events WHEN (old.words, old.tags) != (new.words, new.tags)
BEGIN
    INSERT INTO terms (terms, rowid, words, tags) VALUES ('delete', old.id, old.words, old.tags);
    INSERT INTO terms (rowid, words, tags) VALUES (new.id, new.words, new.tags);
END;
-- All that subscribers were sent. Where `previous` is not the row before, some are missing.
CREATE TABLE log (
    camera TEXT, seq TEXT, previous TEXT NOT NULL, response BLOB NOT NULL,
    event INT NOT NULL REFERENCES events ON DELETE CASCADE, PRIMARY KEY (camera, seq)
) WITHOUT ROWID;
CREATE INDEX log_event ON log (event);
CREATE TABLE frames (event INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE, jpeg BLOB);
-- Each distinct label or sentence, and the id of the latest event that had it.
CREATE TABLE phrases (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, words TEXT NOT NULL,
    latest INT NOT NULL, UNIQUE (words, kind)
);
CREATE INDEX labels ON phrases (kind, words) WHERE kind IN ('sound', 'object');
CREATE INDEX phrase_age ON phrases (latest);
-- A space is the vectors of one model: of one camera's events, or with no camera of phrases.
CREATE TABLE spaces (
    id INTEGER PRIMARY KEY, model TEXT NOT NULL, camera TEXT NOT NULL, UNIQUE (model, camera)
);
CREATE TABLE vectors (
    space INT NOT NULL, block INT REFERENCES blocks ON DELETE SET NULL,
    event INT REFERENCES events ON DELETE CASCADE, phrase INT REFERENCES phrases ON DELETE CASCADE,
    vector BLOB NOT NULL
);
CREATE UNIQUE INDEX vector_event ON vectors (event) WHERE event NOT NULL;
CREATE UNIQUE INDEX vector_phrase ON vectors (phrase, space) WHERE phrase NOT NULL;
CREATE INDEX vector_block ON vectors (block, space);
-- Sketches of many vectors, to be read at once. `first` and `last` bound their events' ids.
CREATE TABLE blocks (
    id INTEGER PRIMARY KEY, space INT NOT NULL, first INT, last INT, sketch BLOB NOT NULL
);
CREATE INDEX block_space ON blocks (space, last, first);
CREATE TRIGGER unsketched AFTER DELETE ON vectors BEGIN
    DELETE FROM blocks WHERE id = old.block;
END;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Unreadable(sqlite3.DatabaseError):
    """The file is not one that this release may write to."""


def is_damage(error: Exception) -> bool:
    """As against a fault that can pass, such as a full disk."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, Unreadable) or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def first_id(milliseconds: float) -> int:
    """No event that began then or later has a lower one."""
    return int(milliseconds) << ID_BITS


def began(event: int) -> int:
    return event >> ID_BITS


def _private(file: Path) -> Path:
    """SQLite gives the files beside it the same mode."""
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    if not file.exists():  # Closing a file would end this process's locks on it.
        os.close(os.open(file, os.O_CREAT, 0o600))
    return file


def lock(folder: Path) -> sqlite3.Connection:
    """Keeps other servers out until it is closed, or this process dies."""
    holder = sqlite3.connect(_private(folder / "lock"), timeout=0, isolation_level=None)
    try:
        holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        holder.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise OSError("another server is using it: give each its own `store.folder`") from None
        raise
    return holder


def open_for_writing(folder: Path) -> sqlite3.Connection:
    db = sqlite3.connect(_private(folder / FILE), BUSY_SECONDS)
    try:
        [version] = db.execute("PRAGMA user_version").fetchone()
        if version == 0 and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            db.executescript(SCHEMA)
        elif version != FORMAT:
            raise Unreadable(f"it has format {version}, and this release reads {FORMAT}")
        # A commit then outlives this process at once, and a power cut after the next checkpoint.
        db.executescript(
            """PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;
            PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 4000000"""
        )
    except BaseException:
        db.close()
        raise
    return db


def reading(folder: Path) -> closing[sqlite3.Connection]:
    """All that is read through it is of one moment."""
    db = sqlite3.connect(f"{(folder / FILE).absolute().as_uri()}?mode=ro", BUSY_SECONDS, uri=True)
    db.executescript("PRAGMA temp_store = MEMORY; BEGIN")
    return closing(db)
