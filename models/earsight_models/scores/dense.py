"""Scores timed captions as the ActivityNet Captions challenge does, and by SODA.

The challenge (Krishna et al. 2017) scores each video apart, and then averages. SODA (Fujita et al.
2020) also asks that the captions tell one story, in order and without repeats.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from earsight_models.data.published import opened_json
from earsight_models.data.video import Event

from .captions import Scorer, Scores

THRESHOLDS = (0.3, 0.5, 0.7, 0.9)
MAX_PROPOSALS = 1000
NONSENSE = "qzxjvkwpqzxjvkw"  # What a caption is compared with if it matches no event.

Events = Mapping[str, Sequence[Event]]  # By video. Results have one caption each, the best first.


def read_results(path: Path) -> Events:
    with opened_json(path, "in the form of an ActivityNet Captions submission") as table:
        return {
            name: [_result(each["sentence"], *each["timestamp"]) for each in events]
            for name, events in table["results"].items()
        }


def _result(sentence: str, start: float, end: float) -> Event:
    return Event((sentence.strip(),), float(start), float(end))


def as_submission(results: Events) -> dict[str, Any]:
    videos = {
        name: [{"sentence": e.captions[0], "timestamp": [e.start, e.end]} for e in events]
        for name, events in results.items()
    }
    return {"version": "VERSION 1.0", "external_data": {"used": True}, "results": videos}


def tious(results: Sequence[Event], truth: Sequence[Event]) -> np.ndarray:
    """(results, truth)"""
    a, b = (np.array([(e.start, e.end) for e in each]).reshape(-1, 2) for each in (results, truth))
    overlap = np.maximum(np.minimum(a[:, 1:], b[:, 1]) - np.maximum(a[:, :1], b[:, 0]), 0)
    return overlap / (a[:, 1:] - a[:, :1] + b[:, 1] - b[:, 0] - overlap + 1e-8)


def _annotations(events: Iterable[Event]) -> dict[int, list[Event]]:
    found = defaultdict(list)
    for event in sorted(events, key=lambda each: each.start):
        found[event.source].append(event)
    return found


def proposal_scores(results: Events, truth: Events) -> dict[str, float]:
    """Precision and recall x100. Each is from whichever annotation of a video gives the higher."""
    rows = []
    for name, events in truth.items():
        own = results.get(name, ())[:MAX_PROPOSALS]
        for threshold in THRESHOLDS:
            hits = [tious(own, each) > threshold for each in _annotations(events).values()]
            precision = max(each.any(1).sum() / max(len(own), 1) for each in hits)
            rows.append((precision, max(each.any(0).mean() for each in hits)))
    return dict(zip(("precision", "recall"), (100 * np.mean(rows, 0)).tolist(), strict=True))


def dense_scores(results: Events, truth: Events, scorer: Scorer) -> Scores:
    """Every video of the truth counts, with or without results."""
    truth = {name: events for name, events in truth.items() if events}
    results = {name: results.get(name, ())[:MAX_PROPOSALS] for name in truth}
    results, truth = _tokenised(scorer, results, truth)
    rows: list[Scores] = []
    for name, events in truth.items():
        known: dict[bytes, Scores] = {}
        for threshold in THRESHOLDS:
            matched = tious(results[name], events) >= threshold
            if (key := matched.tobytes()) not in known:
                known[key] = _of_pairs(results[name], events, matched, scorer)
            rows.append(known[key])
    nothing = scorer.of_tokenised([[NONSENSE]], ["nothing"])
    scores: Scores = {
        name: None if value is None else mean(row.get(name) or 0 for row in rows)
        for name, value in nothing.items()
    }
    soda = _soda(results, truth, scorer) if scorer.has_java else None
    return scores | proposal_scores(results, truth) | {"soda": soda}


def _tokenised(scorer: Scorer, *tables: Events) -> list[Events]:
    def ascii_only(text: str) -> str:
        """As in the challenge, unless that would leave nothing."""
        plain = "".join(letter if letter.isascii() else " " for letter in text)
        return plain if any(map(str.isalpha, plain)) else text

    events = [event for table in tables for each in table.values() for event in each]
    tokens = scorer.tokenised(ascii_only(text) for event in events for text in event.captions)
    return [
        {
            name: [
                replace(e, captions=(*(tokens[ascii_only(c)] for c in e.captions),)) for e in own
            ]
            for name, own in table.items()
        }
        for table in tables
    ]


def _of_pairs(
    results: Sequence[Event], truth: Sequence[Event], matched: np.ndarray, scorer: Scorer
) -> Scores:
    references, captions = [], []
    for result, row in zip(results, matched, strict=True):
        for texts in [truth[at].captions for at in np.flatnonzero(row).tolist()] or [(NONSENSE,)]:
            references.append(texts)
            captions.append(result.captions[0])
    return scorer.of_tokenised(references, captions) if captions else {}


def _soda(results: Events, truth: Events, scorer: Scorer) -> float:
    """SODA's variant c: the F-measure of the best match in order, by tIoU times METEOR."""
    by_source = defaultdict(list)
    for name, events in truth.items():
        own = sorted(results[name], key=lambda event: event.start)
        for source, story in _annotations(events).items():
            worth = tious(own, story)
            if pairs := np.argwhere(worth > 0).tolist():
                references = [story[j].captions for _, j in pairs]
                worth[worth > 0] *= scorer.meteors(
                    references, [own[i].captions[0] for i, _ in pairs]
                )
            by_source[source].append(2 * best_in_order(worth) / (len(own) + len(story)))
    return 100 * mean(map(mean, by_source.values()))


def best_in_order(worth: np.ndarray) -> float:
    """The highest sum of pairs that share no row or column, and do not cross."""
    best = np.zeros(worth.shape[1] + 1)
    for row in worth:
        best[1:] = np.maximum.accumulate(np.maximum(best[1:], best[:-1] + row))
    return float(best[-1])
