"""Which stored events a request is for, and the reading of them in order of time."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_protos.flat import event_of
from earsight_server.events.kinds import SPANS
from earsight_server.pipeline.audio.labels import SoundLabels
from earsight_server.pipeline.objects.labels import checked_labels, counts_as

from .database import IS_LASTING, LASTING, first_id
from .synonyms import other_words
from .tags import DANGER, phrase_tag, tag

TYPES = (*SPANS, "status")
COLUMNS = "events.id, ended, open NOT NULL, response"


class Row(NamedTuple):
    """A stored event."""

    id: int
    ended: int
    is_open: bool
    body: bytes

    @property
    def response(self) -> pb.WatchResponse:
        return pb.WatchResponse.FromString(self.body)


def quoted(text: str) -> str:
    """Whatever it holds is then words to the index, and never its syntax."""
    return '"{}"'.format(text.replace('"', " ").replace("\0", " "))


def any_of(queries: Iterable[str]) -> str:
    return f"({' OR '.join(queries) or tag('nothing')})"


def all_of(queries: Iterable[str]) -> str:
    return f"({' AND '.join(queries)})"


def with_words(phrases: Iterable[str]) -> str:
    return f"words : {any_of(map(quoted, phrases))}"


def cameras_query(cameras: Iterable[str]) -> str:
    return any_of(tag("camera", each) for each in cameras)


def _labels(db: sqlite3.Connection, kind: str) -> list[str]:
    stored = "SELECT words FROM phrases WHERE kind IN ('sound', 'object') AND kind = ?"
    return [label for (label,) in db.execute(stored, [kind])]


def filter_query(db: sqlite3.Connection, wanted: pb.EventFilter, manifest: Manifest) -> str:
    """Each field narrows its own types. If any does, the other types are left out."""
    narrowed: dict[str, list[str]] = {kind: [] for kind in TYPES}

    def labelled(kind: str, fits: Callable[[str], bool]) -> str:
        return any_of(phrase_tag(kind, label) for label in _labels(db, kind) if fits(label))

    def sounds(names: Sequence[str]) -> str:
        # An earlier bundle may have heard sounds that this one has no name for.
        known = SoundLabels(manifest.sound, manifest.taught, pb.SoundOptions())
        former = {label.casefold() for label in _labels(db, "sound")}
        former -= {name.casefold() for name in known.names}
        given = {name.strip().casefold() for name in names}
        present = [name for name in names if name.strip().casefold() not in former]
        chosen = SoundLabels(manifest.sound, manifest.taught, pb.SoundOptions(labels=present))
        given |= {
            chosen.labels[index].name.casefold()
            for index, name in chosen.told_as.items()
            if name.casefold() in given
        }
        return labelled("sound", lambda label: label.casefold() in given)

    if wanted.labels:
        narrowed["sound"].append(sounds(wanted.labels))
    if wanted.dangers_only:
        narrowed["sound"].append(DANGER)
    if objects := checked_labels(wanted.objects):
        fitting = labelled("object", lambda label: any(counts_as(label, o) for o in objects))
        narrowed["object"].append(fitting)
    if wanted.zones:
        narrowed["object"].append(any_of(tag("zone", each) for each in wanted.zones))
    for kind in ("caption", "speech") if wanted.words else ():
        narrowed[kind].append(with_words(w for each in wanted.words for w in other_words(each)))
    kinds = wanted.types or [kind for kind in TYPES if narrowed[kind]] or TYPES
    query = any_of(all_of([tag("kind", kind), *narrowed[kind]]) for kind in kinds)
    return f"({query} NOT {sounds(wanted.muted)})" if wanted.muted else query


@dataclass(frozen=True)
class Selection:
    """The events that meet a full-text query, and were going on between two times."""

    cameras: Collection[str]
    query: str
    since: int
    until: int
    min_score: float = 0.0

    @property
    def ids(self) -> range:
        """Of all but those that had gone on for long by `since`."""
        return range(first_id(self.since - LASTING), first_id(self.until))

    def rows(
        self,
        db: sqlite3.Connection,
        also: str = "",
        oldest_first: bool = False,
        after: int | None = None,
    ) -> Iterator[Row]:
        """Those that meet the query `also` too. They are read only as they are asked for."""
        low, high = self.ids.start, self.ids.stop
        lasting = db.execute(
            f"""SELECT id FROM events INDEXED BY lasting
            WHERE {IS_LASTING} AND ended >= ?1 AND id < ?2
            UNION SELECT id FROM events INDEXED BY standing WHERE open NOT NULL AND id < ?2""",
            (self.since, min(low, high)),
        )
        parts = [*((id, id + 1) for (id,) in sorted(lasting)), (low, high)]
        for first, stop in parts if oldest_first else reversed(parts):
            if after is not None:
                first, stop = (
                    (max(first, after + 1), stop) if oldest_first else (first, min(stop, after))
                )
            yield from self._between(db, also, first, stop, oldest_first) if first < stop else ()

    def among(self, db: sqlite3.Connection, ids: Collection[int]) -> list[Row]:
        """Those of them that are selected. A small index of their own is quicker than the large."""
        db.execute("DROP TABLE IF EXISTS temp.few")
        db.execute("CREATE VIRTUAL TABLE temp.few USING fts5(words, tags, tokenize = porter)")
        db.execute(
            """INSERT INTO few (rowid, words, tags) SELECT id, words, tags FROM events
            WHERE id IN (SELECT value FROM json_each(?))""",
            [json.dumps([*ids])],
        )
        found = db.execute(
            f"SELECT {COLUMNS} FROM few JOIN events ON id = few.rowid WHERE few MATCH ?",
            [self._query("")],
        )
        return [row for row in map(Row._make, found) if row.id < self.ids.stop and self._fits(row)]

    def _query(self, also: str) -> str:
        return all_of(filter(None, (cameras_query(self.cameras), self.query, also)))

    def _between(
        self, db: sqlite3.Connection, also: str, first: int, stop: int, oldest_first: bool
    ) -> Iterator[Row]:
        found = db.execute(
            f"""SELECT {COLUMNS} FROM terms CROSS JOIN events ON events.id = terms.rowid
            WHERE terms MATCH ? AND terms.rowid >= ? AND terms.rowid < ?
            ORDER BY terms.rowid {"ASC" if oldest_first else "DESC"}""",
            (self._query(also), first, stop),
        )
        return filter(self._fits, map(Row._make, found))

    def _fits(self, row: Row) -> bool:
        if not (row.is_open or row.ended >= self.since):
            return False
        return not self.min_score or getattr(event_of(row.response), "score", 1) >= self.min_score
