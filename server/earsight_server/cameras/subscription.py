"""One subscriber's place in a camera's history, and its filter. Plain policy."""

import re
from collections.abc import Callable, Iterator

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_protos.flat import event_of

from ..pipeline.errors import BadInput
from ..pipeline.outlet import cursor
from ..pipeline.sieve import Sieve, Span, is_danger
from ..pipeline.vocabulary import Vocabulary
from ..tables import hint
from .history import History, parse_cursor

TYPES = {"caption": pb.Caption, "sound": pb.Sound, "scene": pb.Scene}
MAX_WORDS, MAX_WORD_LENGTH = 256, 100


def wanted_by(wanted: pb.EventFilter, manifest: Manifest) -> Callable[[Span], bool]:
    for name in set(wanted.types) - TYPES.keys():
        advice = hint(name[:40], TYPES) or f"; there are: {', '.join(TYPES)}"
        raise BadInput(f"there is no type {name[:40]!r}{advice}")
    if not 0 <= wanted.min_score <= 1:
        raise BadInput("filter.min_score must be from 0 to 1")
    if len(wanted.words) > MAX_WORDS or any(len(each) > MAX_WORD_LENGTH for each in wanted.words):
        raise BadInput(f"a filter may have {MAX_WORDS} words, of {MAX_WORD_LENGTH} characters each")
    types = tuple(TYPES[name] for name in wanted.types or TYPES)
    sounds = pb.SoundOptions(labels=wanted.labels, muted=wanted.muted)
    vocabulary = Vocabulary(manifest.sound, manifest.taught, sounds)
    labels = {vocabulary.labels[index].name for index in vocabulary.told_as}
    left_out = set(vocabulary.names) - labels  # A later bundle may have labels that are in neither.
    phrases = "|".join(re.escape(" ".join(each.split())) for each in wanted.words)
    words = re.compile(rf"(?<!\w)({phrases})(?!\w)" if phrases else "", re.IGNORECASE)

    def wants(event: Span) -> bool:
        if isinstance(event, pb.Sound):
            if is_danger(event):
                return event.label not in left_out
            if wanted.dangers_only or event.label in left_out:
                return False
        if not isinstance(event, types):
            return False
        if isinstance(event, pb.Caption):
            return bool(words.search(event.text))
        if isinstance(event, pb.Sound) and wanted.labels and event.label not in labels:
            return False
        return event.score >= wanted.min_score

    return wants


class Subscription:
    """It holds no events of its own, so one that is never read costs nothing."""

    def __init__(self, history: History, after: str, wants: Callable[[Span], bool]) -> None:
        self._history, self._sieve = history, Sieve(wants)
        self._read, self._missed, self._first = history.count, False, history.standing()
        if after:
            epoch, number = parse_cursor(after)
            self._missed = epoch != history.epoch or number > history.count
            self._read, self._first = 0 if self._missed else number, []
            for response in history.kept():
                if response.seq <= self.seq:  # So that what it saw open is seen to close.
                    self._sieve.passes(event_of(response))

    @property
    def seq(self) -> str:
        """A cursor from which nothing that is still to be sent would be lost."""
        number = parse_cursor(self._first[0].seq)[1] - 1 if self._first else self._read
        return cursor(self._history.epoch, number)

    @property
    def behind(self) -> bool:
        return self._read < self._history.count

    def news(self, missed: Callable[[str], pb.WatchResponse]) -> Iterator[pb.WatchResponse]:
        """`missed` makes the status that says so, at a cursor."""
        history, responses = self._history, self._first
        if self._missed or self._read < history.forgotten:
            lost = range(self._read + 1, history.forgotten + 1)
            standing = [each for each in history.standing() if parse_cursor(each.seq)[1] in lost]
            responses += [missed(cursor(history.epoch, self._read)), *standing]
        responses += history.after(self._read)
        self._read, self._missed, self._first = history.count, False, []
        return (each for each in responses if self._sieve.passes(event_of(each)))
