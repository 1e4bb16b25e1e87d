"""A store that a test fills by hand, with no server."""

from benchmarks.support.filling import Filler
from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_protos.flat import event_of
from earsight_server.config.search_tuning import SearchTuning
from earsight_server.events.kinds import words_of
from earsight_server.history import answering, database

NOON = 1_799_064_000  # 4 January 2027, in UTC.
MANIFEST = Manifest(
    sound={
        "labels": [
            {"name": "Dog"},
            {"name": "Bark", "parent": "Dog"},
            {"name": "Siren", "danger": True},
        ]
    }
)


class Stored(Filler):
    """Times are in seconds from NOON."""

    def __init__(self, folder):
        super().__init__(folder, NOON)
        self.folder = folder

    def add(self, event, camera="door", **more):
        with self.db:
            return super().add(camera, event, **more)

    def answer(self, now=3600, query=None, may_see=bool, **fields):
        for name in {"since", "until"} & fields.keys():
            fields[name] = {"seconds": NOON + fields[name]}
        request = pb.HistoryRequest(time_zone="UTC", **fields)
        answering.require_request(request)
        scope = answering.Scope(may_see, MANIFEST, 1000 * (NOON + now), 0)
        with database.reading(self.folder) as db:
            return answering.answer(db, request, query, scope, SearchTuning())

    def events(self, **fields):
        found, token = [], ""
        while True:
            page = self.answer(page_token=token, **fields)
            found += [event_of(each.event) for each in page.events]
            if not (token := page.next_page_token):
                return found

    def words(self, **fields):
        return [words_of(each) for each in self.events(**fields)]

    def on_disk(self):
        return b"".join(path.read_bytes() for path in self.folder.iterdir())
