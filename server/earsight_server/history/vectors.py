"""Stored unit vectors, and the search for those nearest to a query.

Each is kept in int8. A block also sketches many of them in one bit a dimension: the side of their
mean that each lies on. A search scans the sketches, and then reads only the likeliest vectors.
"""

import json
import sqlite3
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

BLOCK = 512
BLOCKS_AT_ONCE = 16
SHORTLIST = 3000
WORD_BITS = 64


class Vector(NamedTuple):
    """Those of two models cannot be compared."""

    model: str
    values: np.ndarray


def space_of(db: sqlite3.Connection, model: str, camera: str) -> int:
    db.execute("INSERT OR IGNORE INTO spaces (model, camera) VALUES (?, ?)", (model, camera))
    return spaces(db, model, [camera])[0]


def spaces(db: sqlite3.Connection, model: str, cameras: Container[str]) -> list[int]:
    rows = db.execute("SELECT id, camera FROM spaces WHERE model = ?", [model])
    return [space for space, camera in rows if camera in cameras]


def packed(values: np.ndarray) -> bytes:
    return np.round(values * 127 / max(abs(values).max(), 1e-9)).astype(np.int8).tobytes()


def unpacked(blobs: Sequence[bytes]) -> np.ndarray:
    values = np.frombuffer(b"".join(blobs), np.int8).reshape(len(blobs), -1).astype(np.float32)
    return values / np.sqrt(np.einsum("ij,ij->i", values, values) + 1e-9)[:, None]


def _layout(units: int) -> np.dtype:
    words = -(-units // WORD_BITS)
    return np.dtype(
        [
            ("signs", "<u8", (words, BLOCK)),
            ("rows", "<i8", BLOCK),
            ("mean", "<f4", units),
            ("spreads", "<f4", BLOCK),
        ]
    )


def _words(bits: np.ndarray) -> np.ndarray:
    """(..., units) bool -> (..., words) uint64."""
    padding = [(0, 0)] * (bits.ndim - 1) + [(0, -bits.shape[-1] % WORD_BITS)]
    return np.packbits(np.pad(bits, padding), axis=-1).view("<u8")


def sketch_block(db: sqlite3.Connection) -> bool:
    """Makes one block, if a space has enough vectors that are in none."""
    full = "SELECT space FROM vectors WHERE block ISNULL GROUP BY space HAVING count(*) >= ?"
    if not (space := db.execute(full, [BLOCK]).fetchone()):
        return False
    loose = "SELECT rowid, event, vector FROM vectors WHERE block ISNULL AND space = ? LIMIT ?"
    rows, events, blobs = zip(*db.execute(loose, (*space, BLOCK)), strict=True)
    values = unpacked(blobs)
    rest = values - (mean := values.mean(0))
    sketch = np.array((_words(rest > 0).T, rows, mean, abs(rest).mean(1)), _layout(len(mean)))
    bounds = (min(events), max(events)) if events[0] else (None, None)
    block = db.execute(
        "INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?)", (*space, *bounds, sketch.tobytes())
    ).lastrowid
    db.executemany("UPDATE vectors SET block = ? WHERE rowid = ?", [(block, row) for row in rows])
    return True


def _estimates(sketches: np.ndarray, query: np.ndarray) -> np.ndarray:
    """(blocks, BLOCK): about the product of each vector with the query, whose smaller half is left
    out and whose larger half counts by its signs."""
    large = abs(query) >= np.median(abs(query))
    signs, mask = _words(query > 0)[:, None], _words(large)[:, None]
    differing = np.bitwise_count((sketches["signs"] ^ signs) & mask).sum(1, np.int16)
    agreement = (int(large.sum()) - 2 * differing) * abs(query[large]).mean()
    return (sketches["mean"] @ query)[:, None] + sketches["spreads"] * agreement


def nearest(
    db: sqlite3.Connection, among: Sequence[int], query: np.ndarray, ids: range
) -> tuple[list[int], np.ndarray]:
    """A shortlist, in no order: the id of each one's event or phrase, and its vector. Events are
    within `ids`."""
    given = {"spaces": json.dumps(among), "low": ids.start, "high": ids.stop}
    in_spaces = "space IN (SELECT value FROM json_each(:spaces))"
    blocks = db.execute(
        f"""SELECT sketch, ifnull(first < :low OR last >= :high, 0) FROM blocks
        WHERE {in_spaces} AND ifnull(last >= :low AND first < :high, 1)""",
        given,
    )
    rows, scores, layout = np.zeros(0, np.int64), np.zeros(0), _layout(len(query))
    straddling: list[int] = []  # Those out of range would crowd the others off the shortlist.
    while some := blocks.fetchmany(BLOCKS_AT_ONCE):
        sketches = np.frombuffer(b"".join(sketch for sketch, _ in some), layout)
        straddles = np.array([each for _, each in some], bool)
        straddling += sketches["rows"][straddles].ravel().tolist()
        estimates = _estimates(sketches, query)
        good = ~straddles[:, None] & (estimates > (scores.min() if len(rows) == SHORTLIST else -9))
        rows, scores = np.append(rows, sketches["rows"][good]), np.append(scores, estimates[good])
        if len(rows) > SHORTLIST:
            best = np.argpartition(scores, -SHORTLIST)[-SHORTLIST:]
            rows, scores = rows[best], scores[best]
    wanted = "SELECT ifnull(event, phrase), vector FROM vectors WHERE"
    within = "ifnull(event >= :low AND event < :high, 1)"
    found = db.execute(
        f"""{wanted} rowid IN (SELECT value FROM json_each(:rows)) AND {within}
        UNION ALL {wanted} block ISNULL AND {in_spaces} AND {within}""",
        given | {"rows": json.dumps([*rows.tolist(), *straddling])},
    )
    keys, values = np.zeros(0, np.int64), np.zeros((0, len(query)), np.float32)
    while some := found.fetchmany(SHORTLIST):
        more, blobs = zip(*some, strict=True)
        keys, values = np.append(keys, more), np.concatenate([values, unpacked(blobs)])
        if len(keys) > SHORTLIST:
            best = np.argpartition(values @ query, -SHORTLIST)[-SHORTLIST:]
            keys, values = keys[best], values[best]
    return keys.tolist(), values
