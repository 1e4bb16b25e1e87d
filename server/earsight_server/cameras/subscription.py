"""One subscriber's place in a camera's history, and its filter. Plain policy."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_protos.flat import event_of
from earsight_server.config.tuning import TUNING
from earsight_server.events.cursors import cursor, parse_cursor
from earsight_server.events.filters import SpanFilter, require_filter, require_zones
from earsight_server.events.kinds import SPANS, Event, is_danger, kind_of
from earsight_server.events.store import EventStore
from earsight_server.history.reading import Logged
from earsight_server.history.synonyms import other_words
from earsight_server.pipeline.audio.labels import SoundLabels
from earsight_server.pipeline.objects.labels import checked_labels, counts_as


def wanted_by(
    wanted: pb.EventFilter, manifest: Manifest, zones: Collection[str] = ()
) -> Callable[[Event], bool]:
    """`zones` are the camera's."""
    require_zones(wanted, zones)
    require_filter(wanted, SPANS)
    types, objects = wanted.types or SPANS, checked_labels(wanted.objects)
    sounds = pb.SoundOptions(labels=wanted.labels, muted=wanted.muted)
    choice = SoundLabels(manifest.sound, manifest.taught, sounds)
    labels = {choice.labels[index].name for index in choice.told_as}
    left_out = set(choice.names) - labels  # A later bundle may have labels that are in neither.
    phrases = "|".join(re.escape(word) for each in wanted.words for word in other_words(each))
    words = re.compile(rf"(?<!\w)({phrases})(?!\w)" if phrases else "", re.IGNORECASE)

    def wants(event: Event) -> bool:
        if isinstance(event, pb.Sound):
            if is_danger(event):
                return event.label not in left_out
            if wanted.dangers_only or event.label in left_out:
                return False
        if kind_of(event).name not in types:
            return False
        if isinstance(event, pb.Caption | pb.Speech):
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


Missed = Callable[[str], pb.WatchResponse]  # Makes the status that says so, at a cursor.


class Subscription:
    """A cursor into a camera's events. It holds none, so one that is never read costs nothing."""

    def __init__(
        self,
        store: EventStore,
        after: str,
        wants: Callable[[Event], bool],
        verbosity: int = pb.VERBOSITY_NORMAL,
        restate: bool = False,
    ) -> None:
        self._store, self._wants = store, wants
        self._filter = SpanFilter(self._is_sent, once=True)
        self._verbosity, self._caption_due = verbosity, -math.inf
        self.read = cursor(*parse_cursor(after)) if after else store.seq
        self._missed = self.read > store.seq or store.forgotten < self.read < cursor(store.epoch, 0)
        self._first, self._restated = store.standing(), list[pb.WatchResponse]()
        if self._missed:
            self.read = cursor(store.epoch, 0)
        if after:
            earlier = [each for each in self._first if each.seq <= self.read]
            self._first, self._restated = [], earlier if restate else []
            self.recall([*store.after(0), *earlier])

    @property
    def seq(self) -> str:
        """A cursor from which nothing that is still to be sent would be lost."""
        if not self._first:
            return self.read
        return cursor(self._store.epoch, parse_cursor(self._first[0].seq)[1] - 1)

    @property
    def behind(self) -> bool:
        return self.read < self._store.seq

    @property
    def forgotten(self) -> str:
        """If it has yet to read events that are not in memory, the seq of the last of them."""
        last = self._store.forgotten
        return last if self.read < last else ""

    def recall(self, responses: Iterable[pb.WatchResponse]) -> None:
        """So that what it saw open is seen to close. Which of them it was sent is not known, so any
        may need its closing."""
        verbosity, self._verbosity = self._verbosity, pb.VERBOSITY_NORMAL
        for response in responses:
            if response.seq <= self.read:
                self._filter.passes(event_of(response))
        self._verbosity = verbosity

    def restated(self) -> list[pb.WatchResponse]:
        restated, self._restated = self._restated, []
        fresh = SpanFilter(self._is_sent)
        return [each for each in restated if fresh.passes(event_of(each))]

    def replay(self, page: Iterable[Logged], missed: Missed) -> Iterator[pb.WatchResponse]:
        """The next events, from the disk."""
        for previous, response in page:
            # It has read some that were never stored, and there may have been more.
            self._missed |= previous < self.read and parse_cursor(self.read)[1] > 0
            responses = [*self._first, *self._skip_to(previous, missed), response]
            self.read, self._first = response.seq, []
            yield from self._passing(responses)

    def news(self, missed: Missed) -> Iterator[pb.WatchResponse]:
        """The next events, from memory."""
        store, responses = self._store, self._first
        if self._missed or self.forgotten:
            responses += self._skip_to(max(store.forgotten, self.read), missed)
        epoch, number = parse_cursor(self.read)
        responses += store.after(number if epoch == store.epoch else 0)
        self.read, self._first = store.seq, []
        return self._passing(responses)

    def _skip_to(self, seq: str, missed: Missed) -> list[pb.WatchResponse]:
        """If that passes any over: a status, and those of them that still hold."""
        read, self.read = self.read, max(seq, self.read)
        if not (self._missed or read < seq):
            return []
        self._missed = False
        return [missed(read), *(each for each in self._store.standing() if read < each.seq <= seq)]

    def _passing(self, responses: Iterable[pb.WatchResponse]) -> Iterator[pb.WatchResponse]:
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
