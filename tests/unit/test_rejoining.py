"""A container goes on at another replica, which has not seen its beginning."""

import io

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight.sources.remux import remux
from earsight_server.media.decode import MediaDecoder
from earsight_server.serving.cluster.rejoining import Rejoiner
from tests.support import media

SMALL = [frame[:64, :64] for frame in media.still("coffee", 12)]
STREAMS = {"mpegts": media.container("mpegts", SMALL)}
STREAMS["matroska"] = b"".join(remux(av.open(io.BytesIO(STREAMS["mpegts"])), True, False))


@pytest.mark.parametrize("format", ["matroska", "mpegts"])
@given(size=st.integers(1, 3000))
def test_a_container_is_taken_up_in_the_middle_however_it_is_cut(format, size):
    data, rejoiner = STREAMS[format], Rejoiner()
    pieces = media.pieces(data, size)
    for piece in pieces[: len(pieces) // 3]:
        rejoiner.passed(piece)
    rejoiner.restart()
    rest = b"".join(map(rejoiner.passed, pieces[len(pieces) // 3 :]))
    assert (
        sum(
            isinstance(each.frame, av.VideoFrame)
            for each in MediaDecoder().container(io.BytesIO(rest))
        )
        >= 8
    )
