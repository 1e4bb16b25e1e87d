"""Finds the stored events that fit a query by their words, their meaning or their picture."""

import json
import sqlite3
from collections.abc import Collection
from itertools import islice

import numpy as np

from earsight_server.config.search_tuning import SearchTuning

from .meaning import Look, Query
from .selection import Row, Selection, any_of
from .tags import phrase_tag
from .vectors import Vector, nearest, spaces, unpacked

MOST_RESULTS = 1000
MOST_PHRASES = 50
IN_LIST = "IN (SELECT value FROM json_each(?))"


def search(
    db: sqlite3.Connection, selection: Selection, query: Query, tuning: SearchTuning
) -> list[Row]:
    """The best first, and of equals the newest."""
    worded = {row.id: row for row in islice(selection.rows(db, query.terms), MOST_RESULTS)}
    found = dict(worded)
    if query.meaning and (phrases := _alike_phrases(db, query.meaning, tuning)):
        found |= {row.id: row for row in islice(selection.rows(db, any_of(phrases)), MOST_RESULTS)}
    if query.look and (shown := _showing(db, selection, query.look, tuning)):
        found |= {row.id: row for row in selection.among(db, shown)}
    looks = _looks(db, found, query.look, tuning) if query.look else {}
    meanings = _meanings(db, found, query.meaning) if query.meaning else {}

    def rank(id: int) -> tuple[float, int]:
        score = looks.get(id, tuning.unseen_look) + tuning.meaning_weight * meanings.get(id, 0)
        return score + tuning.words_bonus * (id in worded), id

    return [found[id] for id in sorted(found, key=rank, reverse=True)[:MOST_RESULTS]]


def _alike_phrases(db: sqlite3.Connection, meaning: Vector, tuning: SearchTuning) -> list[str]:
    """Their tags."""
    ids, vectors = nearest(db, spaces(db, meaning.model, [""]), meaning.values, range(2**62))
    cosines = vectors @ meaning.values
    best = [
        ids[i] for i in np.argsort(-cosines)[:MOST_PHRASES] if cosines[i] >= tuning.least_meaning
    ]
    rows = db.execute(f"SELECT kind, words FROM phrases WHERE id {IN_LIST}", [json.dumps(best)])
    return [phrase_tag(*row) for row in rows]


def _showing(
    db: sqlite3.Connection, selection: Selection, look: Look, tuning: SearchTuning
) -> list[int]:
    among = spaces(db, look.model, selection.cameras)
    ids, views = nearest(db, among, look.wordings.mean(0), selection.ids)
    own, rival = look.logits(views)
    if look.is_name:
        shows = own >= np.maximum(rival - tuning.name_slack, tuning.least_name_look)
    else:
        shows = own >= np.maximum(rival, tuning.least_look)
    return [ids[index] for index in np.argsort(-own) if shows[index]][:MOST_RESULTS]


def _looks(
    db: sqlite3.Connection, ids: Collection[int], look: Look, tuning: SearchTuning
) -> dict[int, float]:
    rows = db.execute(
        f"""SELECT event, vector FROM vectors CROSS JOIN spaces ON spaces.id = space
        WHERE event {IN_LIST} AND model = ?""",
        (json.dumps([*ids]), look.model),
    ).fetchall()
    if not rows:
        return {}
    own, rival = look.logits(unpacked([vector for _, vector in rows]))
    return dict(zip((id for id, _ in rows), own + tuning.rival_weight * rival, strict=True))


def _meanings(db: sqlite3.Connection, ids: Collection[int], meaning: Vector) -> dict[int, float]:
    rows = db.execute(
        f"""SELECT events.id, vector FROM events CROSS JOIN phrases USING (words)
        CROSS JOIN vectors ON phrase = phrases.id CROSS JOIN spaces ON spaces.id = space
        WHERE events.id {IN_LIST} AND model = ?""",
        (json.dumps([*ids]), meaning.model),
    ).fetchall()
    cosines = unpacked([vector for _, vector in rows]) @ meaning.values if rows else ()
    return {id: cosine for (id, _), cosine in zip(rows, cosines, strict=True)}
