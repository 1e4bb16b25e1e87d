"""One subscriber's place in a camera's history, and its filter. Plain policy."""

import math
import re
from collections.abc import Callable, Collection, Iterator

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_protos.flat import event_of
from earsight_server.config.tables import hint
from earsight_server.config.tuning import TUNING
from earsight_server.errors import BadInput
from earsight_server.events.cursors import cursor, parse_cursor
from earsight_server.events.filters import SpanFilter
from earsight_server.events.kinds import SPANS, Event, is_danger, kind_of
from earsight_server.events.store import EventStore
from earsight_server.pipeline.audio.labels import SoundLabels
from earsight_server.pipeline.objects.labels import checked_labels, counts_as

MAX_WORDS, MAX_WORD_LENGTH = 256, 100


def wanted_by(
    wanted: pb.EventFilter, manifest: Manifest, zones: Collection[str] = ()
) -> Callable[[Event], bool]:
    """`zones` are the camera's."""
    for name in set(wanted.zones).difference(zones):
        advice = hint(name[:40], zones) or f"; this camera has: {', '.join(zones) or 'none'}"
        raise BadInput(f"there is no zone {name[:40]!r}{advice}")
    for name in set(wanted.types).difference(SPANS):
        advice = hint(name[:40], SPANS) or f"; there are: {', '.join(SPANS)}"
        raise BadInput(f"there is no type {name[:40]!r}{advice}")
    if not 0 <= wanted.min_score <= 1:
        raise BadInput("filter.min_score must be from 0 to 1")
    if len(wanted.words) > MAX_WORDS or any(len(each) > MAX_WORD_LENGTH for each in wanted.words):
        raise BadInput(f"a filter may have {MAX_WORDS} words, of {MAX_WORD_LENGTH} characters each")
    types, objects = wanted.types or SPANS, checked_labels(wanted.objects)
    sounds = pb.SoundOptions(labels=wanted.labels, muted=wanted.muted)
    choice = SoundLabels(manifest.sound, manifest.taught, sounds)
    labels = {choice.labels[index].name for index in choice.told_as}
    left_out = set(choice.names) - labels  # A later bundle may have labels that are in neither.
    phrases = "|".join(re.escape(" ".join(each.split())) for each in wanted.words)
    words = re.compile(rf"(?<!\w)({phrases})(?!\w)" if phrases else "", re.IGNORECASE)

    def wants(event: Event) -> bool:
        if isinstance(event, pb.Sound):
            if is_danger(event):
                return event.label not in left_out
            if wanted.dangers_only or event.label in left_out:
                return False
        if kind_of(event).name not in types:
            return False
        if isinstance(event, pb.Caption):
            return bool(words.search(event.text))
        if isinstance(event, pb.Sound) and wanted.labels and event.label not in labels:
            return False
        if isinstance(event, pb.Object):
            if objects and not any(counts_as(event.label, each) for each in objects):
                return False
            if wanted.zones and set(wanted.zones).isdisjoint(event.zones):
                return False
        return event.score >= wanted.min_score

    return wants


class Subscription:
    """A cursor into a store. It holds no events, so one that is never read costs nothing."""

    def __init__(
        self,
        store: EventStore,
        after: str,
        wants: Callable[[Event], bool],
        verbosity: int = pb.VERBOSITY_NORMAL,
    ) -> None:
        self._store, self._wants = store, wants
        self._filter = SpanFilter(self._is_sent, once=True)
        # Which of the earlier events it was sent is not known, so any may need its closing.
        self._verbosity: int = pb.VERBOSITY_NORMAL
        self._caption_due = -math.inf
        self._read, self._missed, self._first = store.count, False, store.standing()
        if after:
            epoch, number = parse_cursor(after)
            self._missed = epoch != store.epoch or number > store.count
            self._read, self._first = 0 if self._missed else number, []
            for response in store.after(0):
                if response.seq <= self.seq:  # So that what it saw open is seen to close.
                    self._filter.passes(event_of(response))
        self._verbosity = verbosity

    @property
    def seq(self) -> str:
        """A cursor from which nothing that is still to be sent would be lost."""
        number = parse_cursor(self._first[0].seq)[1] - 1 if self._first else self._read
        return cursor(self._store.epoch, number)

    @property
    def behind(self) -> bool:
        return self._read < self._store.count

    def news(self, missed: Callable[[str], pb.WatchResponse]) -> Iterator[pb.WatchResponse]:
        """`missed` makes the status that says so, at a cursor."""
        store, responses = self._store, self._first
        if self._missed or self._read < store.forgotten:
            lost = range(self._read + 1, store.forgotten + 1)
            standing = [each for each in store.standing() if parse_cursor(each.seq)[1] in lost]
            responses += [missed(cursor(store.epoch, self._read)), *standing]
        responses += store.after(self._read)
        self._read, self._missed, self._first = store.count, False, []
        return (each for each in responses if self._filter.passes(event_of(each)))

    def _is_sent(self, event: Event) -> bool:
        if not self._wants(event):
            return False
        if isinstance(event, pb.Caption) and self._verbosity != pb.VERBOSITY_NORMAL:
            return self._verbosity == pb.VERBOSITY_BRIEF and self._is_due(event)
        return self._verbosity >= kind_of(event).verbosity or is_danger(event)

    def _is_due(self, caption: pb.Caption) -> bool:
        """A stream spaces its captions as it makes them, but a camera's are made for everyone."""
        if caption.final or caption.start < self._caption_due:
            return False
        self._caption_due = caption.start + TUNING.timeline.brief_gap_seconds
        return True
