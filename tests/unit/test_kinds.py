"""The server's table of the kinds of event, against the contract."""

import pytest

from earsight_protos import earsight_pb2 as pb
from earsight_server.events.kinds import KINDS, kind_of

EVENT_FIELDS = [each.name for each in pb.WatchResponse.DESCRIPTOR.oneofs_by_name["event"].fields]


def test_every_event_field_has_one_row_and_no_row_is_left_over():
    assert sorted(kind.name for kind in KINDS.values()) == sorted(EVENT_FIELDS)


@pytest.mark.parametrize("name", EVENT_FIELDS)
def test_a_row_fits_its_message(name):
    event = getattr(pb.WatchResponse(), name)
    kind, fields = kind_of(event), event.DESCRIPTOR.fields_by_name
    assert kind.name == name
    assert kind.is_span == ({"id", "start", "end", "final"} <= set(fields))
    assert {kind.words} - {""} == {"text", "label"} & set(fields)
